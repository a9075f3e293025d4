-- What a catalog has learned. ../mod.rs describes the bytes. KEYS[1] is the hash of its state
-- and its lists. All but read_state.lua also have the two top lists, the index of the lists, the
-- policy, the blocks and the catalog itself.
local LEARNED, TOP_LISTS, INDEX = KEYS[1], { KEYS[2], KEYS[3] }, KEYS[4]
local POLICY, BLOCKS, CATALOG = KEYS[5], KEYS[6], KEYS[7]
local STATE, FORMAT = '\255', 1

local stored = try('HGET', LEARNED, STATE)
if stored == nil then return 'foreign' end
if stored and stored:byte() ~= FORMAT then return 'newer' end

