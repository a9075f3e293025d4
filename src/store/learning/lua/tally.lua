-- A bounded list of counts, as feed/learning/tally.rs has it. Its bytes are its exponent, its
-- total, and for each entry a fingerprint, a count and the part of that which was inherited.
--
-- Lua hashes every string that it makes, and that is most of the cost here. So the changed entries
-- are kept beside the stored bytes, by their place, and the list is put together only once.
local HEADER_BYTES, ENTRY_BYTES = 16, 16
local RESCALE_EXPONENT, NEGLIGIBLE = 20, 1e-9
local pack, unpack_from = struct.pack, struct.unpack

local function parse_tally(bytes)
  if not bytes then return { exponent = 0, total = 0, bytes = '', size = 0, changed = {} } end
  local exponent, total = unpack_from('<dd', bytes)
  local size = (#bytes - HEADER_BYTES) / ENTRY_BYTES
  return { exponent = exponent, total = total, bytes = bytes, size = size, changed = {} }
end

local function start_of(place)
  return HEADER_BYTES + (place - 1) * ENTRY_BYTES + 1
end

local function entry_at(tally, place)
  local changed = tally.changed[place]
  return unpack_from('<c8ff', changed or tally.bytes, changed and 1 or start_of(place))
end

local function pack_tally(tally)
  local places, parts, from = {}, { pack('<dd', tally.exponent, tally.total) }, start_of(1)
  for place in pairs(tally.changed) do places[#places + 1] = place end
  table.sort(places)
  for _, place in ipairs(places) do
    parts[#parts + 1], parts[#parts + 2] = tally.bytes:sub(from, start_of(place) - 1), tally.changed[place]
    from = start_of(place + 1)
  end
  parts[#parts + 1] = tally.bytes:sub(from)
  return table.concat(parts)
end

local function move_tally(tally, exponent)
  local factor = math.exp(math.min(0, tally.exponent - exponent))
  for place = 1, tally.size do
    local id, count, inherited = entry_at(tally, place)
    tally.changed[place] = pack('<c8ff', id, count * factor, inherited * factor)
  end
  tally.exponent, tally.total, tally.counts = exponent, tally.total * factor, nil
end

local function place_of(tally, id)
  for place, entry in pairs(tally.changed) do
    if entry:find(id, 1, true) == 1 then return place end
  end
  local at = tally.bytes:find(id, start_of(1), true)
  while at and at % ENTRY_BYTES ~= 1 do at = tally.bytes:find(id, at + 1, true) end
  local place = at and (at - start_of(1)) / ENTRY_BYTES + 1
  return place and not tally.changed[place] and place
end

local function smallest_place(tally)
  local counts = tally.counts
  if not counts then
    local bytes = tally.bytes
    counts = {}
    for place = 1, #bytes / ENTRY_BYTES - 1 do counts[place] = unpack_from('<f', bytes, place * ENTRY_BYTES + 9) end
    for place in pairs(tally.changed) do counts[place] = select(2, entry_at(tally, place)) end
    tally.counts = counts
  end
  local smallest, least = 1, counts[1]
  for place = 2, tally.size do
    if counts[place] < least then smallest, least = place, counts[place] end
  end
  return smallest, least
end

local function add_to_tally(tally, id, amount, exponent, capacity)
  if tally.size == 0 or exponent - tally.exponent > RESCALE_EXPONENT then move_tally(tally, exponent) end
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
  tally.total, tally.changed[place] = tally.total + amount, pack('<c8ff', id, count + amount, inherited)
  if tally.counts then tally.counts[place] = select(2, entry_at(tally, place)) end
end

