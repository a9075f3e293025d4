-- Moves the oldest members of format 1 into the log. Returns 'missing' once there are none.
-- Each is a catalog's name, 0xFF and an id, scored by its time. ARGV[2]: a new stamp.
local MEMBERS_AT_ONCE, PAGE_ITEMS = 250, 64
if not has_format_1 then return 'missing' end
local members = call('ZRANGE', KEYS[1], '0', '(' .. score_of(0), 'BYSCORE', 'LIMIT', '0', MEMBERS_AT_ONCE, 'WITHSCORES')
local pages, page = {}, {}
for i = 1, #members, 2 do
  local member, time = members[i], members[i + 1]
  local id_start = member:find('\255', 1, true)
  if not id_start then return 'foreign' end
  local catalog = member:sub(1, id_start - 1)
  if page.time ~= time or page[1] ~= catalog or #page > PAGE_ITEMS then
    page = { catalog, time = time }
    pages[#pages + 1] = page
  end
  page[#page + 1] = member:sub(id_start)
end

-- The head of format 2 takes the old one's score, and the key keeps its time to live.
call('ZADD', KEYS[1], lowest[2], HEAD)
call('ZREM', KEYS[1], FORMAT_1_HEAD)
if #members == 0 then return lowest[1] == FORMAT_1_HEAD and 'ok' or 'foreign' end
call('ZREMRANGEBYRANK', KEYS[1], '1', #members / 2)
for _, each in ipairs(pages) do append(#each - 1, table.concat(each), tonumber(each.time), ARGV[2]) end
flush()
return 'ok'
