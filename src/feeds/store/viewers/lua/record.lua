-- Records a page as served, if the log still ends at the position and the stamp that the caller knows.
-- Otherwise it returns what the caller has missed, and records the page only if told to `anyway`.
local known_end = tonumber(ARGV[2])
local known_stamp = ARGV[6]
local seen_for = ARGV[7]
local anyway = ARGV[8] == 'anyway'
local new_stamp = ARGV[9]
-- What to answer a repeat of this request with, if anything.
local page_to_keep = ARGV[10]
-- From here on, each part of the page has its number of items and its text.
local FIRST_PART_ARGUMENT = 11
local MOST_REMEMBERED, BLOCKS_DROPPED_AT_ONCE, MOST_KEPT_PAGES = 100000, 16, 32

if has_format_1 then return { 'migrate' } end
local is_known = known_end == last.stop and known_stamp == last.stamp
if not is_known and not anyway then return { 'log', read_from(known_end) } end

local now = clock()
local start = last.stop
if tonumber(seen_for) > kept_for then
  kept_for = tonumber(seen_for)
  call('ZADD', KEYS[1], '-' .. seen_for, HEAD)
end
for i = FIRST_PART_ARGUMENT, #ARGV, 2 do append(tonumber(ARGV[i]), ARGV[i + 1], now, new_stamp) end
flush()
call('PEXPIRE', KEYS[1], string.format('%.0f', math.ceil(kept_for * 1000)))
if page_to_keep ~= '' then
  local dropped = make_latest(KEYS[3], ARGV[5], MOST_KEPT_PAGES)
  if dropped then call('HDEL', KEYS[3], dropped) end
  call('HSET', KEYS[3], ARGV[5], struct.pack('<d', now) .. page_to_keep)
  call('PEXPIRE', KEYS[3], 1000 * PAGE_LIFE_SECONDS)
end

if oldest and (oldest.time <= now - kept_for or oldest.stop <= last.stop - MOST_REMEMBERED) then
  if last.stop > MOST_REMEMBERED then
    call('ZREMRANGEBYSCORE', KEYS[1], '0', score_of(last.stop - MOST_REMEMBERED))
  end
  for dropped = 0, BLOCKS_DROPPED_AT_ONCE do
    oldest = parse_block(call('ZRANGE', KEYS[1], '1', '1')[1])
    if oldest.time > now - kept_for or dropped == BLOCKS_DROPPED_AT_ONCE then break end
    call('ZREMRANGEBYRANK', KEYS[1], '1', '1')
  end
end
if not is_known then return { 'late', start } end
return { 'recorded', oldest and oldest.start or 0, exact(last.time) }
