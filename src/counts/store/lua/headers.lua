-- Returns for each of KEYS a status, or the set's header, the score of its first member and its size.
local now, replies = clock(), {}
for i, key in ipairs(KEYS) do
  local set, problem = load(key, now)
  replies[i] = problem or { set.member, set.stored, call('ZSCORE', key, set.member), call('ZCARD', key) }
end
return replies
