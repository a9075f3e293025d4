-- Adds entries to a key that nothing reads until it is renamed. It expires if the upload dies.
-- KEYS[1]: the staging key. ARGV[2]: HSET or ZADD. ARGV[3..]: pairs for that command.
local PAIRS_AT_ONCE, LIFE_MS = 500, '30000'
for first = 3, #ARGV, 2 * PAIRS_AT_ONCE do
  call(ARGV[2], KEYS[1], unpack(ARGV, first, math.min(first + 2 * PAIRS_AT_ONCE - 1, #ARGV)))
end
call('PEXPIRE', KEYS[1], LIFE_MS)
return 'ok'
