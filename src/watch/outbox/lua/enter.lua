-- Changes entries in the directory of outboxes, KEYS[1]. For each, ARGV has its id, the entry that
-- must still be there (empty for any), and the new one (empty to remove it).
-- Returns the number that it changed.
local changed = 0
for index = 2, #ARGV, 3 do
  local id, before, after = unpack(ARGV, index, index + 2)
  if before == '' or call('HGET', KEYS[1], id) == before then
    changed = changed + 1
    if after == '' then call('HDEL', KEYS[1], id) else call('HSET', KEYS[1], id, after) end
  end
end
call('PEXPIRE', KEYS[1], 30 * 86400 * 1000)
return { changed }
