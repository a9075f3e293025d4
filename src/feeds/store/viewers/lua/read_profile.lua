-- Returns the stamp and the bytes of the viewer's profile in the catalog with the fingerprint
-- ARGV[2]. Without that it returns the fingerprints of all the catalogs that they have one in.
if not ARGV[2] then return try('HMGET', KEYS[1], '') or 'foreign' end
return try('HMGET', KEYS[1], 's' .. ARGV[2], 'p' .. ARGV[2]) or 'foreign'
