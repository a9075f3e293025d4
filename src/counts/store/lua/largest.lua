-- Fetches the largest bins of a set and some named ones, with its exact totals.
-- KEYS[1]: the set. ARGV[2]: how many of the largest. ARGV[3..]: the named bins.
-- Returns the time, the header, the number of bins that are not dead and the sum of their scores, a page
-- like those of fetch.lua, and the named bins' scores. It returns nothing if the set must be read whole.
local MOST_DEAD = 500
local now, key = clock(), KEYS[1]
local set, problem = load(key, now)
if not set then return problem end
if set.work or not set.policy.law.keeps_total then return {} end

local function count_below(score) return call('ZCOUNT', key, '0', '(' .. score) end
local function page(first, count)
  return count > 0 and call('ZRANGE', key, FIRST_BIN + first, FIRST_BIN + first + count - 1, 'WITHSCORES') or {}
end

local dead = set.policy.prune and count_below(exact(set.policy.law.score_of(set, DEAD_BELOW, now))) or 0
if dead > MOST_DEAD then return {} end
local bins, sum, dead_page = bin_count(set), set.z, page(0, dead)
for i = 2, #dead_page, 2 do sum = sum - dead_page[i] end

local top = min(tonumber(ARGV[2]), bins - dead)
local largest = page(bins - top, top)
-- Of the bins that tie for last place, a whole read keeps those whose names come first.
local ties = 0
while top > 0 and largest[2 * ties + 2] == largest[2] do ties = ties + 1 end
for i, text in ipairs(page(top > 0 and count_below(largest[2]) or 0, ties)) do largest[i] = text end

return {
  exact(now), set.member, set.stored, bins - dead, exact(max(sum, 0) / set.scale), table.concat(largest, '\255'),
  ARGV[3] and call('ZMSCORE', key, unpack(ARGV, 3)) or {},
}
