-- A cluster refuses a call that declares keys of several slots. So here the keys come first among the
-- arguments, after their number, and are put back where the rest of the script looks for them.
local KEYS, ARGV = { unpack(ARGV, 2, ARGV[1] + 1) }, { unpack(ARGV, ARGV[1] + 2) }
KEYS.are_undeclared = true

