-- The statistics have a row for each variant in each hour.
local ROW_LAYOUT, ROW_BYTES, MOST_VARIANTS, KEPT_HOURS = '<I4I4ddd', 32, 32, 30 * 24

-- `bytes` is a row to add. One with no name has only clicks, which may be counted before their page.
local function add_to_stats(bytes)
  local hour, tag, pages, shown, clicked = struct.unpack(ROW_LAYOUT, bytes)
  local name, oldest = bytes:sub(ROW_BYTES + 1), math.floor(now / 3600) - KEPT_HOURS
  if hour < oldest then return end
  local peers, is_known = 0, false
  for _, row in ipairs(call('ZRANGE', STATS, hour, hour, 'BYSCORE')) do
    local _, its_tag, its_pages, its_shown, its_clicked = struct.unpack(ROW_LAYOUT, row)
    if its_tag == tag then
      call('ZREM', STATS, row)
      pages, shown, clicked, is_known = pages + its_pages, shown + its_shown, clicked + its_clicked, true
      if name == '' then name = row:sub(ROW_BYTES + 1) end
    elseif its_pages > 0 or name == '' then
      -- Clicks on pages that never were cannot take the room of a variant.
      peers = peers + 1
    end
  end
  if not is_known then
    if peers >= MOST_VARIANTS then return end
    call('ZREMRANGEBYSCORE', STATS, '-inf', '(' .. oldest)
  end
  call('ZADD', STATS, hour, struct.pack(ROW_LAYOUT, hour, tag, pages, shown, clicked) .. name)
end
