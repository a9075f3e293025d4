-- Writing under the law of half-lives.
-- A set is rescaled once an event would be multiplied by more than START_RESCALE. If another job
-- is under way it may go on to MUST_RESCALE, which leaves room in a float for any total.
local START_RESCALE, MUST_RESCALE = 1e240, 1e260
-- Redis keeps a set of up to COMPACT_BINS in one block, and there a whole score of up to
-- LARGEST_WHOLE takes half the bytes of any other. Such a set is rescaled to stay below that, unless
-- it has faded away, or was rescaled fewer than six half-lives ago.
local COMPACT_BINS, LARGEST_WHOLE, LEAST_GAIN = 126, 2 ^ 62, 64
local LEAST_FACTOR, LEAST_SUM = 1e-290, 1e-200
-- An event older than this many mean lifetimes has too little weight left to affect a rate.
local LIFETIMES_THAT_MATTER = 7
local score_of = laws.E.score_of

-- What one event a second adds up to in so many seconds.
local function observed(rate, seconds)
  return rate > 0 and (1 - exp(-rate * seconds)) / rate or seconds
end

-- A set's exposure, brought forward. It starts to run at the first event.
local function exposure_at(set, time)
  local exposure, rate, idle = set.exposure, set.policy.rate, time - set.latest
  if idle <= 0 or exposure == 0 and set.z == 0 then return exposure end
  local left = exp(-rate * idle)
  return exposure * left + (rate > 0 and (1 - left) / rate or idle)
end

-- Moves the origin to `time`, and the scale back to the usual one. The time until then passes at
-- `rate`, which differs from the policy's when the half-life has just been changed.
local function rescale(set, time, rate)
  local scale = scale_for(set.policy)
  local factor = scale / set.scale * exp(-rate * (time - set.origin))
  -- After a very long silence the scores would become too small for a float, and lose their shares.
  if set.z > 0 then factor = max(factor, LEAST_FACTOR, LEAST_SUM / set.z) end
  set.z, set.origin, set.scale, rescales = set.z * factor, time, scale, rescales + 1
  if set.dropped then set.dropped = set.dropped * factor end
  begin_rewrite(set, factor)
end

local function needs_rescale(set, growth)
  if is_frozen(set) then return false end
  if growth > START_RESCALE then return true end
  return set.z > LARGEST_WHOLE and growth > LEAST_GAIN * UNIT and set.z >= growth
    and bin_count(set) <= min(COMPACT_BINS, budget)
end

-- Brings the parts of the state that hold at `latest` to `now`. The origin must never pass `latest`,
-- so this comes before any rescale that is not part of a write.
local function move_latest(set, now, fast_rate)
  local idle = now - set.latest
  if idle <= 0 then return end
  set.exposure, set.latest = exposure_at(set, now), now
  set.spread, set.overlap = set.spread * exp(-set.policy.rate * idle), set.overlap * exp(-fast_rate * idle)
end

-- Gives the set another policy. The decay so far goes into the scale, so no bin need be touched.
local function retune(set, policy, now, fast_rate)
  local old_rate, growth = set.policy.rate, score_of(set, 1, now)
  if policy.rate ~= old_rate then move_latest(set, now, fast_rate) end
  set.policy = policy
  if policy.rate ~= old_rate then
    if not is_frozen(set) and (growth > START_RESCALE or bin_count(set) <= budget) then
      rescale(set, set.latest, old_rate)
    else
      set.scale, set.origin = growth, set.latest
    end
  end
  save_header(set)
  call('PERSIST', set.key)
end

-- Adds to a bin during a rewrite. Returns whether the bin is new.
local function add_in_rewrite(set, bin, weight)
  local score = take(set, bin)
  put(set, bin, (score or 0) + weight)
  set.work.moved = set.work.moved + weight
  return not score
end

-- Bins become long dead only as the total grows, so they are looked for each time that it gains four
-- binary digits. Under steady traffic that is once in four half-lives. shortcut.lua does the same.
local function has_grown(before, after)
  local _, bits = math.frexp(after)
  return before < 2 ^ (bits - bits % 4 - 1)
end

-- `fast_rate` is set for a baseline only: it is the rate of the distribution that it follows.
function laws.E.add(set, part, now, fast_rate)
  local key, rate, packed, latest = set.key, set.policy.rate, part.packed, set.latest
  if now < latest then now = latest end
  local newest = part.untimed and now or min(part.newest, now)
  local exposure = exposure_at(set, newest)
  local was_empty = set.z == 0 and not set.dropped
  if was_empty and not is_frozen(set) then set.origin, set.latest, latest = newest, newest, newest end
  if newest > latest then latest = newest end
  -- What an event at `latest` is multiplied by. If there are untimed events, `latest` is now.
  local growth = set.scale * exp(rate * (latest - set.origin))
  if (growth > START_RESCALE or set.z > LARGEST_WHOLE) and needs_rescale(set, growth) then
    rescale(set, latest, rate)
    growth = set.scale
  end

  local z, aged, in_rewrite = set.z, latest - set.latest, set.work and set.work.pass
  local spread = z * set.spread * exp(-rate * aged)
  local overlap = fast_rate and z * set.overlap * exp(-fast_rate * aged) or 0
  local new_bins, at, oldest, lightest = 0, part.bins_at, latest, math.huge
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
      local left = exp(rate * (time - latest))
      local one = by * growth * left
      weight, spread = weight + one, spread + one * left
      if fast_rate then overlap = overlap + one * exp(fast_rate * (time - latest)) end
    end
    weight = tidy(set, weight)
    -- A count of 0 must not create its bin.
    if weight > 0 then
      if in_rewrite then
        if add_in_rewrite(set, bin, weight) then new_bins = new_bins + 1 end
      elseif call('ZINCRBY', key, weight, bin) + 0 == weight then
        new_bins = new_bins + 1
      end
      z = z + weight
      if weight < lightest then lightest = weight end
    end
  end
  local may_have_dead = rate > 0 and (not was_empty and has_grown(set.z, z) or lightest < z * LONG_DEAD_SHARE)

  if oldest < latest then
    -- Old events lengthen the time observed, but only as far as their weight bears out, so that
    -- one stray cannot make a young baseline's rates look low.
    local reach = observed(rate, latest - oldest)
    if set.z > 0 then reach = min(reach, max(exposure, 1) * (z / set.z) ^ 2) end
    exposure = max(exposure, reach)
  end
  set.z, set.latest, set.exposure = z, latest, exposure
  if z > 0 then set.spread, set.overlap = spread / z, fast_rate and overlap / z or 0 end
  return new_bins, may_have_dead
end

-- Whether a set needs a rescale that must wait for the job under way. That takes an instance that
-- died in the middle of the job, and hundreds of half-lives in which nobody touched the set.
local function must_wait(set, now)
  return set and is_frozen(set) and score_of(set, 1, now) > MUST_RESCALE
end

function laws.E.refusal(part)
  return part.decrements and 'not_linear'
end

function laws.E.lifetime(set, now)
  local rate = set.policy.rate
  if not set.policy.prune or rate == 0 then return nil end
  return max(0, math.log(set.z / set.scale / DEAD_BELOW) / rate - (now - set.origin)) + 1
end

