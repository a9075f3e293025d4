-- Stores records, and renews or ends the lease. It changes nothing when repeated.
-- ARGV[3..5]: 1 to end the lease, the progress (empty to leave it), and the most records.
-- Then for each record: its id, its bytes (empty to remove it), when it is next looked at, its
-- priority, and 1 if it may be sent now.
-- Returns the number of alerts that found no room, and of those that wait.
if call('HGET', records, '!holder') ~= token then return 'changed' end
local most = tonumber(ARGV[5])
-- The second byte of a record says that no alert waits, that one does, or that its first does.
local VERSION, NO_ALERT, FIRST_ALERT = 2, 0, 2

local function state_of(bytes)
  if not bytes or string.byte(bytes, 1) ~= VERSION then return NO_ALERT end
  return string.byte(bytes, 2) or NO_ALERT
end

local waiting, dropped = tonumber(call('HGET', records, '!waiting') or 0), 0

local function remove(id)
  if state_of(call('HGET', records, id)) ~= NO_ALERT then waiting = waiting - 1 end
  call('HDEL', records, id)
  for _, key in ipairs({ timers, old, ready }) do call('ZREM', key, id) end
end

-- In a full outbox, the lowest first alert gives way to a higher one.
local function make_room(priority)
  if call('ZCARD', timers) < most then return true end
  dropped = dropped + 1
  local lowest = call('ZRANGE', ready, 0, '(' .. priority, 'BYSCORE', 'LIMIT', 0, 1)[1]
  if not lowest or state_of(call('HGET', records, lowest)) ~= FIRST_ALERT then return false end
  remove(lowest)
  return true
end

for index = 6, #ARGV, 5 do
  local id, bytes, wakes_at, priority, is_ready = unpack(ARGV, index, index + 4)
  local is_new = call('HSTRLEN', records, id) == 0
  remove(id)
  if bytes ~= '' and (not is_new or make_room(priority)) then
    call('HSET', records, id, bytes)
    call('ZADD', timers, wakes_at, id)
    if is_ready == '1' then call('ZADD', ready, priority, id) end
    if state_of(bytes) ~= NO_ALERT then waiting = waiting + 1 end
  end
end

call('HSET', records, '!waiting', math.max(waiting, 0))
if ARGV[4] ~= '' then call('HSET', records, '!progress', ARGV[4]) end
if ARGV[3] == '1' then call('HDEL', records, '!holder', '!until') else hold() end
keep()
return { dropped, math.max(waiting, 0) }
