-- A page of the records that lasted until ARGV[2] or later, and score ARGV[3] or more.
-- ARGV[4]: how many the caller wants in all. ARGV[5]: what their names begin with.
-- ARGV[6], ARGV[7]: the order and the rank from the page before, or empty and 0.
-- Returns the order, the next rank or 0 after the last, then what `with_records` adds.
local PAGE = 200
local since, least, wanted, prefix = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5]
local order, rank, page = ARGV[6], tonumber(ARGV[7])

-- The first page chooses the shortest walk: all with the prefix, all that are recent, or down the
-- scores until enough of them were recent.
if order == '' and prefix ~= '' then
  page = starting_with(prefix, PAGE)
  if #page < PAGE then order = 'name' end
end
if order == '' then
  local recent = call('ZCOUNT', BY_TIME, ARGV[2], '+inf')
  order = recent * recent <= wanted * call('ZCARD', BY_TIME) and 'time' or 'score'
end
local next_rank = 0
if order ~= 'name' then
  local key, bound = order == 'time' and BY_TIME or BY_SCORE, order == 'time' and ARGV[2] or ARGV[3]
  local count = call('ZCOUNT', key, bound, '+inf')
  -- By score the first page is often enough, so pages start at what is wanted and then double.
  local size = order == 'score' and math.min(PAGE, math.max(wanted, rank)) or PAGE
  page = rank < count and call('ZRANGE', key, rank, math.min(rank + size, count) - 1, 'REV') or {}
  if rank + size < count then next_rank = rank + size end
end

local members = {}
if page[1] then
  local times, scores = call('ZMSCORE', BY_TIME, unpack(page)), call('ZMSCORE', BY_SCORE, unpack(page))
  for i, member in ipairs(page) do
    local is_wanted = (tonumber(times[i]) or 0) >= since and (tonumber(scores[i]) or 0) >= least
    if is_wanted and member:sub(1, #prefix) == prefix then members[#members + 1] = member end
  end
end
return with_records({ order, next_rank }, members)
