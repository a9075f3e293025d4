-- Returns for each queue in KEYS its size, and for how many milliseconds its longest-waiting entry
-- has been due, or -1 if none is.
local now, replies = clock(), {}
local bands = { { '-inf', -BAND } }
for band = -BAND, BAND, BAND do bands[#bands + 1] = { band, exact(band + now) } end
for _, key in ipairs(KEYS) do
  local size, waited = try('ZCARD', key) or 0, -1
  -- Of the entries that have a rank, only the one that is next is looked at.
  for _, bounds in ipairs(size > 0 and bands or {}) do
    local first = call('ZRANGE', key, bounds[1], bounds[2], 'BYSCORE', 'LIMIT', '0', '1', 'WITHSCORES')
    if first[1] then waited = math.max(waited, (now - first[2] % RANK) * 1000, 0) end
  end
  replies[#replies + 1] = size
  replies[#replies + 1] = waited
end
return replies
