-- Returns 1 for each of KEYS that this server lets a script touch, and 0 for each that it does not.
local allowed = {}
for i, key in ipairs(KEYS) do allowed[i] = type(redis.pcall('EXISTS', key)) == 'number' and 1 or 0 end
return allowed
