-- Puts distributions in place that are small enough to come with the call, and bring no watch.
-- KEYS: for each, those that `replace` takes, and one that only holds the call back while its slot moves.
-- ARGV[2..]: for each, how many arguments its set and its baseline have, then those, as ZADD takes them.
-- Returns what `replace` does for each.
local now, replies, at = clock(), {}, 2
for first = 1, #KEYS, 6 do
  local starts = { at + 2, at + 2 + ARGV[at], at + 2 + ARGV[at] + ARGV[at + 1] }
  at = starts[3]
  replies[#replies + 1] = replace(first, now, function(i)
    return i < 3 and starts[i] < starts[i + 1]
      and call('ZADD', KEYS[first + i - 1], unpack(ARGV, starts[i], starts[i + 1] - 1))
  end)
end
return replies
