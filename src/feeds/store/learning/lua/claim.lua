-- Ties the idempotency key whose record is KEYS[1] to the events with the digest ARGV[2]. Returns how
-- many of their rounds have been counted.
local record = try('HMGET', KEYS[1], 'digest', 'rounds')
if not record then return 'foreign' end
if record[1] and record[1] ~= ARGV[2] then return 'conflict' end
-- Written for a repeat too, so that a WAIT on this connection covers the first attempt.
call('HSET', KEYS[1], 'digest', ARGV[2])
call('PEXPIRE', KEYS[1], '600000')
return { tonumber(record[2] or '0') }
