-- Up to ARGV[4] names of the directory from ARGV[2] to ARGV[3], if it has been filled.
local is_filled = try('ZSCORE', KEYS[1], '\255')
if is_filled == nil then return 'foreign' end
if not is_filled then return 'missing' end
return call('ZRANGE', KEYS[1], ARGV[2], ARGV[3], 'BYLEX', 'LIMIT', '0', ARGV[4])
