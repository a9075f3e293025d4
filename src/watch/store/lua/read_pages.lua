-- Returns pages of history in order, as many as one call may. A page that is missing is empty.
-- KEYS[1]: the watch. ARGV[2], ARGV[3]: the numbers of the first and the last.
local MOST_PAGES = 256
local first, pages, bytes_left = tonumber(ARGV[2]), {}, 2 ^ 18
for number = first, math.min(tonumber(ARGV[3]), first + MOST_PAGES - 1) do
  local page = try('HGET', KEYS[1], string.format('p%d', number)) or ''
  pages[#pages + 1], bytes_left = page, bytes_left - #page
  if bytes_left < 0 then break end
end
return pages
