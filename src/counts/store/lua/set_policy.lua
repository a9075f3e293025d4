-- Sets a distribution's policy, creating it if need be.
-- KEYS: the set, its baseline, its watch, its actors and its luck.
-- ARGV[2]: the policy that the new one was worked out from, or empty if there was none. ARGV[3]: the new one.
-- Returns what `advance_both` does and 1 if there was a watch, or a status.
-- After 'wait', unfinished work must be done first.
local now = clock()
local refusal, set, baseline, problem = load_both(now)
if refusal then return refusal end
if (set and set.policy.member or '') ~= ARGV[2] then return 'changed' end
local policy = parse_header(ARGV[3]).policy
local old = set and set.policy or policy
if must_wait(set, now) or must_wait(baseline, now) then return 'wait' end
local watch_head
if old.step or policy.step then watch_head, refusal = load_head(KEYS[3]) end
if refusal then return refusal end

-- Starting as a copy, the baseline shows no rise or fall until the two drift apart.
if set and policy.baseline and not old.baseline then
  if not set.work and score_of(set, 1, now) > START_RESCALE then
    move_latest(set, now, old.rate)
    rescale(set, set.latest, old.rate)
    save(set)
  end
  if set.work then return 'wait' end
  call('UNLINK', KEYS[2])
  baseline = { key = KEYS[2], policy = old, scale = set.scale, overlap = set.spread }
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
  set_lifetime(one_set, now, KEYS[3])
end

if watch_head then call(set and policy.step == old.step and 'PERSIST' or 'UNLINK', KEYS[3]) end
if not set or policy.member ~= old.member then call('UNLINK', KEYS[5]) end
if old.once_per and not policy.once_per then call('UNLINK', KEYS[4]) end
set = set or create(KEYS[1], policy, now, problem)
if not policy.baseline then
  call('UNLINK', KEYS[2])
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
