-- Fetches sets at one instant: a small one whole, and of a large one what was asked for.
-- KEYS and ARGV[2]: as luck.lua says. ARGV[3]: the most bins that count as small. ARGV[4]: how many
-- of the largest bins, or empty for the header alone. ARGV[5..]: named bins.
-- Returns for each key: a status, or the time, the header, and 'whole', 'header' or 'part' with bins.
-- A whole set's are followed by its luck, and a part's by the named bins' scores and its totals.
-- Bins come in pages, each one string of members and stored scores parted by 0xFF. Both Redis and the
-- service handle that several times faster than a list.
local PAGE, most_bins, top = 256, tonumber(ARGV[3]), tonumber(ARGV[4])
-- How far a total may be off, and the number of bins that are not forgotten.
local TOTAL_TOLERANCE, COUNT_TOLERANCE = 0.015, 0.1
local bytes_left = 2 ^ 20

-- Adds to `pages` the members at `count` ranks from `first`, counted from the top if 'REV' follows.
-- Returns `pages`, or nil if their names are too long for one call.
local function read_pages(pages, key, first, count, ...)
  for start = first, first + count - 1, PAGE do
    if bytes_left < 0 then return nil end
    local page = call('ZRANGE', key, start, min(start + PAGE, first + count) - 1, 'WITHSCORES', ...)
    pages[#pages + 1] = table.concat(page, '\255')
    bytes_left = bytes_left - #pages[#pages]
  end
  return pages
end

-- The bins as runs that are each in order of size: one, or two during a rewrite. A run has `length`
-- bins, and `below` returns how many of them score under a line. Its smallest is at the rank `start`,
-- and the next at `start + step`.
local function runs_of(set, bins)
  local pass = set.work and set.work.pass
  local negative = pass and call('ZCOUNT', set.key, '-inf', '(0') - FIRST_BIN or 0
  local function count(low, high) return call('ZCOUNT', set.key, low, high) end
  return {
    {
      start = FIRST_BIN + negative, step = 1, length = bins - negative,
      below = function(line) return count('0', '(' .. exact(pass == 1 and line / set.work.carry or line)) end,
    },
    negative > 0 and {
      start = FIRST_BIN + negative - 1, step = -1, length = negative,
      below = function(line) return min(negative, count('(' .. exact(-line), '(0')) end,
    } or nil,
  }
end

-- The sum of the scores at the indexes first..last of a run, to within what `allowed` returns for that
-- sum. The run is sorted, so a stretch's sum lies between what its two ends would give; the stretch
-- that leaves the most doubt is halved until the doubt is small.
local function estimate_sum(set, run, first, last, allowed)
  if first > last then return 0 end
  local function score(index) return score_at(set, run.start + run.step * index) end
  local indexes, scores = { first, last }, { score(first), score(last) }
  while true do
    local least, doubt, worst, worst_doubt = scores[#scores], 0, nil, 0
    for i = 1, #indexes - 1 do
      local length = indexes[i + 1] - indexes[i]
      local own_doubt = max(0, length - 1) * (scores[i + 1] - scores[i])
      least, doubt = least + length * scores[i], doubt + own_doubt
      if own_doubt > worst_doubt then worst, worst_doubt = i, own_doubt end
    end
    if not worst or doubt / 2 <= allowed(least) then return least + doubt / 2 end
    local middle = math.floor((indexes[worst] + indexes[worst + 1]) / 2)
    table.insert(indexes, worst + 1, middle)
    table.insert(scores, worst + 1, score(middle))
  end
end

-- The number of bins that are not dead and the sum of their scores, free of the scale, then the same
-- for those of them that count under 1. `unit` is the score of a count of 1.
local function totals(set, runs, bins, unit)
  local dead, small = 0, 0
  for _, run in ipairs(runs) do
    run.dead, run.small = set.policy.prune and run.below(DEAD_BELOW * unit) or 0, run.below(unit)
    dead, small = dead + run.dead, small + run.small - run.dead
  end
  local live, z, small_sum = bins - dead, set.z, 0
  if dead * DEAD_BELOW * unit > TOTAL_TOLERANCE * z then
    z = 0
    local function allowed(sum) return TOTAL_TOLERANCE * sum end
    for _, run in ipairs(runs) do z = z + estimate_sum(set, run, run.dead, run.length - 1, allowed) end
  end
  if small == live then return live, exact(z / set.scale), small, exact(z / set.scale) end
  -- The sum of the small bins goes into the total under the floor, and into the number of bins that
  -- are not forgotten.
  local function allowed(sum)
    return min(TOTAL_TOLERANCE * max(z, live * unit), COUNT_TOLERANCE * ((live - small) * unit + sum)) / #runs
  end
  for _, run in ipairs(runs) do small_sum = small_sum + estimate_sum(set, run, run.dead, run.small - 1, allowed) end
  return live, exact(z / set.scale), small, exact(small_sum / set.scale)
end

-- The `top` largest bins of each run, or nil if that is too much for one call.
local function largest(set, runs)
  if top * #runs > most_bins then return nil end
  local pages = read_pages({}, set.key, 0, min(top, runs[1].length), 'REV')
  if not pages or not runs[2] then return pages end
  return read_pages(pages, set.key, FIRST_BIN, min(top, runs[2].length))
end

local function fetch(index, now)
  local key = KEYS[index]
  local set, problem = load(key, now)
  if not set then return problem end
  local reply, bins = { exact(now), set.member, set.stored, 'header' }, bin_count(set)
  local whole = bins <= most_bins and read_pages({}, key, FIRST_BIN, bins)
  if whole then
    reply[4], reply[5], reply[6] = 'whole', whole, luck_of(index)
    if not reply[6] then return 'foreign' end
  elseif top and set.policy.law.keeps_total then
    bytes_left = max(bytes_left, 0)
    local runs = runs_of(set, bins)
    local pages = largest(set, runs)
    if not pages then return reply end
    reply[4], reply[5], reply[6] = 'part', pages, ARGV[5] and call('ZMSCORE', key, unpack(ARGV, 5)) or {}
    reply[7], reply[8], reply[9], reply[10] = totals(set, runs, bins, set.policy.law.score_of(set, 1, now))
  end
  return reply
end

local now, replies = clock(), {}
for index = 1, #KEYS, KEYS_PER_SET do replies[#replies + 1] = fetch(index, now) end
return replies
