-- Blocks the items ARGV[4..] if that leaves at most ARGV[3] blocks; or if ARGV[3] is empty, lifts
-- their blocks. Returns how many it changed, or -1 if there is no room.
local changed = 0
if ARGV[3] == '' then
  changed = call('ZREM', BLOCKS, unpack(ARGV, 4))
else
  local new = {}
  for i, score in ipairs(call('ZMSCORE', BLOCKS, unpack(ARGV, 4))) do
    if not score then
      new[#new + 1] = '0'
      new[#new + 1] = ARGV[i + 3]
    end
  end
  if call('ZCARD', BLOCKS) + #new / 2 > tonumber(ARGV[3]) then return { -1 } end
  if #new > 0 then changed = call('ZADD', BLOCKS, unpack(new)) end
end
if changed > 0 then state.rules_stamp = fresh_stamp end
-- Saved even if nothing changed, so that a WAIT on this connection covers an earlier attempt.
if changed > 0 or stored then save_state() end
return { changed }
