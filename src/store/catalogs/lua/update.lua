-- Adds or updates items. ARGV[3..]: ids and values. ARGV[2] is also a new catalog's generation.
head = head or { generation = ARGV[2], revision = 0, bytes = 0 }
local HAS_DETAILS = 64
local ids = {}
for i = 3, #ARGV, 2 do
  local token, bytes, count = pieces_of(ARGV[i + 1])
  if token then
    local uploaded = state and state.loose[token]
    if not uploaded or uploaded.count ~= count then return 'incomplete' end
    state.loose[token] = nil
  end
  if bit.band(ARGV[i + 1]:byte(10), HAS_DETAILS) ~= 0 then
    state = state or new_state()
    state.detailed = true
  end
  release(ARGV[i])
  head.bytes = head.bytes + #ARGV[i] + (bytes or #ARGV[i + 1])
  ids[#ids + 1] = ARGV[i]
end
call('HSET', KEYS[1], unpack(ARGV, 3))
return { finish_change(ids) }
