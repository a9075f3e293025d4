-- Stores the routes of alerts, ARGV[2], in KEYS[1]. They go a day after the last instance that had them.
local LIFE_MS = '86400000'
call('HSET', KEYS[1], 'routes', ARGV[2])
call('PEXPIRE', KEYS[1], LIFE_MS)
return 'ok'
