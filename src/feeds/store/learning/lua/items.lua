-- The counts of items, as the Rust type `ItemCounts` has them. Each is a list of the eleven counts,
-- the exponent at which they hold, and those of the first and the last click.
local PACES = { 256, 40, 8, 1, 1 / 16, 1, 1 / 4, 1, 1 / 4, 1, 1 }
local LASTING, SHOWN, AT, FIRST, LAST = 5, 10, 12, 13, 14
local ITEM_LAYOUT, LARGEST_COUNT = '<dddddddddddddd', 1e30

local item_fields, items = { TOTALS }, { [TOTALS] = true }

-- Names an item for read_items, and returns its field.
local function want_item(id)
  local field = 'i' .. id
  if not items[field] then
    items[field] = true
    item_fields[#item_fields + 1] = field
  end
  return field
end

local function read_items()
  for i, bytes in ipairs(call('HMGET', LEARNED, unpack(item_fields))) do
    items[item_fields[i]] = bytes and { struct.unpack(ITEM_LAYOUT, bytes) }
      or { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -math.huge, math.huge, -math.huge }
  end
end

-- An item's counts as they are at an exponent, unless they are of a later one.
local function item_at(field, exponent)
  local item, exp = items[field], math.exp
  local elapsed = exponent - item[AT]
  if elapsed > 0 then
    for i = 1, #PACES do
      if item[i] > 0 then item[i] = item[i] * exp(-PACES[i] * elapsed) end
    end
    item[AT] = exponent
  end
  return item
end

-- Adds to the counts from `first` to `last` an amount that came at an exponent.
local function add_to_item(item, first, last, amount, exponent)
  local late = item[AT] - exponent
  for i = first, last do
    local count = item[i] + (late > 0 and amount * math.exp(-PACES[i] * late) or amount)
    item[i] = count < LARGEST_COUNT and count or LARGEST_COUNT
  end
end

-- Ranks the items that were read, and adds them to a list for write_fields.
local function pack_items(written)
  local ranks = {}
  for _, field in ipairs(item_fields) do
    local item = items[field]
    if item[AT] > -math.huge then
      written[#written + 1] = field
      written[#written + 1] = struct.pack(ITEM_LAYOUT, unpack(item, 1, LAST))
      if field ~= TOTALS then
        ranks[#ranks + 1] = math.log(item[LASTING] + item[SHOWN] / 100 + 1e-300) + PACES[LASTING] * item[AT]
        ranks[#ranks + 1] = field
      end
    end
  end
  if #ranks > 0 then call('ZADD', RANKS, unpack(ranks)) end
  return written
end
