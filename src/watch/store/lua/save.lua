-- Saves what workers have made of watches, each only if nobody else has since it was fetched.
-- KEYS: for each its distribution and its hash. ARGV[2..]: for each a packed change (see save.rs)
-- and its state. An empty state only removes a watch that its distribution no longer has.
-- Returns for each the score at which to queue it, 0 for none, or CHANGED.
local CHANGED, HAS_PAGES, HAS_ANOMALIES = -1, 8, 16
-- Redis keeps a hash in one compact block for as long as no value is over 64 bytes.
local PIECE_BYTES, MOST_PIECES, FIELDS_AT_ONCE = 63, 16, 500
local now = clock()

local function delete_fields(key, from, to, field_of)
  for start = from, to - 1, FIELDS_AT_ONCE do
    local fields = {}
    for i = 1, min(FIELDS_AT_ONCE, to - start) do fields[i] = field_of(start + i - 1) end
    call('HDEL', key, unpack(fields))
  end
end

local function page_field(number)
  return string.format('p%d', number)
end

-- The fields and values of a state, after room for those of the head.
local function cut(state, is_compact)
  if not is_compact then return { 'h', '', piece_field(1), state } end
  local fields = { 'h', '' }
  for at = 1, #state, PIECE_BYTES do
    fields[#fields + 1] = piece_field(#fields / 2)
    fields[#fields + 1] = state:sub(at, at + PIECE_BYTES - 1)
  end
  return fields
end

local function save_watch(set_key, key, change, state)
  local set, problem = load(set_key, now)
  local head, refusal = load_head(key)
  if refusal or is_not_ours(problem) then return CHANGED end
  if not set or not set.policy.step then
    if head then call('UNLINK', key) end
    return state == '' and 0 or CHANGED
  end
  if state == '' or not head then return state == '' and not head and 0 or CHANGED end
  local _, token, old_pieces, _, _, _, _, _, _, first, waiting, whole, bytes = unpack_from(HEAD, head)
  local old_token, new_token, read, read_bytes, due, options, room, later_room, room_until, closed, drops_at =
    unpack_from('<c6c6I3I4I5BffI5I5', change)
  -- A failover can take away entries that the worker has read, and leave the token as it was.
  if token ~= old_token or read > waiting then return CHANGED end

  local has_pages = band(options, HAS_PAGES) ~= 0
  local fields = cut(state, not has_pages and #state <= PIECE_BYTES * MOST_PIECES)
  local pieces, flags = #fields / 2 - 1, QUEUED + band(options, BUSY)
  if read == waiting and not has_pages then
    -- Written afresh, the hash is compact again, however large its journal had made it.
    call('UNLINK', key)
  else
    delete_fields(key, first, first + read, tonumber)
    delete_fields(key, pieces + 1, old_pieces + 1, piece_field)
    for at = drops_at, #change, 12 do
      local from, to = unpack_from('<I6I6', change, at)
      delete_fields(key, from, to, page_field)
    end
  end
  waiting, whole, bytes = waiting - read, max(0, whole - read), max(0, bytes - read_bytes)
  first = waiting > 0 and first + read or 0
  -- Nobody knows yet whether the events that are left make a spike.
  if waiting > 0 then due, flags = due > 0 and min(due, soon(now)) or soon(now), flags + URGENT end

  local life = lifetime_of(set, now)
  if life and band(options, HAS_ANOMALIES) ~= 0 then
    -- Its anomalies are to go when it does.
    due = min(due > 0 and due or math.huge, math.ceil(now + life) + 1)
  end
  head = struct.pack(HEAD, 1, new_token, pieces, closed, later_room, room, room_until, due > 0 and flags or 0, due,
    first, waiting, whole, bytes)
  fields[2] = head:match('^.*[^%z]')
  call('HSET', key, unpack(fields))
  set_lifetime(set, now, key)
  return queue_score(due, flags, 0)
end

local scores = {}
for i = 1, (#ARGV - 1) / 2 do scores[i] = save_watch(KEYS[2 * i - 1], KEYS[2 * i], ARGV[2 * i], ARGV[2 * i + 1]) end
return scores
