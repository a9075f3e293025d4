-- Stores the ranker ARGV[4] in the generation ARGV[5], if the stored one still begins with ARGV[3].
-- If not, it returns that one.
local HEADER_BYTES = 9
if not stored or state.generation ~= ARGV[5] then return 'missing' end
local ranker = call('HGET', LEARNED, RANKER)
if ranker and ranker:sub(1, HEADER_BYTES) ~= ARGV[3] then return { ranker } end
call('HSET', LEARNED, RANKER, ARGV[4])
save_state()
return 'ok'
