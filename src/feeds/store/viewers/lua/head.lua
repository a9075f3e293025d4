-- What a viewer was served is a log of pages, kept in blocks in the sorted set KEYS[1].
-- ../log.rs describes the bytes. Each served item has a position, counted from 0, and a
-- block's score is FIRST_SCORE plus the position at which it ends.
local HEAD, FORMAT_1_HEAD = '\255\2', '\255\1'
local FIRST_SCORE, RESERVED_SCORES = 2 ^ 40, 2 ^ 50
local BELOW_RESERVED = '(1125899906842624'
local BLOCK_HEADER, BLOCK_HEADER_BYTES = '<dddc8', 32

local lowest = try('ZRANGE', KEYS[1], '0', '1', 'WITHSCORES')
if not lowest then return 'foreign' end
if lowest[1] and lowest[1] ~= HEAD and lowest[1] ~= FORMAT_1_HEAD then
  local reserved, format = lowest[1]:byte(1, 2)
  if reserved == 255 and (format or 0) > 2 then return 'newer' end
  return 'foreign'
end

