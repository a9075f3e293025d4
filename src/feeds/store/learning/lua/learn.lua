-- Counts one round of feedback. KEYS[8], if there is one, is the record of its idempotency key, and
-- ARGV[3] the number of the round. ARGV[4]: how many times as fast the second chart fades.
-- ARGV[5]: for each click its item, its amount and its time. ARGV[6..]: for each list its name, its
-- capacity, its clock, and then its additions in the same form.
local MOST_ITEMS, MOST_LISTS, LOG_LEAST_CLICKS = 1000000, 1000000, math.log(1e-4)
-- A list goes when nothing has been added to it for this many times its mean life.
local IDLE_LIVES = 8
local record, round = KEYS[8], tonumber(ARGV[3])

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
  state.flags, state.since = state.flags + HAS_CLICKS, struct.unpack('<d', clicks, 17)
  state.latest = state.since
end

for chart, pace in ipairs({ 1, tonumber(ARGV[4]) }) do
  local key, added = CHARTS[chart], 0
  for from = 1, #clicks, 24 do
    local id, amount, at = struct.unpack('<c8dd', clicks, from)
    local gain, known = math.log(amount) + pace * exponent_at(1, at), call('ZSCORE', key, id)
    added = added + call('ZADD', key, exact(known and log_add(tonumber(known), gain) or gain), id)
    state.log_totals[chart], state.latest = log_add(state.log_totals[chart], gain), math.max(state.latest, at)
  end
  -- Dropping faded items faster than new ones come keeps a chart bounded.
  if added > 0 then
    local faded = call('ZCOUNT', key, '-inf', exact(LOG_LEAST_CLICKS + pace * exponent_at(1, state.latest)))
    local dropped = math.min(2 * added, math.max(faded, call('ZCARD', key) - MOST_ITEMS))
    if dropped > 0 then call('ZREMRANGEBYRANK', key, '0', dropped - 1) end
  end
end

if #ARGV > 5 then
  local names, written, touched = {}, {}, {}
  for i = 6, #ARGV do names[i - 5] = ARGV[i]:sub(1, 9) end
  for i, bytes in ipairs(call('HMGET', LEARNED, unpack(names))) do
    local additions, tally = ARGV[i + 5], parse_tally(bytes)
    local capacity, which = struct.unpack('<I2B', additions, 10)
    for from = 13, #additions, 24 do
      local id, amount, at = struct.unpack('<c8dd', additions, from)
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
