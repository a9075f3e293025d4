-- Adds events to any number of distributions: all that shortcut.lua has left.
-- ARGV[2..]: one packed part each (see write/packing.rs). KEYS: for each part its set, its baseline and,
-- if it has an idempotency key, the record of that; then any that journal.lua takes.
-- Returns the bins evicted, the sets rescaled, the watch's notes or 0, then the number and status of
-- each part that was not counted, or that was and left work unfinished.
local CHECK_ONLY, KEYED, HAS_UNTIMED, HAS_DECREMENT, KEEPS_DEAD = 1, 2, 4, 8, 16
local now, reused_set, reused_baseline = call_time, {}, {}

local function copy_bins_of(part, set, baseline)
  local at = part.bins_at
  while at <= #part.packed do
    local bin, _, timed
    bin, _, timed, at = unpack_from('<I2c0dI4', part.packed, at)
    copy_bin(set, baseline, bin)
    at = at + 16 * timed
  end
end

local function add(set, part, fast_rate)
  local policy = set.policy
  local new_bins, may_have_dead = policy.law.add(set, part, now, fast_rate)
  if may_have_dead and not part.keeps_dead or policy.prune and new_bins > 0 then check_dead(set) end
  if new_bins > 0 then check_size(set) end
  local work = set.work
  if work then
    budget = budget + (set.being_filled and 0 or new_bins)
    if work.to_copy then work.to_copy = work.to_copy + new_bins else advance(set) end
  end
  set.written = now
  save(set)
  if policy.prune or policy.expire_after or policy.rate == 0 then set_lifetime(set, now, part.watch_key) end
  -- A decrement can take the last bin away, and a count of 0 leaves a new set without any.
  local can_go = new_bins == 0 and set.z == 0 and not (policy.pinned or policy.step or set.being_filled)
  if can_go and bin_count(set) == 0 then call('UNLINK', set.key) end
end

-- Checks a part against the record of its idempotency key, and unless it is only a check, adds it
-- to the record. Returns a status if the part is not to be counted. The record is a hash of the
-- `digest` of the events, and a field for each part that was counted, named by its index.
local function record_part(part, key)
  local record = try('HMGET', key, 'digest', part.index)
  if not record then return 'foreign' end
  if record[1] and record[1] ~= part.digest then return 'conflict' end
  if part.check_only then return nil end
  -- Written for a repeat too, so that a WAIT on this connection covers the first attempt.
  call('HSET', key, 'digest', part.digest, part.index, '1')
  call('PEXPIRE', key, RECORD_LIFE_MS)
  return record[2] and 'repeat'
end

-- Returns the head of the part's watch, false if it has none yet, or nil and why it cannot be counted.
-- After 'watched' the caller sends it again with the watch's keys.
local function open_watch(part, set)
  if not part.watch_key then return nil, not part.check_only and 'watched' end
  local head, problem = watch.load_head(part.watch_key)
  if set and head and watch.is_full(head) and not part.check_only then return nil, 'wait' end
  return head, problem
end

-- Returns nothing if the part was counted, 'unfinished' if it was and work is left, and otherwise why
-- not. A script cannot roll back, so everything that can refuse a part comes before its first write.
local function count_part(part, key, baseline_key, record_key)
  -- No such key exists, so a cluster refuses it unless the whole slot is here.
  if KEYS.are_undeclared and redis.pcall('EXISTS', key .. ':') ~= 0 then return 'elsewhere' end
  local set, problem = load(key, now, reused_set)
  if problem and is_not_ours(problem) then return problem end
  local policy = set and set.policy or parse_header(part.new_policy).policy
  local refusal = policy.law.refusal(part)
  if refusal then return refusal end
  local baseline, baseline_problem
  if policy.baseline then
    baseline, baseline_problem = load(baseline_key, now, reused_baseline)
    if is_not_ours(baseline_problem) then return baseline_problem end
    local work = set and set.work
    if baseline then baseline.being_filled = work and work.to_copy elseif work then work.to_copy = nil end
  end
  if (baseline or set and set.work) and (must_wait(set, now) or must_wait(baseline, now)) then
    return not part.check_only and 'wait'
  end
  local watch_head
  if policy.step then watch_head, refusal = open_watch(part, set) end
  if part.actors_key and policy.once_per and not try('ZCARD', part.actors_key) then refusal = 'foreign' end
  refusal = refusal or record_key and record_part(part, record_key)
  if refusal == 'repeat' and watch_head then watch.remind(part.argument, watch_head) end
  if refusal or part.check_only then return refusal end

  local has_events = not part.actors_key or watch.drop_repeats(part, policy.once_per, now)
  if policy.step and (has_events or set and watch_head) then
    -- A watch that outlived its distribution must not pass to a new one of that name.
    if not set and watch_head then call('UNLINK', part.watch_key) end
    watch.append_part(part, set and watch_head or watch.new_head(0), policy.step, now)
  end
  if not has_events then return nil end

  if not set then
    set = create(key, policy, now, problem)
    -- A pruned distribution can die and start again while its baseline lives on.
    if baseline then set.exposure = min(exposure_at(baseline, now), 1 / policy.rate) end
  end
  if baseline and baseline.being_filled then copy_bins_of(part, set, baseline) end
  add(set, part)
  if policy.baseline then
    local slow = parse_header(policy.baseline).policy
    baseline = baseline or create(baseline_key, slow, now, baseline_problem)
    if baseline.policy.member ~= slow.member then retune(baseline, slow, now, policy.rate) end
    add(baseline, part, policy.rate)
    -- This comes after the baseline has had the part, or a new bin would be copied and then added again.
    if baseline.being_filled then advance_both(set, baseline) end
  end
  return (set.work or baseline and baseline.work) and 'unfinished'
end

local outcome, part, known_flags = { 0, 0, watch and watch.notes or 0 }, {}, nil
local function report(argument, status)
  if not status then return end
  outcome[#outcome + 1] = argument - 2
  outcome[#outcome + 1] = status
end

for _, counted in ipairs(to_trim) do
  local set = load(counted.key, now)
  budget = budget + counted.new_bins
  if counted.has_dead then check_dead(set) end
  check_size(set)
  advance(set)
  save(set)
  report(counted.argument, set.work and 'unfinished')
end
for _, left in ipairs(left_over) do
  local argument, first_key = left.argument, left.first_key
  local packed, flags = ARGV[argument]
  flags, part.new_policy, part.newest, part.bins_at = unpack_from('<BBc0d', packed)
  part.packed = packed
  if watch then
    part.argument, part.watch_key, part.queue_key, part.actors_key = argument, left.watch, left.queue, left.actors
    -- Dropping an actor's repeats changes what the flags said of the part before.
    known_flags = nil
  end
  -- The parts of a call mostly have the same flags.
  if flags ~= known_flags then
    part.check_only, part.keyed = band(flags, CHECK_ONLY) ~= 0, band(flags, KEYED) ~= 0
    part.untimed, part.decrements = band(flags, HAS_UNTIMED) ~= 0, band(flags, HAS_DECREMENT) ~= 0
    part.keeps_dead, known_flags = band(flags, KEEPS_DEAD) ~= 0, flags
  end
  if part.keyed then part.digest, part.index, part.bins_at = unpack_from('<c16I4', packed, part.bins_at) end
  report(argument, count_part(part, KEYS[first_key], KEYS[first_key + 1], part.keyed and KEYS[first_key + 2]))
end
outcome[1], outcome[2] = evicted, rescales
return outcome
