-- Returns Redis's time, and the commands that this user may not run or that the server lacks.
-- KEYS[1]: a key like those that requests use. ARGV[2]: a key of no known kind under the prefix.
-- ARGV[3..]: sample commands, in which KEY and OTHER stand for those two. None of them is run.
local now = exact(clock())
local can_tell, check = pcall(function() return redis.acl_check_cmd end)
if not (can_tell and check) then return {now, false} end

local keys = {KEY = KEYS[1], OTHER = ARGV[2]}
local denied = {}
for i = 3, #ARGV do
  local words = {}
  for word in string.gmatch(ARGV[i], '[^ |]+') do words[#words + 1] = keys[word] or word end
  local exists, allowed = pcall(check, unpack(words))
  if not (exists and allowed) then
    denied[#denied + 1] = string.match(ARGV[i], 'OTHER') or string.match(ARGV[i], '%S+')
  end
end
return {now, denied}
