-- Queues watches, and gives back their leases. KEYS[1]: a queue. ARGV[2..]: for each watch its
-- entry, the score of its lease or nothing, and its next score or 0 for none.
-- An entry that no longer has the score of its lease was queued again meanwhile, and that stands.
local queue = KEYS[1]
for i = 2, #ARGV, 3 do
  local entry, lease, score = ARGV[i], tonumber(ARGV[i + 1]), ARGV[i + 2]
  if score ~= '0' then
    call('ZADD', queue, 'LT', score, entry)
  elseif lease and tonumber(call('ZSCORE', queue, entry)) == lease then
    call('ZREM', queue, entry)
  end
end
return 'ok'
