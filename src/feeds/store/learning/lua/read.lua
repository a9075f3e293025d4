-- Returns the state, and then what ARGV[2] names.
local ITEM = 105 -- The letter i.
local readers = {}

-- A reply for the fields: the ranker, the totals, the categories and whether anything is left in
-- format 1; where to go on from, if there is more; and then each field, with its bytes if it is an item's.
local function evidence(fields, next_page)
  local reply = call('HMGET', LEARNED, RANKER, TOTALS, 'c\0\0\0\0\0\0\0\0')
  reply[4], reply[5] = call('EXISTS', unpack(OLD_TOP_LISTS)), next_page or ''
  for _, field in ipairs(fields) do
    reply[#reply + 1] = field
    reply[#reply + 1] = field:byte() == ITEM and call('HGET', LEARNED, field)
  end
  return reply
end

-- ARGV[4] of the items of which most is known, from the rank ARGV[3].
function readers.ranked()
  local after = ARGV[3] + ARGV[4]
  local fields = call('ZRANGE', RANKS, ARGV[3], after - 1, 'REV')
  return evidence(fields, #fields == tonumber(ARGV[4]) and tostring(after))
end

-- About ARGV[4] of the fields that have changed since the revision ARGV[3]. Those of one revision stay together.
function readers.changes()
  local from = '(' .. ARGV[3]
  local last = call('ZRANGE', INDEX, from, '+inf', 'BYSCORE', 'LIMIT', ARGV[4], '1', 'WITHSCORES')[2]
  return evidence(call('ZRANGE', INDEX, from, last or '+inf', 'BYSCORE'), last)
end

-- The next cursor, then some fields from the cursor ARGV[3].
function readers.scan()
  return call('HSCAN', LEARNED, ARGV[3], 'COUNT', '100')
end

-- The fields ARGV[3..].
function readers.fields()
  return call('HMGET', LEARNED, unpack(ARGV, 3))
end

-- If there are over ARGV[3] fields, ARGV[4] of the older half, from the share ARGV[5] of that on. The
-- newer half may be of items that are about to arrive.
function readers.surplus()
  local count = call('ZCARD', INDEX)
  if count <= tonumber(ARGV[3]) then return {} end
  local from = math.max(0, math.floor(count / 2 * ARGV[5] - ARGV[4] / 2))
  return call('ZRANGE', INDEX, from, from + ARGV[4] - 1)
end

-- How many items were shown since the hour ARGV[3], and the rows of the statistics from then.
function readers.stats()
  return { call('ZCOUNT', LAST_SHOWN, ARGV[3] * 3600, '+inf'), call('ZRANGE', STATS, ARGV[3], '+inf', 'BYSCORE') }
end

function readers.policy()
  return call('HGETALL', POLICY)
end

-- Up to ARGV[4] blocks, from ARGV[3] on.
function readers.blocks()
  return call('ZRANGE', BLOCKS, ARGV[3], '+', 'BYLEX', 'LIMIT', '0', ARGV[4])
end

return { stored or '', readers[ARGV[2]]() }
