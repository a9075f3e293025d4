-- A bounded list of counts, as the Rust type `Tally` has it. Its bytes are its exponent, its
-- total, and for each entry a fingerprint, a count and the part of that which was inherited.
-- The last two are 32-bit floats. A wide list has 64-bit floats, and one more byte in its header,
-- which makes its length odd.
--
-- Lua hashes every string that it makes, and that is most of the cost here. So the changed entries
-- are kept beside the stored bytes, by their index, and the list is put together only once.
local NARROW = { mark = '', header_bytes = 16, entry_bytes = 16, entry = '<c8ff', numbers = 'dff' }
local WIDE = { mark = '\1', header_bytes = 17, entry_bytes = 24, entry = '<c8dd', numbers = 'ddd' }
local RESCALE_EXPONENT, NEGLIGIBLE, WIDENING_RATIO = 20, 1e-9, 1024
local pack, unpack_from = struct.pack, struct.unpack

local function parse_tally(bytes)
  if not bytes then return { exponent = 0, total = 0, layout = NARROW, bytes = '', size = 0, changed = {} } end
  local exponent, total = unpack_from('<dd', bytes)
  local layout = #bytes % 2 == 1 and WIDE or NARROW
  local size = (#bytes - layout.header_bytes) / layout.entry_bytes
  return { exponent = exponent, total = total, layout = layout, bytes = bytes, size = size, changed = {} }
end

local function start_of(tally, index)
  return tally.layout.header_bytes + (index - 1) * tally.layout.entry_bytes + 1
end

local function entry_at(tally, index)
  local changed = tally.changed[index]
  if changed then return unpack_from(tally.layout.entry, changed) end
  return unpack_from(tally.layout.entry, tally.bytes, start_of(tally, index))
end

local function pack_tally(tally)
  local indexes = {}
  local from = start_of(tally, 1)
  local parts = { pack('<dd', tally.exponent, tally.total), tally.layout.mark }
  for index in pairs(tally.changed) do indexes[#indexes + 1] = index end
  table.sort(indexes)
  for _, index in ipairs(indexes) do
    parts[#parts + 1] = tally.bytes:sub(from, start_of(tally, index) - 1)
    parts[#parts + 1] = tally.changed[index]
    from = start_of(tally, index + 1)
  end
  parts[#parts + 1] = tally.bytes:sub(from)
  return table.concat(parts)
end

-- Rewrites every entry in a layout, with its counts times a factor.
local function rewrite_tally(tally, layout, factor)
  for index = 1, tally.size do
    local id, count, inherited = entry_at(tally, index)
    tally.changed[index] = pack(layout.entry, id, count * factor, inherited * factor)
  end
  tally.layout = layout
  tally.bytes = ''
  tally.total = tally.total * factor
  tally.numbers = nil
end

local function index_of(tally, id)
  for index, entry in pairs(tally.changed) do
    if entry:find(id, 1, true) == 1 then return index end
  end
  local first, entry_bytes = start_of(tally, 1), tally.layout.entry_bytes
  local at = tally.bytes:find(id, first, true)
  while at and (at - first) % entry_bytes ~= 0 do at = tally.bytes:find(id, at + 1, true) end
  if not at then return nil end
  local index = (at - first) / entry_bytes + 1
  if tally.changed[index] then return nil end
  return index
end

-- Entries are read as three numbers each, the fingerprint too, because that is faster than skipping
-- bytes. So the count of an entry is at three times its index, less one.
local function smallest_index(tally)
  local numbers = tally.numbers
  if not numbers then
    -- One call reads them all, and then the position after them, which `size` leaves out.
    local first, layout = start_of(tally, 1), tally.layout
    local stored_entries = (#tally.bytes - first + 1) / layout.entry_bytes
    local format = '<' .. layout.numbers:rep(stored_entries)
    numbers = stored_entries > 0 and { unpack_from(format, tally.bytes, first) } or {}
    for changed in pairs(tally.changed) do numbers[3 * changed - 1] = select(2, entry_at(tally, changed)) end
    tally.numbers = numbers
  end
  local smallest, least = 2, numbers[2]
  for place = 5, 3 * tally.size, 3 do
    if numbers[place] < least then smallest, least = place, numbers[place] end
  end
  return (smallest + 1) / 3, least
end

local function add_to_tally(tally, id, amount, exponent, capacity)
  if tally.size == 0 or exponent - tally.exponent > RESCALE_EXPONENT then
    rewrite_tally(tally, tally.layout, math.exp(math.min(0, tally.exponent - exponent)))
    tally.exponent = exponent
  end
  amount = amount * math.exp(exponent - tally.exponent)
  if amount < NEGLIGIBLE then return end
  local index = index_of(tally, id)
  local count, inherited = 0, 0
  if index then
    count, inherited = select(2, entry_at(tally, index))
  elseif tally.size < capacity then
    tally.size = tally.size + 1
    index = tally.size
  else
    index, count = smallest_index(tally)
    inherited = count
  end
  if tally.layout == NARROW and count > WIDENING_RATIO * amount then rewrite_tally(tally, WIDE, 1) end
  tally.total = tally.total + amount
  tally.changed[index] = pack(tally.layout.entry, id, count + amount, inherited)
  if tally.numbers then tally.numbers[3 * index - 1] = select(2, entry_at(tally, index)) end
end

