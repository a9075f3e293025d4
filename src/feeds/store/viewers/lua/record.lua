-- Records a page as served, if the log still ends where the caller knew it to. Otherwise it gives
-- what the caller has missed, and records the page only if ARGV[8] is 'anyway'.
-- ARGV[2], ARGV[6]: the position and the stamp at the end that the caller knows. ARGV[7]: seen_for.
-- ARGV[9]: a new stamp. ARGV[10]: what to answer a repeat of this request with, if anything.
-- ARGV[11..]: for each part of the page, its number of items and its text.
local MOST_REMEMBERED, BLOCKS_DROPPED_AT_ONCE, MOST_KEPT_PAGES = 100000, 16, 32
if has_format_1 then return { 'migrate' } end
local known_end = tonumber(ARGV[2])
local is_known = known_end == last.stop and ARGV[6] == last.stamp
if not is_known and ARGV[8] ~= 'anyway' then return { 'log', read_from(known_end) } end

local now, start = clock(), last.stop
if tonumber(ARGV[7]) > kept_for then
  kept_for = tonumber(ARGV[7])
  call('ZADD', KEYS[1], '-' .. ARGV[7], HEAD)
end
for i = 11, #ARGV, 2 do append(tonumber(ARGV[i]), ARGV[i + 1], now, ARGV[9]) end
flush()
call('PEXPIRE', KEYS[1], string.format('%.0f', math.ceil(kept_for * 1000)))
if ARGV[10] ~= '' then
  local dropped = make_latest(KEYS[3], ARGV[5], MOST_KEPT_PAGES)
  if dropped then call('HDEL', KEYS[3], dropped) end
  call('HSET', KEYS[3], ARGV[5], struct.pack('<d', now) .. ARGV[10])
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
