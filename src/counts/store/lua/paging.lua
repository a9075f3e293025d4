-- Work that touches many bins, done a page at a time so that no call holds Redis for long.
--
-- An operation only notes in `set.work` what is to be done. `advance` then does as much as this
-- call's budget allows, and later calls from any instance do the rest. A write adds its new bins to the
-- budget, so that writers cannot make work faster than it is done. There are four jobs:
--   to_copy    filling a new baseline. The bins below this rank are still to be copied.
--   sweeping   removing dead bins.
--   evicting   dropping the smallest bins, down to nine tenths of max_bins.
--   pass       a rewrite of every score, to rescale them or to sum z afresh (`recount` asks for one).
--
-- A rewrite tells finished bins from the others by their sign, so it needs no second key. The first
-- pass turns each positive score into its new value, negated, and the second makes it positive again.
-- `carry` says how to convert, and `moved` is the sum of the bins that the current pass is done with.
local PAGE_BINS = 300
local budget, evicted, rescales = PAGE_BINS, 0, 0
-- Rounding a score of this size or more changes it by under a part in 10^12.
local LEAST_ROUNDED = 2 ^ 40
local floor = math.floor
-- shortcut.lua has this too.
local LONG_DEAD_SHARE = 1e-9

-- A score as it is to be stored. Redis refuses numbers that are nearly too small for a float.
local function tidy(set, score)
  if score >= LEAST_ROUNDED and set.policy.rate > 0 then return floor(score + 0.5) end
  return score < 1e-300 and 0 or score
end

local function work_of(set)
  set.work = set.work or {}
  return set.work
end

-- Whether scores must keep their meaning for now, because a job under way depends on it.
local function is_frozen(set)
  return set.being_filled or set.work and (set.work.pass or set.work.to_copy)
end

-- Returns a bin's score, or nil. During a rewrite it also counts the bin as moved, so the caller must
-- go on to `put` or remove it.
local function take(set, bin)
  local stored, work = call('ZSCORE', set.key, bin), set.work
  if not stored then return nil end
  local score = decoded(set, stored)
  if work and work.pass and (tonumber(stored) < 0) == (work.pass == 2) then work.moved = work.moved + score end
  return score
end

local function put(set, bin, score)
  call('ZADD', set.key, set.work and set.work.pass == 1 and 0 - score or score, bin)
end

-- During a rewrite the largest bin may be at either end.
local function largest_score(set)
  if bin_count(set) == 0 then return 0 end
  local last = score_at(set, '-1')
  return set.work and set.work.pass and max(last, score_at(set, FIRST_BIN)) or last
end

local function sum_scores(set, first, last)
  local page, sum = call('ZRANGE', set.key, first, last, 'WITHSCORES'), 0
  for i = 2, #page, 2 do sum = sum + page[i] end
  return sum
end

-- Takes removed scores out of the total. If they were most of it, what is left may be mostly
-- rounding error, so it is summed afresh. Until then it is kept from falling below any one bin.
local function deduct(set, removed)
  if not set.policy.law.keeps_total then return end
  local work, is_most = set.work, removed >= set.z / 2 and removed > 0
  if work and work.pass then
    is_most = is_most or work.pass == 2 and removed >= work.moved / 2
    work.moved = max(0, work.moved - removed)
  end
  set.z = set.z - removed
  if is_most then
    set.z = max(set.z, largest_score(set))
    work_of(set).recount = true
  end
end

-- Returns the sum of the scores that it removed.
local function drop_smallest(set, count)
  if count <= 0 then return 0 end
  local last = FIRST_BIN + count - 1
  local removed = sum_scores(set, FIRST_BIN, last)
  call('ZREMRANGEBYRANK', set.key, FIRST_BIN, last)
  deduct(set, removed)
  return removed
end

