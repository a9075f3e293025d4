-- What the scripts that fetch have in common. If ARGV[2] names the field of a draw's luck, each set
-- in KEYS is followed by the key of its luck.
local luck_field = ARGV[2] ~= '' and ARGV[2]
local KEYS_PER_SET = luck_field and 2 or 1

-- The luck of the set at an index of KEYS: empty if it has none, and nil if the key is not ours.
local function luck_of(index)
  local luck = luck_field and try('HGET', KEYS[index + 1], luck_field)
  if luck_field and luck == nil then return nil end
  return luck or ''
end

