-- Puts a staged distribution in the place of whatever has its name.
-- KEYS: the set, its baseline, its watch, its actors and its luck, then the staging keys of the first three.
-- ARGV[2..4]: how many members each staging key must hold; 0 for no baseline, or no watch.
-- Returns 1 if there was a watch, or is one now.
local now, WATCH, ACTORS, LUCK = clock(), KEYS[3], KEYS[4], KEYS[5]
for i = 1, 2 do
  local _, problem = load(KEYS[i], now)
  if is_not_ours(problem) then return problem end
  if call('ZCARD', KEYS[i + 5]) ~= tonumber(ARGV[i + 1]) then return 'incomplete' end
end
local old_head, refusal = load_head(WATCH)
if refusal then return refusal end
if call('HLEN', KEYS[8]) ~= tonumber(ARGV[4]) then return 'incomplete' end

call('UNLINK', KEYS[1], KEYS[2], WATCH, ACTORS, LUCK)
for i = 3, 1, -1 do
  if ARGV[i + 1] ~= '0' then
    call('RENAME', KEYS[i + 5], KEYS[i])
    call('PERSIST', KEYS[i])
    local set = i < 3 and load(KEYS[i], now)
    if set then
      set_lifetime(set, now, WATCH)
    elseif i == 3 then
      call('HSET', WATCH, 'h', new_head(1))
    else
      call('UNLINK', KEYS[i])
    end
  end
end
if call('EXISTS', KEYS[1]) == 0 then call('UNLINK', WATCH) end
return { (old_head or ARGV[4] ~= '0') and 1 or 0 }