-- Converts the scores at some ranks, as far as they have the sign `from`, and stores them with the
-- sign `to`. Returns their number and their sum.
local function rewrite_page(set, first, last, from, to)
  local page, changes, sum = call('ZRANGE', set.key, first, last, 'WITHSCORES'), {}, 0
  for i = 1, #page, 2 do
    if page[i + 1] * from > 0 then
      local score = tidy(set, decoded(set, page[i + 1]))
      changes[#changes + 1] = to > 0 and score or 0 - score
      changes[#changes + 1] = page[i]
      sum = sum + score
    end
  end
  if changes[1] then call('ZADD', set.key, unpack(changes)) end
  budget = budget - #page / 2
  return #changes / 2, sum
end

local function finish_rewrite(set, sum)
  if set.policy.law.keeps_total then set.z = sum end
  set.work.pass = nil
end

-- Starts to convert every score by the law's `carried`. A set that fits the budget is done at once.
local function begin_rewrite(set, carry)
  local work = work_of(set)
  work.pass, work.carry, work.moved, work.recount = 1, carry, 0, false
  if bin_count(set) <= budget then
    finish_rewrite(set, select(2, rewrite_page(set, FIRST_BIN, '-1', 1, 1)))
  end
  save_header(set)
end

local function continue_rewrite(set)
  local work, size = set.work, budget
  local count, sum
  if work.pass == 1 then
    count, sum = rewrite_page(set, -size, '-1', 1, -1)
  else
    count, sum = rewrite_page(set, FIRST_BIN, FIRST_BIN + size - 1, -1, 1)
  end
  work.moved = work.moved + sum
  if count == size then return end
  if work.pass == 1 then work.pass, work.moved = 2, 0 else finish_rewrite(set, work.moved) end
end

-- Asks for an eviction if there are too many bins. One that takes over half of them, page after page,
-- may take most of the total and its precision with it, so that asks for a recount too.
local function check_size(set)
  local bins, policy = bin_count(set), set.policy
  if bins <= policy.max_bins then return end
  work_of(set).evicting = true
  if bins > 2 * policy.max_bins and policy.law.keeps_total then set.work.recount = true end
end

-- A bin that is about to change is copied first, so that the baseline gets it as it was.
local function copy_bin(set, baseline, bin)
  local stored = call('ZSCORE', set.key, bin)
  if stored then call('ZADD', baseline.key, 'NX', stored, bin) end
end

-- Copies downwards by rank. A write only moves a bin up, so none that waits can pass the cursor,
-- provided that the cursor is raised for each new bin.
local function continue_copy(set, baseline)
  local work = set.work
  local last = baseline and min(work.to_copy, bin_count(set)) or 0
  local first = max(0, last - budget)
  if last > first then
    local page = call('ZRANGE', set.key, FIRST_BIN + first, FIRST_BIN + last - 1, 'WITHSCORES')
    for i = 1, #page, 2 do page[i], page[i + 1] = page[i + 1], page[i] end
    call('ZADD', baseline.key, 'NX', unpack(page))
  end
  budget = budget - (last - first)
  work.to_copy = first > 0 and first or nil
  if baseline then baseline.being_filled = work.to_copy end
  if baseline and not work.to_copy then check_size(baseline) end
end

-- Eviction goes down to nine tenths: evicting one for one would never let a new bin grow.
local function continue_eviction(set)
  local max_bins = set.policy.max_bins
  local surplus = max(0, bin_count(set) - max(1, max_bins - math.ceil(max_bins / 10)))
  local count = min(surplus, budget)
  local removed = drop_smallest(set, count)
  if removed > 0 and set.policy.law.keeps_total then set.dropped = (set.dropped or 0) + removed end
  budget, evicted, set.work.evicting = budget - count, evicted + count, count < surplus
end

-- The score below which a bin is dead. Without prune it must also be a negligible part of the total,
-- which only newer events can make it, so a silent distribution keeps its bins.
local function dead_line(set)
  local line = set.policy.law.score_of(set, DEAD_BELOW, set.latest)
  return set.policy.prune and line or min(line, set.z * LONG_DEAD_SHARE)
end

local function dead_bins(set)
  return call('ZCOUNT', set.key, '0', '(' .. exact(dead_line(set)))
end

-- Asks for a sweep if any bin is dead. While another job is under way that cannot be told.
local function check_dead(set)
  local has_dead_dropped = set.dropped and set.dropped < dead_line(set)
  if is_frozen(set) or has_dead_dropped or dead_bins(set) > 0 then work_of(set).sweeping = true end
end

local function continue_sweep(set)
  local dead = dead_bins(set)
  local count = min(dead, budget)
  if set.dropped and set.dropped < dead_line(set) then set.dropped = nil end
  drop_smallest(set, count)
  budget, set.work.sweeping = budget - count, count < dead
  -- The dead may have made room, and then no live bin need go.
  if count > 0 and bin_count(set) <= set.policy.max_bins then set.work.evicting = false end
end

local function begin_recount(set)
  local bins = bin_count(set)
  if bins > budget then return begin_rewrite(set, 1) end
  set.z, set.work.recount, budget = sum_scores(set, FIRST_BIN, '-1'), false, budget - bins
end

-- Does unfinished work until none is left or the budget is spent. The caller saves the set.
local function advance(set, baseline)
  while set.work and budget > 0 and not set.being_filled do
    local work = set.work
    if work.to_copy then
      continue_copy(set, baseline)
    elseif work.pass then
      continue_rewrite(set)
    elseif work.sweeping then
      continue_sweep(set)
    elseif work.evicting then
      continue_eviction(set)
    elseif work.recount then
      begin_recount(set)
    else
      return
    end
  end
end

-- Loads a distribution and its baseline. If either is not ours, it returns only why.
local function load_both(key, baseline_key, now)
  local set, problem = load(key, now)
  local baseline, baseline_problem = load(baseline_key, now)
  if is_not_ours(problem) then return problem end
  if is_not_ours(baseline_problem) then return baseline_problem end
  if baseline then baseline.being_filled = set and set.work and set.work.to_copy end
  return nil, set, baseline, problem
end

-- Advances and saves a distribution and its baseline, either of which may be nil. Returns the reply
-- of a script that works on one name: the bins evicted, the sets rescaled, and 1 if work is left.
local function advance_both(set, baseline)
  if set then advance(set, baseline) save(set) end
  if baseline then advance(baseline) save(baseline) end
  return { evicted, rescales, (set and set.work or baseline and baseline.work) and 1 or 0 }
end

