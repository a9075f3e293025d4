-- Deletes a distribution, or one of its bins, in its baseline too.
-- KEYS: the set, its baseline, its watch, its actors and its luck. ARGV[2], if given: the bin.
-- Returns what `advance_both` does, 1 if there was something to delete and 1 if there was a watch.
local bin = ARGV[2]
local refusal, set, baseline = load_both(KEYS[1], KEYS[2], clock())
if refusal then return refusal end
local watch_head, watch_refusal = load_head(KEYS[3])
if watch_refusal then return watch_refusal end
local was_watched = watch_head and 1 or 0
if not bin then
  local had_actors = call('UNLINK', KEYS[4]) > 0
  call('UNLINK', KEYS[1], KEYS[2], KEYS[3], KEYS[5])
  return { 0, 0, 0, (set or baseline or had_actors) and 1 or 0, was_watched }
end

local found = false
-- Returns the set, unless it went with its last bin.
local function remove_from(from)
  local score = from and take(from, bin)
  if not score then return from end
  found = true
  call('ZREM', from.key, bin)
  deduct(from, score)
  if from.policy.pinned or from.policy.step or from.being_filled or bin_count(from) > 0 then return from end
  call('UNLINK', from.key)
end

if baseline and baseline.being_filled then
  copy_bin(set, baseline, bin)
  -- This script runs even when Redis is full, so it must not go on with the copy.
  budget = 0
end
set, baseline = remove_from(set), remove_from(baseline)
if not found then return { 0, 0, 0, 0, was_watched } end
call('UNLINK', KEYS[5])
local reply = advance_both(set, baseline)
reply[4], reply[5] = 1, was_watched
return reply
