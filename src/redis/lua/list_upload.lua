-- Notes in the list of large uploads, KEYS[1], that the one to the staging key ARGV[2] is alive.
-- The time is always Redis's own, since it has to keep pace with the staging key's time to live.
local LIFE_MS = '30000'
if try('ZADD', KEYS[1], call('TIME')[1], ARGV[2]) then call('PEXPIRE', KEYS[1], LIFE_MS) end
return 'ok'
