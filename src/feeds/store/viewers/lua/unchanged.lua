-- Goes on only if the viewer still has the version ARGV[2], and otherwise returns the present one. That
-- is made of the stamps of their profiles in KEYS[2] and the last block of their log.
local FINGERPRINT_BYTES = 8
local catalogs = try('HMGET', KEYS[2], '')
if not catalogs then return 'foreign' end
catalogs = catalogs[1] or ''
local parts = call('ZRANGE', KEYS[1], BELOW_RESERVED, '0', 'BYSCORE', 'REV', 'LIMIT', '0', '1')
for at = 1, #catalogs, FINGERPRINT_BYTES do
  parts[#parts + 1] = call('HGET', KEYS[2], 's' .. catalogs:sub(at, at + FINGERPRINT_BYTES - 1)) or ''
end
local version = #parts > 0 and redis.sha1hex(table.concat(parts)) or ''
if version ~= ARGV[2] then return { version } end
