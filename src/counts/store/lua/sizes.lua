-- Returns the number of members in each of KEYS, or 0 if it is not a sorted set.
local sizes = {}
for i, key in ipairs(KEYS) do sizes[i] = try('ZCARD', key) or 0 end
return sizes
