-- Returns an id, its bytes and its expiry of version 1 for each of some records. ARGV[3] says which:
-- 'ids', which then follow, or the first ARGV[4] of 'ready', of 'old', or of 'woken' by ARGV[5].
local ids
if ARGV[3] == 'ids' then
  ids = { unpack(ARGV, 4) }
elseif ARGV[3] == 'woken' then
  ids = call('ZRANGE', timers, '-inf', ARGV[5], 'BYSCORE', 'LIMIT', 0, ARGV[4])
else
  ids = call('ZRANGE', ARGV[3] == 'old' and old or ready, 0, ARGV[4] - 1, 'REV')
end
local reply = {}
for _, id in ipairs(ids) do
  reply[#reply + 1] = id
  reply[#reply + 1] = call('HGET', records, id) or ''
  reply[#reply + 1] = call('ZSCORE', old, id) or '0'
end
return reply
