-- Returns for each queue in KEYS its size, and for how many milliseconds its longest-waiting entry
-- has been due, or -1 if none is.
local now, replies = clock(), {}
for _, key in ipairs(KEYS) do
  local size, waited = try('ZCARD', key) or 0, -1
  for band = -BAND, size > 0 and BAND or -2 * BAND, BAND do
    local first = call('ZRANGE', key, band, exact(band + now), 'BYSCORE', 'LIMIT', '0', '1', 'WITHSCORES')
    if first[1] then waited = math.max(waited, (now - (first[2] - band)) * 1000, 0) end
  end
  replies[#replies + 1] = size
  replies[#replies + 1] = waited
end
return replies
