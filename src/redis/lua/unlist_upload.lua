-- Takes the staging key ARGV[2] off the list of large uploads, KEYS[1].
try('ZREM', KEYS[1], ARGV[2])
return 'ok'
