-- Notes that events can be counted now, and records the time since the last such note as an outage
-- if it is long. KEYS[1]: the hash of that. ARGV[2]: how many seconds are long, by Redis's own
-- clock. ARGV[3]: empty if the caller cannot vouch for the present, and only asks.
-- Returns the start and the end of each recent outage, packed. One that is not over has no end.
local MOST_OUTAGES, key = 64, KEYS[1]
local now, time = clock(), call('TIME')
local real_now = time[1] + time[2] / 1e6
local real_then, beat, outages = unpack(call('HMGET', key, 'real', 'beat', 'outages'))
outages = outages or ''
local is_gap = real_then and real_now - real_then > tonumber(ARGV[2])
if ARGV[3] == '' then return is_gap and outages .. struct.pack('<dd', beat, math.huge) or outages end
if is_gap then outages = (outages .. struct.pack('<dd', beat, now)):sub(-16 * MOST_OUTAGES) end
call('HSET', key, 'real', exact(real_now), 'beat', exact(now), 'outages', outages)
return outages
