-- Returns the version and the size of a catalog, and then what ARGV[2] names, if anything.
-- A reply takes no more values once it has this many bytes, or this many fields.
local REPLY_BYTES, REPLY_FIELDS = 262144, 500
if not head then return problem end
local fields = call('HLEN', KEYS[1])
local readers = {}

-- The next cursor, then the ids and values of the items at the cursor ARGV[3].
function readers.page()
  -- HSCAN cannot be limited by bytes. It meets the fields in a random order, though, so the mean
  -- size tells how many to ask for, and several short steps keep the excess small.
  local mean_bytes = (head.bytes + (state and state.log_bytes or 0)) / fields
  local count = math.max(1, math.min(50, math.floor(REPLY_BYTES / 8 / mean_bytes)))
  local page = { '' }
  local cursor = ARGV[3]
  local bytes, scanned = 0, 0
  repeat
    local step = call('HSCAN', KEYS[1], cursor, 'COUNT', count)
    local found = step[2]
    local size = #page
    for i = 1, #found, 2 do
      local field, value = found[i], found[i + 1]
      bytes = bytes + #field + #value
      if field:byte() ~= 255 then
        page[size + 1] = field
        page[size + 2] = value
        size = size + 2
      end
    end
    cursor = step[1]
    scanned = scanned + count
  until cursor == '0' or bytes >= REPLY_BYTES or scanned >= REPLY_FIELDS
  page[1] = cursor
  return page
end

-- The values of the fields that `field_at` names for 1 to `count`, or of as many as fit. One
-- that is missing is empty.
local function values_of(count, field_at)
  local values, bytes = {}, 0
  for i = 1, math.min(count, REPLY_FIELDS) do
    values[i] = call('HGET', KEYS[1], field_at(i)) or ''
    bytes = bytes + #values[i]
    if bytes >= REPLY_BYTES then break end
  end
  return values
end

-- The values of the fields ARGV[3..].
function readers.values()
  return values_of(#ARGV - 2, function(i) return ARGV[i + 2] end)
end

-- The entries of the log from the position ARGV[3], unless that has been dropped.
function readers.log()
  local position = tonumber(ARGV[3])
  if not state or position < state.log_start then return {} end
  return values_of(state.log_end - position, function(i) return log_field(position + i - 1) end)
end

-- How many of the ids ARGV[3..] the catalog has, and their size.
function readers.overlap()
  local items, bytes = 0, 0
  for i = 3, #ARGV do
    local size = stored_bytes(ARGV[i])
    if size > 0 then items = items + 1 end
    bytes = bytes + size
  end
  return { items, bytes }
end

return {
  head.generation, current_mark(), state and state.log_end or 0, fields - reserved_fields(), head.bytes,
  ARGV[2] and readers[ARGV[2]]() or {},
}
