-- Goes on only if a page was drawn from the viewer's present profile, and is not a repeat.
-- KEYS[2]: their profiles. ARGV[3]: the catalog's fingerprint. ARGV[4]: the stamp of the profile
-- that the caller knows. KEYS[3], for a request with an idempotency key: their latest such pages.
-- ARGV[5]: the id of that request.
local PAGE_LIFE_SECONDS, TIME_BYTES = 600, 8
local kept_page = KEYS[3] and call('HGET', KEYS[3], ARGV[5])
if kept_page and struct.unpack('<d', kept_page) > clock() - PAGE_LIFE_SECONDS then
  return { 'repeat', kept_page:sub(TIME_BYTES + 1) }
end
local profile_stamp = try('HGET', KEYS[2], 's' .. ARGV[3])
if profile_stamp == nil then return 'foreign' end
if (profile_stamp or '') ~= ARGV[4] then
  return { 'profile', profile_stamp, call('HGET', KEYS[2], 'p' .. ARGV[3]) }
end

