-- Takes the name ARGV[2] out of the directory.
return try('ZREM', KEYS[1], ARGV[2]) and 'ok' or 'foreign'
