-- Takes entries that are due: the urgent, then those whose lease has run out, then the rest.
-- KEYS[1]: a queue. ARGV[2]: how many at most. ARGV[3]: the seconds of the lease, with a random
-- fraction that tells it from any other. ARGV[4], if given: one entry to take, due or not.
-- Returns the score of the lease, then the entries.
local now, most = clock(), tonumber(ARGV[2])
local lease = exact(BAND + math.floor(now) + ARGV[3])
local taken, changes = { lease, ARGV[4] }, {}

local function oldest(band, count)
  local from = band == -BAND and '-inf' or band
  return call('ZRANGE', KEYS[1], from, exact(band + now), 'BYSCORE', 'LIMIT', '0', count)
end

local function take(entries)
  for _, entry in ipairs(entries) do
    if #taken <= most then taken[#taken + 1] = entry end
  end
end

local urgent = oldest(-BAND, most)
if #urgent == most and most >= 4 then
  -- A storm of spikes must not hold up the watches whose steps have ended, which is how a fall is found.
  take(oldest(0, math.floor(most / 4)))
  take(urgent)
else
  take(urgent)
  for _, band in ipairs({ BAND, 0 }) do
    if #taken <= most then take(oldest(band, most + 1 - #taken)) end
  end
end
for i = 2, #taken do changes[2 * i - 3], changes[2 * i - 2] = lease, taken[i] end
if changes[1] then call('ZADD', KEYS[1], unpack(changes)) end
return taken
