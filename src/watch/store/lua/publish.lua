-- Adds anomalies to the index, or updates them. ARGV[2]: their revision. ARGV[3..]: for each its
-- member, its score, the time until which it lasted, and its record.
-- Returns how many are new, or 'changed' if a later revision of one is there already.
local MOST_ANOMALIES, KEPT_SECONDS, REMOVED_AT_ONCE = 100000, 30 * 86400, 200
local now, revision, new = clock(), tonumber(ARGV[2]), 0
for i = 3, #ARGV, 4 do
  if (revision_of(ARGV[i]) or 0) > revision then return 'changed' end
end
for i = 3, #ARGV, 4 do
  local member = ARGV[i]
  new = new + call('HSET', RECORDS, member, struct.pack('<d', revision) .. ARGV[i + 3])
  call('ZADD', BY_SCORE, ARGV[i + 1], member)
  call('ZADD', BY_TIME, ARGV[i + 2], member)
  call('ZADD', BY_NAME, '0', member)
  call('ZADD', BY_AGE, exact(now), member)
end
remove(call('ZRANGE', BY_AGE, '-inf', exact(now - KEPT_SECONDS), 'BYSCORE', 'LIMIT', '0', REMOVED_AT_ONCE))
local surplus = math.min(call('ZCARD', BY_TIME) - MOST_ANOMALIES, REMOVED_AT_ONCE)
if surplus > 0 then remove(call('ZRANGE', BY_TIME, '0', surplus - 1)) end
return { new }
