-- A catalog is a hash from id to item, in KEYS[1]. store/catalogs/mod.rs describes the reserved fields:
-- the head, the state, the entries of the change log, and the pieces of large items.
local HEAD, STATE, LOG_ENTRY, PIECE = '\255', '\255s', '\255l', '\255p'
local FORMAT = 2

-- Gives the head and the state, which a small catalog lacks; or why not: missing, foreign or newer.
local function load_head()
  local fields = try('HMGET', KEYS[1], HEAD, STATE)
  if not fields then return nil, nil, 'foreign' end
  local text = fields[1]
  if not text then return nil, nil, call('EXISTS', KEYS[1]) == 1 and 'foreign' or 'missing' end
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
  return state and 2 + state.log_end - state.log_start + state.pieces or 1
end

local function log_field(position)
  return string.format('%s%.0f', LOG_ENTRY, position)
end

-- If a value only points to the pieces of a large item, gives their token, size and number.
local POINTER_BYTES = 34
local function pieces_of(value)
  if #value == POINTER_BYTES and value:byte(10) == 128 then
    local token, bytes, count = struct.unpack('<c16I4I4', value, 11)
    return token, bytes, count
  end
end

-- Gives the size of an item with its id, or 0. For a large item, also its token and its pieces.
local function stored_bytes(id)
  local bytes = call('HSTRLEN', KEYS[1], id)
  if bytes == POINTER_BYTES and state and state.pieces > 0 then
    local token, whole, count = pieces_of(call('HGET', KEYS[1], id))
    if token then return whole + #id, token, count end
  end
  return bytes > 0 and bytes + #id or 0
end

