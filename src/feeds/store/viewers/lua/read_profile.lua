-- Returns the stamp and the bytes of the viewer's profile in the catalog with the fingerprint
-- ARGV[2]. Without that it returns the fingerprints of all the catalogs that they have one in.
-- If KEYS[2] is their log, the last few blocks of that follow, latest first.
if not ARGV[2] then return try('HMGET', KEYS[1], '') or 'foreign' end
local reply = try('HMGET', KEYS[1], 's' .. ARGV[2], 'p' .. ARGV[2])
if not reply then return 'foreign' end
-- The scores are those of head.lua.
local BLOCKS, BELOW_RESERVED, FIRST_SCORE = '8', '(1125899906842624', '1099511627776'
reply[3] = KEYS[2] and try('ZRANGE', KEYS[2], BELOW_RESERVED, FIRST_SCORE, 'BYSCORE', 'REV', 'LIMIT', '0', BLOCKS) or {}
return reply
