-- Keeps the page ARGV[2] for a request that has an idempotency key and is not recorded for a viewer.
-- If one is kept already, it returns that.
local kept = try('HGET', KEYS[1], 'page')
if kept == nil then return 'foreign' end
if kept then return { kept } end
call('HSET', KEYS[1], 'page', ARGV[2])
call('PEXPIRE', KEYS[1], '600000')
return 'missing'
