-- Counts what feeds have shown. ARGV[3]: for each item the times that it was shown, and the same
-- weighted by its slots. ARGV[4..]: rows for the statistics.
local SHOWING, SHOWING_BYTES, FIRST_SEEN, LAST_SEEN, IGNORED = '<c8dd', 24, 8, 9, 11
local FIRST_CREDITED, RECENT_CLICKS = 6, 40

local showings, times, time = ARGV[3], {}, exact(now)
for from = 1, #showings, SHOWING_BYTES do
  times[#times + 1] = time
  times[#times + 1] = want_item(showings:sub(from, from + 7))
end
read_items()

local present = exponent_at(1, state.latest)
local function add(field, shown, seen)
  local item = item_at(field, present)
  add_to_item(item, FIRST_SEEN, LAST_SEEN, seen, present)
  item[SHOWN], item[IGNORED] = item[SHOWN] + shown, item[IGNORED] + seen
  return item
end
local all_shown, all_seen = 0, 0
for from = 1, #showings, SHOWING_BYTES do
  local id, shown, seen = struct.unpack(SHOWING, showings, from)
  local item = add('i' .. id, shown, seen)
  -- Clicks are counted sooner than pages, so a very busy item must keep about a minute's.
  local kept = (RECENT_CLICKS + item[1] / 30) / item[FIRST_CREDITED]
  if kept < 1 then item[FIRST_CREDITED], item[FIRST_SEEN] = kept * item[FIRST_CREDITED], kept * item[FIRST_SEEN] end
  all_shown, all_seen = all_shown + shown, all_seen + seen
end
add(TOTALS, all_shown, all_seen)
if #times > 0 then call('ZADD', LAST_SHOWN, unpack(times)) end
write_fields(pack_items({}))
for i = 4, #ARGV do add_to_stats(ARGV[i]) end

save_state()
return 'ok'
