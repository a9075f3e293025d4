-- What the scripts that change the state share. ARGV[2] is the state to start from if there is
-- none. Its generation is random, so it also serves as a new stamp for the policy and the blocks.
local STATE_LAYOUT = '<BBc8c8ddddddddd'
local GENERATION_FIRST_BYTE, GENERATION_LAST_BYTE = 3, 10
local HAS_FEEDBACK, HAS_CLICKS = 1, 2

-- Another instance may not yet know that the catalog was deleted, and must leave nothing behind.
if call('EXISTS', CATALOG) == 0 then return 'missing' end

local state = { log_totals = {}, exponents = {}, rates = {} }
local function load_state(bytes)
  state.format, state.flags, state.generation, state.rules_stamp, state.revision, state.latest,
    state.log_totals[1], state.log_totals[2], state.since, state.exponents[1], state.exponents[2],
    state.rates[1], state.rates[2] = struct.unpack(STATE_LAYOUT, bytes)
end
load_state(stored or ARGV[2])
local fresh_stamp = ARGV[2]:sub(GENERATION_FIRST_BYTE, GENERATION_LAST_BYTE)

-- A revision is the time in microseconds, or higher, so that it goes on rising after a failover.
local now = clock()
state.revision = math.max(state.revision + 1, math.floor(now * 1e6))
local revision = string.format('%.0f', state.revision)

local function save_state()
  call('HSET', LEARNED, STATE, struct.pack(STATE_LAYOUT, FORMAT, state.flags, state.generation,
    state.rules_stamp, state.revision, state.latest, state.log_totals[1], state.log_totals[2],
    state.since, state.exponents[1], state.exponents[2], state.rates[1], state.rates[2]))
end

local function exponent_at(which, time)
  return state.exponents[which] + state.rates[which] * (time - state.since)
end

