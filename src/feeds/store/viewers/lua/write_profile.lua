-- Stores the viewer's profile in the catalog with the fingerprint ARGV[2], if it still has the
-- stamp ARGV[3]. If not, it returns the present stamp and profile. ARGV[4], ARGV[5]: the new stamp
-- and profile. ARGV[6]: the milliseconds for which to keep it.
local MOST_CATALOGS = 32
local key, catalog = KEYS[1], ARGV[2]
local stamp = try('HGET', key, 's' .. catalog)
if stamp == nil then return 'foreign' end
if (stamp or '') ~= ARGV[3] then return { stamp, call('HGET', key, 'p' .. catalog) } end

call('HSET', key, 's' .. catalog, ARGV[4], 'p' .. catalog, ARGV[5])
local dropped = make_latest(key, catalog, MOST_CATALOGS)
if dropped then call('HDEL', key, 's' .. dropped, 'p' .. dropped) end
-- Another catalog may have asked for a longer life. A key with one profile has three fields.
if call('HLEN', key) == 3 then
  call('PEXPIRE', key, ARGV[6])
else
  call('PEXPIRE', key, ARGV[6], 'GT')
end
return 'ok'
