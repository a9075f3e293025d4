-- Commands on the keys of the index, which are all in KEYS in the order of index.rs.
local RECORDS, INCIDENTS, SILENCES = KEYS[1], KEYS[8], KEYS[13]
-- No incident has this id.
local VERSION = '!'
local version = call('HGET', INCIDENTS, VERSION) or ''

-- Runs those that begin at ARGV[at]. Each is its name, the number of its key, how many arguments it
-- has, and those. Returns `first`, and then their replies.
local function run_commands(at, run, first)
  local replies = { first }
  while at <= #ARGV do
    local last = at + 2 + ARGV[at + 2]
    replies[#replies + 1] = run(ARGV[at], KEYS[tonumber(ARGV[at + 1])], unpack(ARGV, at + 3, last))
    at = last + 1
  end
  return replies
end

