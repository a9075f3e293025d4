-- What every write to a distribution shares: creating, trimming, rescaling and saving it.
local PAGE = 1000
local evicted, rescales = 0, 0

local function create(key, policy, now, problem)
  if problem == 'expired' then call('UNLINK', key) end
  call('ZADD', key, '-2', policy.member)
  return {
    key = key, policy = policy, z = 0, origin = now, latest = now,
    exposure = 0, written = now, spread = 1, overlap = 0,
  }
end

-- What one event a second adds up to in so many seconds.
local function observed(rate, seconds)
  return rate > 0 and (1 - exp(-rate * seconds)) / rate or seconds
end

-- A set's exposure, brought forward. It starts to run at the first event.
local function exposure_at(set, time)
  if set.exposure == 0 and set.z == 0 then return 0 end
  local rate, idle = set.policy.rate, time - set.latest
  if idle <= 0 then return set.exposure end
  return set.exposure * exp(-rate * idle) + observed(rate, idle)
end

local function sum_scores(set, first, last)
  local sum = 0
  for start = first, last, PAGE do
    local page = call('ZRANGE', set.key, start, min(start + PAGE - 1, last), 'WITHSCORES')
    for i = 2, #page, 2 do sum = sum + page[i] end
  end
  return sum
end

-- Taking most of z away would leave mostly rounding error, so then it is summed afresh.
local function deduct(set, removed)
  if set.policy.drain then return end
  if removed < set.z / 2 then
    set.z = set.z - removed
  else
    set.z = sum_scores(set, FIRST_BIN, call('ZCARD', set.key) - 1)
  end
end

local function drop_smallest(set, count)
  if count <= 0 then return end
  local last = FIRST_BIN + count - 1
  local removed = sum_scores(set, FIRST_BIN, last)
  call('ZREMRANGEBYRANK', set.key, FIRST_BIN, last)
  deduct(set, removed)
end

-- Drops up to `most_dead` dead bins, and applies max_bins. Both header members must be in place.
local function trim(set, now, most_dead)
  local policy = set.policy
  if policy.prune and most_dead > 0 then
    local dead = call('ZCOUNT', set.key, '0', '(' .. exact(score_of(set, DEAD_BELOW, now)))
    drop_smallest(set, min(dead, most_dead))
  end
  local bins = call('ZCARD', set.key) - FIRST_BIN
  if bins > policy.max_bins then
    -- A tenth at a time: evicting one for one would never let a new bin grow.
    local surplus = bins - max(1, policy.max_bins - math.ceil(policy.max_bins / 10))
    drop_smallest(set, surplus)
    evicted = evicted + surplus
  end
end

local function save(set)
  local state = struct.pack(STATE, '\255\0', set.z, set.origin, set.latest, set.exposure,
    set.written, set.spread, set.overlap)
  if state == set.stored then return end
  if set.stored then call('ZREM', set.key, set.stored) end
  call('ZADD', set.key, '-1', state)
  set.stored = state
end

-- Moves the origin to `time`, so that scores are counts again. This touches every bin.
local function rescale(set, time)
  local key, policy = set.key, set.policy
  rescales = rescales + 1
  if policy.drain then
    local drained = policy.drain * (time - set.origin)
    local bins = call('ZRANGE', key, FIRST_BIN, '-1', 'WITHSCORES')
    for i = 1, #bins, 2 do call('ZADD', key, max(0, bins[i + 1] - drained), bins[i]) end
  else
    local factor = exp(-policy.rate * (time - set.origin))
    if factor < 1e-305 then factor = 0 end
    call('ZUNIONSTORE', key, '1', key, 'WEIGHTS', factor)
    call('ZADD', key, '-2', policy.member, '-1', set.stored)
    set.z = set.z * factor
  end
  set.origin = time
end

-- Gives the set another policy. Counts are first brought to now under the old half-life.
local function retune(set, policy, now, fast_rate)
  local old = set.policy
  now = max(now, set.latest)
  if policy.rate ~= old.rate then
    set.exposure = exposure_at(set, now)
    rescale(set, now)
    set.spread = set.spread * exp(-old.rate * (now - set.latest))
    set.overlap = set.overlap * exp(-fast_rate * (now - set.latest))
    set.latest = now
  end
  call('ZREM', set.key, old.member)
  call('ZADD', set.key, '-2', policy.member)
  call('PERSIST', set.key)
  set.policy = policy
end

-- Lets the key live until nothing in it is left, or until expire_after.
local function set_lifetime(set, now)
  local policy, life = set.policy, nil
  if not policy.pinned and policy.drain and policy.drain > 0 then
    local largest = score_at(set, '-1') - score_of(set, 0, now)
    local mean = max(1, largest) / policy.drain
    life = max(1, math.floor(mean + policy.sigma * math.sqrt(mean)))
  elseif not policy.pinned and policy.prune and policy.rate > 0 then
    life = max(0, math.log(set.z / DEAD_BELOW) / policy.rate - (now - set.origin)) + 1
  end
  if policy.expire_after then
    life = min(life or CENTURY, set.written + policy.expire_after - now)
  end
  if life then
    call('PEXPIRE', set.key, string.format('%.0f', math.ceil(min(life, CENTURY) * 1000)))
  end
end

