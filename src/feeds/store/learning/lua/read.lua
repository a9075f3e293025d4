-- Returns the state, and then what ARGV[2] names.
local readers = {}

-- The top ARGV[4] of the top list ARGV[3], with their scores.
function readers.top_list()
  return call('ZRANGE', TOP_LISTS[tonumber(ARGV[3])], '0', ARGV[4] - 1, 'REV', 'WITHSCORES')
end

-- The next cursor, then some of the top list ARGV[3] from the cursor ARGV[4].
function readers.scan_top_list()
  return call('ZSCAN', TOP_LISTS[tonumber(ARGV[3])], ARGV[4], 'COUNT', '1000')
end

-- The next cursor, then some lists from the cursor ARGV[3].
function readers.scan_lists()
  return call('HSCAN', LEARNED, ARGV[3], 'COUNT', '100')
end

-- The lists ARGV[3..].
function readers.lists()
  return call('HMGET', LEARNED, unpack(ARGV, 3))
end

-- Up to ARGV[4] of the lists that have changed since the revision ARGV[3].
function readers.changes()
  return call('ZRANGE', INDEX, '(' .. ARGV[3], '+inf', 'BYSCORE', 'LIMIT', '0', ARGV[4])
end

-- The score of the item ARGV[3] in the first top list, and its list ARGV[4].
function readers.item()
  return { call('ZSCORE', TOP_LISTS[1], ARGV[3]), call('HGET', LEARNED, ARGV[4]) }
end

function readers.policy()
  return call('HGETALL', POLICY)
end

-- Up to ARGV[4] blocks, from ARGV[3] on.
function readers.blocks()
  return call('ZRANGE', BLOCKS, ARGV[3], '+', 'BYLEX', 'LIMIT', '0', ARGV[4])
end

return { stored or '', readers[ARGV[2]]() }
