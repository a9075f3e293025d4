-- Adds or updates items. ARGV[3..]: ids and values. ARGV[2] is also a new catalog's generation.
-- Returns what finish_change does, and 1 if the catalog is new. If it would grow past a limit, this
-- changes no item, and returns 1, 0, and the items and the bytes that it would have had.
local is_new = head and 0 or 1
head = head or { generation = ARGV[2], revision = 0, bytes = 0 }
-- As in limits.rs. The limit on bytes is on the JSON, which may be two bytes shorter for each item.
local MOST_ITEMS, MOST_BYTES, BYTES_BEYOND_JSON = 1000000, 268435456, 2

local new_items, new_bytes, uploads = 0, 0, {}
for i = 3, #ARGV, 2 do
  local token, bytes, count = pieces_of(ARGV[i + 1])
  if token then
    local uploaded = state and state.loose[token]
    if not uploaded or uploaded.count ~= count then return 'incomplete' end
    uploads[token] = uploaded
  end
  local old_bytes = stored_bytes(ARGV[i])
  if old_bytes == 0 then new_items = new_items + 1 end
  new_bytes = new_bytes + #ARGV[i] + (bytes or #ARGV[i + 1]) - old_bytes
end

local items = math.max(call('HLEN', KEYS[1]) - reserved_fields(), 0) + new_items
local total_bytes = head.bytes + new_bytes
local has_too_many = new_items > 0 and items > MOST_ITEMS
local is_too_large = new_bytes > 0 and total_bytes - BYTES_BEYOND_JSON * items > MOST_BYTES
if has_too_many or is_too_large then
  for _, uploaded in pairs(uploads) do uploaded.due = 0 end
  if next(uploads) then save() end
  return { 1, 0, items, total_bytes }
end

for token in pairs(uploads) do state.loose[token] = nil end
local ids = {}
for i = 3, #ARGV, 2 do
  -- Only a large item has more to release than its bytes, which are counted above.
  if state and state.pieces > 0 then release(ARGV[i]) end
  ids[#ids + 1] = ARGV[i]
end
head.bytes = total_bytes
call('HSET', KEYS[1], unpack(ARGV, 3))
return { finish_change(ids), is_new }
