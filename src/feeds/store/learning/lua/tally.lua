-- A bounded list of counts, as feed/learning/tally.rs has it. Its bytes are its exponent, its
-- total, and for each entry a fingerprint, a count and the part of that which was inherited.
-- The last two are 32-bit floats. A wide list has 64-bit floats, and one more byte in its header,
-- which makes its length odd.
--
-- Lua hashes every string that it makes, and that is most of the cost here. So the changed entries
-- are kept beside the stored bytes, by their place, and the list is put together only once.
local NARROW = { mark = '', header_bytes = 16, entry_bytes = 16, entry = '<c8ff', count = '<f' }
local WIDE = { mark = '\1', header_bytes = 17, entry_bytes = 24, entry = '<c8dd', count = '<d' }
local ID_BYTES = 8
local RESCALE_EXPONENT, NEGLIGIBLE, WIDENING_RATIO = 20, 1e-9, 1024
local pack, unpack_from = struct.pack, struct.unpack

local function parse_tally(bytes)
  if not bytes then return { exponent = 0, total = 0, layout = NARROW, bytes = '', size = 0, changed = {} } end
  local exponent, total = unpack_from('<dd', bytes)
  local layout = #bytes % 2 == 1 and WIDE or NARROW
  local size = (#bytes - layout.header_bytes) / layout.entry_bytes
  return { exponent = exponent, total = total, layout = layout, bytes = bytes, size = size, changed = {} }
end

local function start_of(tally, place)
  return tally.layout.header_bytes + (place - 1) * tally.layout.entry_bytes + 1
end

local function entry_at(tally, place)
  local changed = tally.changed[place]
  return unpack_from(tally.layout.entry, changed or tally.bytes, changed and 1 or start_of(tally, place))
end

local function pack_tally(tally)
  local places, from = {}, start_of(tally, 1)
  local parts = { pack('<dd', tally.exponent, tally.total), tally.layout.mark }
  for place in pairs(tally.changed) do places[#places + 1] = place end
  table.sort(places)
  for _, place in ipairs(places) do
    parts[#parts + 1], parts[#parts + 2] = tally.bytes:sub(from, start_of(tally, place) - 1), tally.changed[place]
    from = start_of(tally, place + 1)
  end
  parts[#parts + 1] = tally.bytes:sub(from)
  return table.concat(parts)
end

-- Rewrites every entry in a layout, with its counts times a factor.
local function rewrite_tally(tally, layout, factor)
  for place = 1, tally.size do
    local id, count, inherited = entry_at(tally, place)
    tally.changed[place] = pack(layout.entry, id, count * factor, inherited * factor)
  end
  tally.layout, tally.bytes, tally.total, tally.counts = layout, '', tally.total * factor, nil
end

local function place_of(tally, id)
  for place, entry in pairs(tally.changed) do
    if entry:find(id, 1, true) == 1 then return place end
  end
  local first, entry_bytes = start_of(tally, 1), tally.layout.entry_bytes
  local at = tally.bytes:find(id, first, true)
  while at and (at - first) % entry_bytes ~= 0 do at = tally.bytes:find(id, at + 1, true) end
  local place = at and (at - first) / entry_bytes + 1
  return place and not tally.changed[place] and place
end

local function smallest_place(tally)
  local counts = tally.counts
  if not counts then
    local bytes, layout = tally.bytes, tally.layout
    local format, place = layout.count, 0
    counts = {}
    for at = start_of(tally, 1) + ID_BYTES, #bytes, layout.entry_bytes do
      place = place + 1
      counts[place] = unpack_from(format, bytes, at)
    end
    for changed in pairs(tally.changed) do counts[changed] = select(2, entry_at(tally, changed)) end
    tally.counts = counts
  end
  local smallest, least = 1, counts[1]
  for place = 2, tally.size do
    if counts[place] < least then smallest, least = place, counts[place] end
  end
  return smallest, least
end

local function add_to_tally(tally, id, amount, exponent, capacity)
  if tally.size == 0 or exponent - tally.exponent > RESCALE_EXPONENT then
    rewrite_tally(tally, tally.layout, math.exp(math.min(0, tally.exponent - exponent)))
    tally.exponent = exponent
  end
  amount = amount * math.exp(exponent - tally.exponent)
  if amount < NEGLIGIBLE then return end
  local place, count, inherited = place_of(tally, id), 0, 0
  if place then
    count, inherited = select(2, entry_at(tally, place))
  elseif tally.size < capacity then
    tally.size = tally.size + 1
    place = tally.size
  else
    place, count = smallest_place(tally)
    inherited = count
  end
  if tally.layout == NARROW and count > WIDENING_RATIO * amount then rewrite_tally(tally, WIDE, 1) end
  tally.total, tally.changed[place] = tally.total + amount, pack(tally.layout.entry, id, count + amount, inherited)
  if tally.counts then tally.counts[place] = select(2, entry_at(tally, place)) end
end

