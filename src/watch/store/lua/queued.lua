-- Returns the entries of the queue KEYS[1], and stops once it has ARGV[2]. They come in the order of
-- their hashes, so a part of them is a fair sample.
local entries, cursor = {}, '0'
repeat
  local page = try('ZSCAN', KEYS[1], cursor, 'COUNT', '200') or { '0', {} }
  for i = 1, #page[2], 2 do entries[#entries + 1] = page[2][i] end
  cursor = page[1]
until cursor == '0' or #entries >= tonumber(ARGV[2])
return entries
