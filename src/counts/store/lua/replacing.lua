-- Puts a distribution in the place of whatever has its name. From `first`, KEYS has the set, its baseline,
-- its watch, its actors and its luck. `fill(1)` stores the set, `fill(2)` the baseline and `fill(3)` the
-- watch, and each returns false if there is none. Returns a status, or 1 if there was a watch or is one now.
local function replace(first, now, fill)
  local watch_key = KEYS[first + 2]
  for i = 0, 1 do
    local _, problem = load(KEYS[first + i], now)
    if is_not_ours(problem) then return problem end
  end
  local old_head, refusal = load_head(watch_key)
  if refusal then return refusal end

  call('UNLINK', unpack(KEYS, first, first + 4))
  local has_watch = fill(3)
  if has_watch then call('HSET', watch_key, 'h', new_head(1)) end
  for i = 2, 1, -1 do
    local key = KEYS[first + i - 1]
    if fill(i) then
      local set = load(key, now)
      if set then set_lifetime(set, now, watch_key) else call('UNLINK', key) end
    end
  end
  if has_watch and call('EXISTS', KEYS[first]) == 0 then call('UNLINK', watch_key) end
  return { (old_head or has_watch) and 1 or 0 }
end

