-- One destination's outbox. KEYS: a hash of records by anomaly id, the ids by when they are next
-- sent, and the ids by when they are forgotten. Fields that begin with ! are the outbox's own.
-- ARGV[2] is how long an alert is tried, in seconds.
local records, due, expiry = KEYS[1], KEYS[2], KEYS[3]
local now, retry_for = clock(), tonumber(ARGV[2])

-- What the receiver has been told.
local NOTHING, FIRING, RESOLVED = 0, 1, 2
local VERSION, HEAD = 1, '>BBBBBBdd'
-- A finished alert is remembered this long, so that a change that is handed over again is not sent again.
local REMEMBERED = 3600

local function own(field)
  return tonumber(call('HGET', records, field) or 0)
end

local function read(id)
  local bytes = call('HGET', records, id)
  if not bytes or string.byte(bytes) ~= VERSION then return nil end
  local _, told, ended, kind, failures, returns, held_until, life, rest = struct.unpack(HEAD, bytes)
  return {
    told = told, ended = ended == 1, kind = kind, failures = failures, returns = returns,
    held_until = held_until, life = life, anomaly = string.sub(bytes, rest),
  }
end

local function is_pending(record)
  return record.told == NOTHING or (record.told == FIRING and record.ended)
end

local pending = own('!pending')
local pending_before = pending

local function write(id, record, was_pending)
  local head = struct.pack(HEAD, VERSION, record.told, record.ended and 1 or 0, record.kind,
    record.failures, record.returns, record.held_until, record.life)
  call('HSET', records, id, head .. (record.told == RESOLVED and '' or record.anomaly))
  pending = pending + (is_pending(record) and 1 or 0) - (was_pending and 1 or 0)
  if record.told == RESOLVED then
    call('ZREM', due, id)
    call('ZADD', expiry, exact(now + REMEMBERED), id)
  elseif not is_pending(record) then
    call('ZADD', expiry, exact(now + record.life), id)
  elseif not was_pending then
    call('ZADD', expiry, exact(now + retry_for), id)
  end
end

-- The outbox of a destination that is no longer configured goes by itself.
local function finish()
  if pending ~= pending_before then call('HSET', records, '!pending', math.max(pending, 0)) end
  for _, key in ipairs(KEYS) do call('PEXPIRE', key, 30 * 86400 * 1000) end
end

