-- Fetches the largest bins of a set, and picks others at random, for model/sampling.rs to draw from.
-- KEYS[1]: the set. ARGV[2]: how many of the largest, at least 1. ARGV[3]: a float from 0 to 1 for each pick.
-- Returns the time, the header, the largest bins and the picks as pages like those of fetch.lua, each
-- pick's bound as a float, and the sum of all the bounds. It returns nothing if the set must be read whole.
local now, key, top, chances = clock(), KEYS[1], tonumber(ARGV[2]), ARGV[3]
local set, problem = load(key, now)
if not set then return problem end
if set.work or not set.policy.law.keeps_total then return {} end
local bins, unit = bin_count(set), set.policy.law.score_of(set, 1, now)

local function from_top(first, last) return call('ZRANGE', key, first, last, 'REV', 'WITHSCORES') end

-- The other bins, in bands that double in length. No bin is larger than the first of its band, so the
-- whole number above that one's count bounds them all, however they are rounded.
local bands, total, first = {}, 0, top
while first < bins do
  local length = min(first, bins - first)
  local bound = math.floor(from_top(first, first)[2] / unit * (1 + 1e-9)) + 1
  bands[#bands + 1] = { first = first, length = length, bound = bound, before = total }
  first, total = first + length, total + length * bound
end

local picks, bounds = {}, {}
for i = 1, bands[1] and #chances / 8 or 0 do
  local point, index = unpack_from('<d', chances, 8 * i - 7) * total, #bands
  while bands[index].before > point do index = index - 1 end
  local band_of_pick = bands[index]
  local bound = band_of_pick.bound
  local rank = band_of_pick.first + min(math.floor((point - band_of_pick.before) / bound), band_of_pick.length - 1)
  picks[i], bounds[i] = table.concat(from_top(rank, rank), '\255'), struct.pack('<d', bound)
end

local largest = bins > 0 and from_top(0, min(top, bins) - 1) or {}
return {
  exact(now), set.member, set.stored, table.concat(largest, '\255'), table.concat(picks, '\255'),
  table.concat(bounds), exact(total),
}
