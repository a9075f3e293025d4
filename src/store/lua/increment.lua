-- Adds events to any number of distributions.
-- ARGV[2..]: one packed part each (see part.rs). KEYS: for each part its set, its baseline and,
-- if it has an idempotency key, its mark.
-- Gives the bins evicted, the sets rescaled, then the number and status of each part not counted.
local CHECK_ONLY, KEYED, HAS_UNTIMED, HAS_DECREMENT = 1, 2, 4, 8
-- Leaves room under the largest float, about e^709, for any total that can be reached.
local LARGEST_EXPONENT, LARGEST_DRAIN = 600, 1e12
local LIFETIMES_THAT_MATTER = 7
local MARK_LIFE_MS = '600000'
local band, reused_set, reused_baseline = bit.band, {}, {}

-- Gives how many bins are new. `fast_rate` is set for a baseline only.
local function add_exponential(set, part, now, fast_rate)
  local key, rate, packed = set.key, set.policy.rate, part.packed
  local latest = set.latest
  if now < latest then now = latest end
  local newest = part.untimed and now or min(part.newest, now)
  local exposure = exposure_at(set, newest)
  if set.z == 0 then set.origin, set.latest, latest = newest, newest, newest end
  if newest > latest then latest = newest end
  if rate * (latest - set.origin) > LARGEST_EXPONENT then rescale(set, latest) end

  local origin, aged = set.origin, latest - set.latest
  local growth = part.untimed and exp(rate * (now - origin)) or 0
  local z = set.z
  local spread = z * set.spread * exp(-rate * aged)
  local overlap = fast_rate and z * set.overlap * exp(-fast_rate * aged) or 0
  local new_bins, at, oldest = 0, part.bins_at, latest
  while at <= #packed do
    local bin, by, timed
    bin, by, timed, at = unpack_from('<I2c0dI4', packed, at)
    local weight = by * growth
    spread, overlap = spread + weight, overlap + weight
    for _ = 1, timed do
      local time
      by, time, at = unpack_from('<dd', packed, at)
      if time > now then time = now end
      if time < oldest and rate * (latest - time) < LIFETIMES_THAT_MATTER then oldest = time end
      local one = by * exp(rate * (time - origin))
      weight = weight + one
      spread = spread + one * exp(rate * (time - latest))
      if fast_rate then overlap = overlap + one * exp(fast_rate * (time - latest)) end
    end
    if weight < 1e-300 then weight = 0 end
    if tonumber(call('ZINCRBY', key, weight, bin)) == weight then new_bins = new_bins + 1 end
    z = z + weight
  end

  if oldest < latest then
    -- Old events lengthen the time observed, but only as far as their weight bears out, so that
    -- one stray cannot make a young baseline's rates look low.
    local reach = observed(rate, latest - oldest)
    if set.z > 0 then reach = min(reach, max(exposure, 1) * (z / set.z) ^ 2) end
    exposure = max(exposure, reach)
  end
  set.z, set.latest, set.exposure = z, latest, exposure
  if z > 0 then set.spread, set.overlap = spread / z, fast_rate and overlap / z or 0 end
  return new_bins
end

-- goforget's rule. A score is the count plus all that has drained since the origin, so a bin
-- that ran dry owes nothing for the time before its next increment.
local function add_linear(set, part, now)
  local key, packed = set.key, part.packed
  set.latest = max(now, set.latest)
  if score_of(set, 0, now) > LARGEST_DRAIN then rescale(set, set.latest) end
  local drained, floor = score_of(set, 0, now), set.policy.prune and 0 or 1
  local new_bins, at = 0, part.bins_at
  while at <= #packed do
    local bin, by, _
    bin, by, _, at = unpack_from('<I2c0dI4', packed, at)
    local score = call('ZSCORE', key, bin)
    local count = by
    if score then count = max(floor, max(floor, score - drained) + by) end
    if count > 0 then
      call('ZADD', key, count + drained, bin)
      if not score then new_bins = new_bins + 1 end
    elseif score then
      call('ZREM', key, bin)
    end
  end
  return new_bins
end

local function add(set, part, now, fast_rate)
  if not set.stored then save(set) end
  local add_by_law = set.policy.drain and add_linear or add_exponential
  local new_bins = add_by_law(set, part, now, fast_rate)
  -- Dropping dead bins faster than new ones come keeps an unread distribution bounded.
  if new_bins > 0 then trim(set, now, 2 * new_bins + 8) end
  set.written = now
  save(set)
  set_lifetime(set, now)
  if set.policy.drain and not set.policy.pinned and call('ZCARD', set.key) == FIRST_BIN then
    call('UNLINK', set.key)
  end
end

-- Gives nil if the part was counted, and otherwise why not. A script cannot roll back, so
-- everything that can refuse a part comes before its first write.
local function count_part(part, key, baseline_key, mark_key, now)
  local set, problem = load(key, now, reused_set)
  if is_not_ours(problem) then return problem end
  local policy = set and set.policy or parse_policy(part.new_policy)
  if policy.drain and part.newest > 0 then return 'linear' end
  if not policy.drain and part.decrements then return 'not_linear' end
  local baseline, baseline_problem
  if policy.baseline then baseline, baseline_problem = load(baseline_key, now, reused_baseline) end
  if is_not_ours(baseline_problem) then return baseline_problem end
  local mark = mark_key and try('HMGET', mark_key, 'digest', part.chunk)
  if mark_key and not mark then return 'foreign' end
  if mark and mark[1] and mark[1] ~= part.digest then return 'conflict' end
  if part.check_only then return nil end

  if mark then
    -- Written for a repeat too, so that a WAIT on this connection covers the first attempt.
    call('HSET', mark_key, 'digest', part.digest, part.chunk, '1')
    call('PEXPIRE', mark_key, MARK_LIFE_MS)
    if mark[2] then return 'repeat' end
  end
  if not set then
    set = create(key, policy, now, problem)
    -- A pruned distribution can die and start again while its baseline watches on.
    if baseline then set.exposure = min(exposure_at(baseline, now), 1 / policy.rate) end
  end
  add(set, part, now)
  if policy.baseline then
    local slow = parse_policy(policy.baseline)
    baseline = baseline or create(baseline_key, slow, now, baseline_problem)
    if baseline.policy ~= slow then retune(baseline, slow, now, policy.rate) end
    add(baseline, part, now, policy.rate)
  end
end

local now, next_key, outcome, part = clock(), 1, { 0, 0 }, {}
for i = 2, #ARGV do
  local packed, flags = ARGV[i]
  flags, part.new_policy, part.newest, part.bins_at = unpack_from('<BBc0d', packed)
  part.packed = packed
  part.check_only = band(flags, CHECK_ONLY) ~= 0
  part.untimed = band(flags, HAS_UNTIMED) ~= 0
  part.decrements = band(flags, HAS_DECREMENT) ~= 0
  local keyed = band(flags, KEYED) ~= 0
  if keyed then part.digest, part.chunk, part.bins_at = unpack_from('<c16I4', packed, part.bins_at) end
  local status = count_part(part, KEYS[next_key], KEYS[next_key + 1], keyed and KEYS[next_key + 2], now)
  next_key = next_key + (keyed and 3 or 2)
  if status then
    outcome[#outcome + 1] = i - 2
    outcome[#outcome + 1] = status
  end
end
outcome[1], outcome[2] = evicted, rescales
return outcome
