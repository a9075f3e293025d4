-- Reading records by rank. KEYS: a hash of records, then their members by score, by end and by name.
local RECORDS, BY_SCORE, BY_TIME, BY_NAME = unpack(KEYS)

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
      reply[count + 1], reply[count + 2], reply[count + 3] = members[i], times[i] or 'inf', record
    end
  end
  return reply
end

