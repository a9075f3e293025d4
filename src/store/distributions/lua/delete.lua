-- Deletes a distribution, or one of its bins, together with the baseline's copy.
-- KEYS: the set, its baseline, its watch and its actors. ARGV[2], if given: the bin.
-- Gives what `advance_both` does and 1 if a watch went, or a status if there was nothing to delete.
local bin = ARGV[2]
local refusal, set, baseline = load_both(clock())
if refusal then return refusal end
local watch_head, watch_refusal = load_head(KEYS[3])
if watch_refusal then return watch_refusal end
if not bin then
  local had_actors = call('UNLINK', KEYS[4]) > 0
  call('UNLINK', KEYS[1], KEYS[2], KEYS[3])
  return (set or baseline or had_actors) and { 0, 0, 0, watch_head and 1 or 0 } or 'missing'
end

local found = false
-- Gives the copy, unless it went with its last bin.
local function remove_from(copy)
  local score = copy and take(copy, bin)
  if not score then return copy end
  found = true
  call('ZREM', copy.key, bin)
  deduct(copy, score)
  if copy.policy.pinned or copy.policy.step or copy.being_filled or bin_count(copy) > 0 then return copy end
  call('UNLINK', copy.key)
end

if baseline and baseline.being_filled then
  copy_bin(set, baseline, bin)
  -- This script runs even when Redis is full, so it must not go on with the copy.
  budget = 0
end
set, baseline = remove_from(set), remove_from(baseline)
if not found then return 'missing' end
local reply = advance_both(set, baseline)
reply[4] = 0
return reply
