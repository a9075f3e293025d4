-- Returns up to ARGV[2] entries of the queue KEYS[1], the most pressing first.
return try('ZRANGE', KEYS[1], '0', ARGV[2] - 1) or {}
