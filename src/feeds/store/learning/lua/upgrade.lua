-- Moves some counts out of the two top lists of format 1, and returns how many. Any instance
-- finishes what another began.
local AT_ONCE = 250
-- For each top list its pace, and the first and the last of the counts that it stands for.
local CONVERSIONS = { { 1, 4, LASTING }, { 8, 3, 3 } }

local popped, moved = {}, 0
for which, key in ipairs(OLD_TOP_LISTS) do
  popped[which] = call('ZRANGE', key, '0', AT_ONCE - 1, 'REV', 'WITHSCORES')
  call('ZREMRANGEBYRANK', key, -AT_ONCE, '-1')
  for i = 1, #popped[which], 2 do want_item(popped[which][i]) end
  moved = moved + #popped[which] / 2
end
read_items()

local present = exponent_at(1, state.latest)
local function convert(field, which, log_count)
  local pace, first, last = unpack(CONVERSIONS[which])
  local count = math.exp(log_count - pace * present)
  if count == 0 then return end
  local item = item_at(field, present)
  add_to_item(item, first, last, count, present)
  -- The times of its clicks were not kept, so they are taken to be about as old as the count.
  item[FIRST], item[LAST] = math.min(item[FIRST], present - 1), math.max(item[LAST], present - 1 / pace)
end
for which, entries in ipairs(popped) do
  for i = 1, #entries, 2 do convert('i' .. entries[i], which, tonumber(entries[i + 1])) end
  convert(TOTALS, which, state.log_totals[which])
  state.log_totals[which] = -math.huge
end
write_fields(pack_items({}))

save_state()
return { moved }
