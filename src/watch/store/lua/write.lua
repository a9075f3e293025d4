-- Runs the commands in ARGV[3..] and renews the version of the index, unless that is no longer
-- ARGV[2]. Then it returns 'changed'. The command NOTE gives each of its members a new number.
if ARGV[2] ~= version then return 'changed' end
-- Numbers follow Redis's own clock, so that they go on rising after a failover has lost the latest.
local time = call('TIME')
local number = math.max((tonumber(version) or 0) + 1, time[1] * 1e6 + time[2])
local replies = run_commands(3, function(name, key, ...)
  if name ~= 'NOTE' then return call(name, key, ...) end
  for _, member in ipairs({ ... }) do
    number = number + 1
    call('ZADD', key, exact(number), member)
  end
  return 0
end, '')
call('HSET', INCIDENTS, VERSION, exact(number))
if call('HLEN', INCIDENTS) == 1 and call('EXISTS', RECORDS, SILENCES) == 0 then call('UNLINK', INCIDENTS) end
return replies
