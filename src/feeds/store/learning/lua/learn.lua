-- Counts one round of feedback. KEYS[12], if there is one, is the record of its idempotency key, and
-- ARGV[3] the number of the round. ARGV[4]: for each click its item, its amount and its time.
-- ARGV[5]: for each click on a page its item, the page's stamp, and a row for the statistics.
-- ARGV[6..]: for each list its name, its capacity, its clock, and then its additions as in ARGV[4].
local ADDITION, ADDITION_BYTES, CREDIT_BYTES = '<c8dd', 24, 48
local LIST_NAME_BYTES, LIST_HEADING_BYTES, FIRST_LIST_ARGUMENT = 9, 12, 6
local FIRST_CREDITED, LAST_CREDITED, IGNORED, REMEMBERED_CREDITS = 6, 7, 11, 20000

local record = KEYS[12]
local round = tonumber(ARGV[3])
if record then
  local done = tonumber(call('HGET', record, 'rounds') or '0')
  -- Written for a repeat too, so that a WAIT on this connection covers the first attempt.
  call('HSET', record, 'rounds', math.max(done, round + 1))
  call('PEXPIRE', record, '600000')
  if done > round then return { 0 } end
end

local clicks, credits = ARGV[4], ARGV[5]
state.flags = bit.bor(state.flags, HAS_FEEDBACK)
if clicks ~= '' and bit.band(state.flags, HAS_CLICKS) == 0 then
  local _, _, first_time = struct.unpack(ADDITION, clicks)
  state.flags = state.flags + HAS_CLICKS
  state.since = first_time
  state.latest = first_time
end

for from = 1, #clicks, ADDITION_BYTES do want_item(clicks:sub(from, from + 7)) end
for from = 1, #credits, CREDIT_BYTES do want_item(credits:sub(from, from + 7)) end
read_items()

-- For each clock, its exponent at the time of each click.
local exponents = { {}, {} }
for from = 1, #clicks, ADDITION_BYTES do
  local id, amount, at = struct.unpack(ADDITION, clicks, from)
  -- The clocks stand still for as much of a lull as is over a half-life.
  state.since = state.since + math.max(0, at - state.latest - math.log(2) / state.rates[1])
  state.latest = math.max(state.latest, at)
  local exponent = exponent_at(1, at)
  exponents[1][at], exponents[2][at] = exponent, exponent_at(2, at)
  for _, field in ipairs({ 'i' .. id, TOTALS }) do
    local item = item_at(field, exponent)
    add_to_item(item, 1, LASTING, amount, exponent)
    if exponent < item[FIRST] then item[FIRST] = exponent end
    if exponent >= item[LAST] then item[LAST], item[IGNORED] = exponent, 0 end
  end
end

local present = exponent_at(1, state.latest)
for from = 1, #credits, CREDIT_BYTES do
  -- An item of a page is clicked once, however often that is reported.
  if call('ZADD', CREDITS, 'NX', revision, credits:sub(from, from + 15)) == 1 then
    for _, field in ipairs({ 'i' .. credits:sub(from, from + 7), TOTALS }) do
      add_to_item(item_at(field, present), FIRST_CREDITED, LAST_CREDITED, 1, present)
    end
    add_to_stats(credits:sub(from + 16, from + CREDIT_BYTES - 1))
  end
end
if credits ~= '' then call('ZREMRANGEBYRANK', CREDITS, '0', -1 - REMEMBERED_CREDITS) end

local written = {}
if #ARGV >= FIRST_LIST_ARGUMENT then
  local names = {}
  for i = FIRST_LIST_ARGUMENT, #ARGV do names[#names + 1] = ARGV[i]:sub(1, LIST_NAME_BYTES) end
  for i, bytes in ipairs(call('HMGET', LEARNED, unpack(names))) do
    local additions = ARGV[FIRST_LIST_ARGUMENT + i - 1]
    local tally = parse_tally(bytes)
    local capacity, which = struct.unpack('<I2B', additions, LIST_NAME_BYTES + 1)
    for from = LIST_HEADING_BYTES + 1, #additions, ADDITION_BYTES do
      local id, amount, at = struct.unpack(ADDITION, additions, from)
      add_to_tally(tally, id, amount, exponents[which][at], capacity)
    end
    written[2 * i - 1], written[2 * i] = names[i], pack_tally(tally)
  end
end
write_fields(pack_items(written))

save_state()
return { 1 }
