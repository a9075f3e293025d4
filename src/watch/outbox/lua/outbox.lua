-- One destination's outbox. KEYS: a hash of records by incident id, the ids by when they are next
-- looked at, the ids of records of version 1, and the ids that may be sent by their priority.
-- ARGV[2] is the token of a lease: the holder's name, a colon and a number.
local records, timers, old, ready = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local now, token = clock(), ARGV[2]
local LEASE_SECONDS = 15

-- A holder whose last turn failed half way need not wait for its own lease to run out.
local function is_free()
  local holder, held_until = unpack(call('HMGET', records, '!holder', '!until'))
  return not holder or tonumber(held_until) <= now or string.match(holder, '^%x*') == string.match(token, '^%x*')
end

local function hold()
  call('HSET', records, '!holder', token, '!until', exact(now + LEASE_SECONDS))
end

-- The outbox of a destination that is no longer configured goes by itself.
local function keep()
  for _, key in ipairs(KEYS) do call('PEXPIRE', key, 30 * 86400 * 1000) end
end

