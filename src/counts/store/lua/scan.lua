-- One page of a large set, with the header that its scores go with, and the size of the set.
-- KEYS[1]: the set. ARGV[2]: the cursor. ARGV[3]: the size of a page.
local now = clock()
local set, problem = load(KEYS[1], now)
if not set then return problem end
local page = call('ZSCAN', KEYS[1], ARGV[2], 'COUNT', ARGV[3])
return { exact(now), set.member, set.stored, page[1], page[2], call('ZCARD', KEYS[1]) }
