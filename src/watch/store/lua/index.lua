-- The index of anomalies. An anomaly's member is its distribution's name, 0xFF and its id.
-- KEYS: the hash of records, each after its revision, then four sorted sets of the same members.
local RECORDS, BY_SCORE, BY_TIME, BY_NAME, BY_AGE = unpack(KEYS)

local function revision_of(member)
  local record = call('HGET', RECORDS, member)
  return record and struct.unpack('<d', record)
end

local function remove(members)
  if not members[1] then return end
  call('HDEL', RECORDS, unpack(members))
  for i = 2, #KEYS do call('ZREM', KEYS[i], unpack(members)) end
end

-- Up to `most` of the members that begin with `start`.
local function starting_with(start, most)
  return call('ZRANGE', BY_NAME, '[' .. start, '(' .. start .. '\255\255', 'BYLEX', 'LIMIT', '0', most)
end

-- Adds each member that has a record to a reply, then the time until which it lasted, and the record.
local function with_records(reply, members)
  if not members[1] then return reply end
  local times = call('ZMSCORE', BY_TIME, unpack(members))
  for i, record in ipairs(call('HMGET', RECORDS, unpack(members))) do
    if record then
      local count = #reply
      reply[count + 1], reply[count + 2], reply[count + 3] = members[i], times[i] or 'inf', record:sub(9)
    end
  end
  return reply
end

