-- Fetches watches. KEYS: for each its distribution and its hash. ARGV[2]: how many entries of the
-- journal the caller has already, if it is going on with one watch.
-- Returns the time and Redis's own in microseconds, then for each watch a status, or its step, its
-- keep_history, its grace or -1, its token, its state, its waiting and its whole entries, and the
-- next of those.
local ABANDONED_AFTER, AT_ONCE = 120, 8
local now, time, skipped = clock(), call('TIME'), tonumber(ARGV[2])
local entries_left, bytes_left = 500, 2 ^ 18

local function read_entries(key, from, to)
  local entries = {}
  while from < to and entries_left > 0 and bytes_left > 0 do
    local fields = {}
    for i = 1, min(AT_ONCE, to - from) do fields[i] = from + i - 1 end
    for _, entry in ipairs(call('HMGET', key, unpack(fields))) do
      entries[#entries + 1], bytes_left = entry or '', bytes_left - #(entry or '')
    end
    from, entries_left = from + #fields, entries_left - #fields
  end
  return entries
end

local function read_state(key, pieces)
  if pieces == 0 or skipped > 0 then return '' end
  local fields = {}
  for i = 1, pieces do fields[i] = piece_field(i) end
  local found = call('HMGET', key, unpack(fields))
  for i = 1, pieces do found[i] = found[i] or '' end
  return table.concat(found)
end

local function fetch(set_key, key)
  local set, problem = load(set_key, now)
  if not set then return problem end
  local policy = set.policy
  if not policy.step then return 'unwatched' end
  local grace = policy.grace or -1
  local head, refusal = load_head(key)
  if not head then return refusal or { policy.step, policy.keep_history, grace, '', '', 0, 0, {} } end
  local _, token, pieces, _, _, _, _, _, _, first, waiting, whole = unpack_from(HEAD, head)
  -- The rest of a request that broke off may never come.
  local last = waiting > whole and call('HGET', key, first + waiting - 1)
  if last and unpack_from('<d', last, 2) < now - ABANDONED_AFTER then whole = waiting end
  local entries = read_entries(key, first + skipped, first + waiting)
  return { policy.step, policy.keep_history, grace, token, read_state(key, pieces), waiting, whole, entries }
end

local replies = { exact(now), exact(time[1] * 1e6 + time[2]) }
for i = 1, #KEYS, 2 do replies[#replies + 1] = fetch(KEYS[i], KEYS[i + 1]) end
return replies
