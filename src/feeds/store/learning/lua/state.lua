-- What a catalog has learned. ../mod.rs describes the bytes. KEYS[1] is the hash of its state,
-- its counts and its lists. All but read_state.lua also have its other keys, and the catalog itself.
local LEARNED, OLD_TOP_LISTS, INDEX, POLICY, BLOCKS = KEYS[1], { KEYS[2], KEYS[3] }, KEYS[4], KEYS[5], KEYS[6]
local RANKS, LAST_SHOWN, STATS, CREDITS, CATALOG = KEYS[7], KEYS[8], KEYS[9], KEYS[10], KEYS[11]
local STATE, FORMAT = '\255', 2
local RANKER, TOTALS = 'w', 'i\0\0\0\0\0\0\0\0'

local stored = try('HGET', LEARNED, STATE)
if stored == nil then return 'foreign' end
if stored and stored:byte() > FORMAT then return 'newer' end
