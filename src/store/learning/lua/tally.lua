-- A bounded list of counts, as feed/learning/tally.rs has it. Its bytes are its exponent, its
-- total, and for each entry a fingerprint, a count and the part of that which was inherited.
local HEADER_BYTES, ENTRY_BYTES = 16, 16
local RESCALE_EXPONENT, NEGLIGIBLE = 20, 1e-9

local function parse_tally(bytes)
  if not bytes then return { exponent = 0, total = 0, entries = '' } end
  local exponent, total = struct.unpack('<dd', bytes)
  return { exponent = exponent, total = total, entries = bytes:sub(HEADER_BYTES + 1) }
end

local function pack_tally(tally)
  return struct.pack('<dd', tally.exponent, tally.total) .. tally.entries
end

local function move_tally(tally, exponent)
  local factor, moved = math.exp(math.min(0, tally.exponent - exponent)), {}
  for at = 1, #tally.entries, ENTRY_BYTES do
    local id, count, inherited = struct.unpack('<c8ff', tally.entries, at)
    moved[#moved + 1] = struct.pack('<c8ff', id, count * factor, inherited * factor)
  end
  tally.exponent, tally.total, tally.entries = exponent, tally.total * factor, table.concat(moved)
end

local function find_entry(entries, id)
  local at = entries:find(id, 1, true)
  while at and at % ENTRY_BYTES ~= 1 do at = entries:find(id, at + 1, true) end
  return at
end

local function smallest_entry(entries)
  -- One call for all the counts is several times as fast as one for each.
  local size = #entries / ENTRY_BYTES
  local counts, smallest = { struct.unpack('<' .. string.rep('xxxxxxxxfxxxx', size), entries) }, 1
  for place = 2, size do
    if counts[place] < counts[smallest] then smallest = place end
  end
  return (smallest - 1) * ENTRY_BYTES + 1, counts[smallest]
end

local function add_to_tally(tally, id, amount, exponent, capacity)
  if tally.entries == '' or exponent - tally.exponent > RESCALE_EXPONENT then move_tally(tally, exponent) end
  amount = amount * math.exp(exponent - tally.exponent)
  if amount < NEGLIGIBLE then return end
  local entries, count, inherited = tally.entries, 0, 0
  local at = find_entry(entries, id)
  if at then
    count, inherited = struct.unpack('<ff', entries, at + 8)
  elseif #entries < capacity * ENTRY_BYTES then
    at = #entries + 1
  else
    at, count = smallest_entry(entries)
    inherited = count
  end
  tally.total = tally.total + amount
  tally.entries = entries:sub(1, at - 1) .. struct.pack('<c8ff', id, count + amount, inherited)
    .. entries:sub(at + ENTRY_BYTES)
end

