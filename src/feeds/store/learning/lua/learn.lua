-- Counts one round of feedback. KEYS[8], if there is one, is the record of its idempotency key, and
-- ARGV[3] the number of the round. ARGV[4]: how many times as fast the second top list fades.
-- ARGV[5]: for each click its item, its amount and its time. ARGV[6..]: for each list its name, its
-- capacity, its clock, and then its additions in the same form.
local MOST_ITEMS, MOST_LISTS, LOG_LEAST_CLICKS = 1000000, 1000000, math.log(1e-4)
-- A list goes when nothing has been added to it for this many times its mean life.
local IDLE_LIVES = 8
local ADDITION, ADDITION_BYTES = '<c8dd', 24
local LIST_NAME_BYTES, LIST_HEADING_BYTES, FIRST_LIST_ARGUMENT = 9, 12, 6
local record = KEYS[8]
local round = tonumber(ARGV[3])

if record then
  local done = tonumber(call('HGET', record, 'rounds') or '0')
  -- Written for a repeat too, so that a WAIT on this connection covers the first attempt.
  call('HSET', record, 'rounds', math.max(done, round + 1))
  call('PEXPIRE', record, '600000')
  if done > round then return { 0 } end
end

local function log_add(a, b)
  if a < b then a, b = b, a end
  return a + math.log(1 + math.exp(b - a))
end

local clicks = ARGV[5]
state.flags = bit.bor(state.flags, HAS_FEEDBACK)
if clicks ~= '' and bit.band(state.flags, HAS_CLICKS) == 0 then
  local _, _, first_time = struct.unpack(ADDITION, clicks)
  state.flags = state.flags + HAS_CLICKS
  state.since = first_time
  state.latest = first_time
end

for top_list, pace in ipairs({ 1, tonumber(ARGV[4]) }) do
  local key = TOP_LISTS[top_list]
  local added = 0
  for from = 1, #clicks, ADDITION_BYTES do
    local id, amount, at = struct.unpack(ADDITION, clicks, from)
    local gain = math.log(amount) + pace * exponent_at(1, at)
    local known = call('ZSCORE', key, id)
    local score = known and log_add(tonumber(known), gain) or gain
    added = added + call('ZADD', key, exact(score), id)
    state.log_totals[top_list] = log_add(state.log_totals[top_list], gain)
    state.latest = math.max(state.latest, at)
  end
  -- Dropping faded items faster than new ones come keeps a top list bounded.
  if added > 0 then
    local faded = call('ZCOUNT', key, '-inf', exact(LOG_LEAST_CLICKS + pace * exponent_at(1, state.latest)))
    local dropped = math.min(2 * added, math.max(faded, call('ZCARD', key) - MOST_ITEMS))
    if dropped > 0 then call('ZREMRANGEBYRANK', key, '0', dropped - 1) end
  end
end

if #ARGV >= FIRST_LIST_ARGUMENT then
  local names, written, touched = {}, {}, {}
  for i = FIRST_LIST_ARGUMENT, #ARGV do names[#names + 1] = ARGV[i]:sub(1, LIST_NAME_BYTES) end
  for i, bytes in ipairs(call('HMGET', LEARNED, unpack(names))) do
    local additions = ARGV[FIRST_LIST_ARGUMENT + i - 1]
    local tally = parse_tally(bytes)
    local capacity, which = struct.unpack('<I2B', additions, LIST_NAME_BYTES + 1)
    for from = LIST_HEADING_BYTES + 1, #additions, ADDITION_BYTES do
      local id, amount, at = struct.unpack(ADDITION, additions, from)
      add_to_tally(tally, id, amount, exponent_at(which, at), capacity)
    end
    written[2 * i - 1], written[2 * i] = names[i], pack_tally(tally)
    touched[2 * i - 1], touched[2 * i] = revision, names[i]
  end
  call('HSET', LEARNED, unpack(written))
  local added = call('ZADD', INDEX, unpack(touched))
  if added > 0 then
    local idle_since = (now - IDLE_LIVES / math.min(state.rates[1], state.rates[2])) * 1e6
    local idle = call('ZCOUNT', INDEX, '0', exact(math.max(idle_since, 0)))
    local dropped = math.min(2 * added, math.max(idle, call('ZCARD', INDEX) - MOST_LISTS))
    if dropped > 0 then
      call('HDEL', LEARNED, unpack(call('ZRANGE', INDEX, '0', dropped - 1)))
      call('ZREMRANGEBYRANK', INDEX, '0', dropped - 1)
    end
  end
end
save_state()
return { 1 }
