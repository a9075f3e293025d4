-- A catalog is a hash from id to item, in KEYS[1]. ../mod.rs describes the reserved fields:
-- the head, the state, the entries of the change log, and the pieces of large items.
local HEAD, STATE, LOG_ENTRY, PIECE = '\255', '\255s', '\255l', '\255p'
local FORMAT = 2

-- Returns the head and the state, which a small catalog lacks; or why not: missing, foreign or newer.
local function load_head()
  local fields = try('HMGET', KEYS[1], HEAD, STATE)
  if not fields then return nil, nil, 'foreign' end
  local text = fields[1]
  if not text then
    if call('EXISTS', KEYS[1]) == 1 then return nil, nil, 'foreign' end
    return nil, nil, 'missing'
  end
  if (tonumber(text:match('^%d+')) or 0) > FORMAT then return nil, nil, 'newer' end
  local generation, revision, bytes = text:match('^[12] (%x+) (%d+) (%d+)$')
  local is_json, state = pcall(cjson.decode, fields[2] or 'false')
  if not generation or not is_json then return nil, nil, 'foreign' end
  return { generation = generation, revision = tonumber(revision), bytes = tonumber(bytes) }, state
end

local head, state, problem = load_head()
if problem == 'foreign' or problem == 'newer' then return problem end

-- Names the catalog's present contents. A revision alone would not, since a failover can lose one
-- and its number is then used again. A catalog that keeps no log has no mark.
local function current_mark()
  if state and state.revision == head.revision then return state.mark end
  return string.format('%s:%.0f', head.generation, head.revision)
end

local function reserved_fields()
  if not state then return 1 end
  return 2 + state.log_end - state.log_start + state.pieces
end

local function log_field(position)
  return string.format('%s%.0f', LOG_ENTRY, position)
end

-- A pointer to pieces has a flag where the high byte of a category's length would be.
local POINTER_BYTES, FLAG_OFFSET, IN_PIECES = 34, 10, 128

-- If a value only points to the pieces of a large item, returns their token, size and number.
local function pieces_of(value)
  if #value == POINTER_BYTES and value:byte(FLAG_OFFSET) == IN_PIECES then
    local token, bytes, count = struct.unpack('<c16I4I4', value, FLAG_OFFSET + 1)
    return token, bytes, count
  end
end

-- Returns the size of an item with its id, or 0. For a large item, also its token and its pieces.
local function stored_bytes(id)
  local bytes = call('HSTRLEN', KEYS[1], id)
  if bytes == POINTER_BYTES and state and state.pieces > 0 then
    local token, whole, count = pieces_of(call('HGET', KEYS[1], id))
    if token then return whole + #id, token, count end
  end
  if bytes == 0 then return 0 end
  return bytes + #id
end

