-- Returns 1 for each of KEYS that exists, and 0 for each that does not.
local found = {}
for i, key in ipairs(KEYS) do found[i] = call('EXISTS', key) end
return found
