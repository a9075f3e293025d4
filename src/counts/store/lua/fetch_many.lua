-- Fetches many small sets at one instant. KEYS and ARGV[2]: as luck.lua says.
-- Returns the time, then for each set its first two members, unchecked, the rest as a page like those
-- of fetch.lua, and its luck. It returns nothing for a missing set, and 0 for one that is large, is
-- not ours, or does not fit in this call.
local MOST_MEMBERS = 128
local members_left, replies = 768, { exact(clock()) }

local function fetch(index)
  local members = try('ZCARD', KEYS[index])
  if members == 0 then return {} end
  if not members or members < 2 or members > MOST_MEMBERS or members > members_left then return 0 end
  local all, luck = call('ZRANGE', KEYS[index], '0', '-1', 'WITHSCORES'), luck_of(index)
  members_left = members_left - members
  return luck and { all[1], all[3], table.concat(all, '\255', 5), luck } or 0
end

for index = 1, #KEYS, KEYS_PER_SET do replies[#replies + 1] = fetch(index) end
return replies
