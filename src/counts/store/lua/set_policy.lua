-- Sets the policies of distributions, creating them if need be.
-- KEYS: for each, its set, its baseline, its watch, its actors and its luck.
-- ARGV[2..]: for each, the policy that the new one was worked out from, or empty if there was none, and the new one.
-- Returns a reply for each of as many as it did before a page of work was used up.
local now = clock()

-- Returns what `advance_both` does and 1 if there was a watch, or a status.
-- After 'wait', unfinished work must be done first.
local function set_policy(expected, wanted, key, baseline_key, watch_key, actors_key, luck_key)
  local refusal, set, baseline, problem = load_both(key, baseline_key, now)
  if refusal then return refusal end
  if (set and set.policy.member or '') ~= expected then return 'changed' end
  local policy = parse_header(wanted).policy
  local old = set and set.policy or policy
  if must_wait(set, now) or must_wait(baseline, now) then return 'wait' end
  local watch_head
  if old.step or policy.step then watch_head, refusal = load_head(watch_key) end
  if refusal then return refusal end

  -- Starting as a copy, the baseline shows no rise or fall until the two drift apart.
  if set and policy.baseline and not old.baseline then
    if not set.work and score_of(set, 1, now) > START_RESCALE then
      move_latest(set, now, old.rate)
      rescale(set, set.latest, old.rate)
      save(set)
    end
    if set.work then return 'wait' end
    call('UNLINK', baseline_key)
    baseline = { key = baseline_key, policy = old, scale = set.scale, overlap = set.spread }
    for _, field in ipairs({ 'z', 'origin', 'latest', 'exposure', 'written', 'spread', 'dropped' }) do
      baseline[field] = set[field]
    end
    baseline.stored = packed_state(baseline)
    save_header(baseline)
    work_of(set).to_copy = bin_count(set)
    continue_copy(set, baseline)
  end

  local function apply(one_set, new_policy)
    retune(one_set, new_policy, now, old.rate)
    check_size(one_set)
    one_set.written = now
    set_lifetime(one_set, now, watch_key)
  end

  if watch_head then call(set and policy.step == old.step and 'PERSIST' or 'UNLINK', watch_key) end
  if not set or policy.member ~= old.member then call('UNLINK', luck_key) end
  if old.once_per and not policy.once_per then call('UNLINK', actors_key) end
  set = set or create(key, policy, now, problem)
  if not policy.baseline then
    call('UNLINK', baseline_key)
    baseline = nil
  end
  apply(set, policy)
  if not policy.pinned and not policy.step and bin_count(set) == 0 then
    call('UNLINK', set.key)
    set = nil
  end
  if baseline then apply(baseline, parse_header(policy.baseline).policy) end
  local reply = advance_both(set, baseline)
  reply[4] = watch_head and 1 or 0
  return reply
end

local replies, spent = {}, 0
for i = 1, #KEYS / 5 do
  -- Each has a whole budget, so that a small set is rescaled at once wherever it comes in the call.
  budget, evicted, rescales = PAGE_BINS, 0, 0
  replies[i] = set_policy(ARGV[2 * i], ARGV[2 * i + 1], unpack(KEYS, 5 * i - 4, 5 * i))
  spent = spent + PAGE_BINS - budget
  if spent >= PAGE_BINS then break end
end
return replies
