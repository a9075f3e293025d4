-- What the scripts that change a catalog share. ARGV[2] is a random word, new for each call.
-- A catalog under both of these sizes keeps no log, since it is as quick to fetch it again.
local LOGGED_ITEMS, LOGGED_BYTES = 1000, 262144
local LOG_ENTRIES, LOG_BYTES, ENTRIES_DROPPED_AT_ONCE = 4096, 4194304, 64

local function new_state()
  return { log_start = 0, log_end = 0, log_bytes = 0, pieces = 0, loose = {} }
end

local function is_large(items)
  return items >= LOGGED_ITEMS or head.bytes >= LOGGED_BYTES
end

local function save()
  local text = string.format('%d %s %.0f %.0f', FORMAT, head.generation, head.revision, head.bytes)
  call('HSET', KEYS[1], HEAD, text)
  if state then call('HSET', KEYS[1], STATE, cjson.encode(state)) end
end

-- Logs the step from the mark `from` to the present revision. `replaced_at` is 0 for an update.
local function log_step(from, replaced_at, ids)
  local entry = table.concat({ from, ARGV[2], exact(replaced_at), ids }, ' ')
  call('HSET', KEYS[1], log_field(state.log_end), entry)
  state.mark = ARGV[2]
  state.revision = head.revision
  state.log_end = state.log_end + 1
  state.log_bytes = state.log_bytes + #entry
  for _ = 1, ENTRIES_DROPPED_AT_ONCE do
    if state.log_end - state.log_start <= LOG_ENTRIES and state.log_bytes <= LOG_BYTES then break end
    local oldest = log_field(state.log_start)
    state.log_start = state.log_start + 1
    state.log_bytes = state.log_bytes - call('HSTRLEN', KEYS[1], oldest)
    call('HDEL', KEYS[1], oldest)
  end
end

-- Takes an item's size off the total, and marks its pieces for removal. Returns whether it exists.
local function release(id)
  local bytes, token, count = stored_bytes(id)
  head.bytes = head.bytes - bytes
  if token then state.loose[token] = { count = count, due = 0 } end
  return bytes > 0
end

-- Ends a change to some items. Returns 1 if there may be pieces for sweep.lua to remove, else 0.
local function finish_change(ids)
  local from = current_mark()
  head.revision = head.revision + 1
  if not state and is_large(call('HLEN', KEYS[1]) - 1) then state = new_state() end
  if state then log_step(from, 0, table.concat(ids, '\255')) end
  save()
  return state and next(state.loose) and 1 or 0
end

