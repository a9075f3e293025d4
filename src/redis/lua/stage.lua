-- Adds entries to a key that nothing reads until it is renamed. It expires if the upload dies.
-- KEYS[1]: the staging key. ARGV[2]: HSET or ZADD. ARGV[3..]: pairs for that command.
local FIRST_PAIR = 3
local ARGUMENTS_AT_ONCE = 1000
local LIFE_MS = '30000'
for first = FIRST_PAIR, #ARGV, ARGUMENTS_AT_ONCE do
  local last = math.min(first + ARGUMENTS_AT_ONCE - 1, #ARGV)
  call(ARGV[2], KEYS[1], unpack(ARGV, first, last))
end
call('PEXPIRE', KEYS[1], LIFE_MS)
return 'ok'
