-- Puts a staged distribution in place.
-- KEYS: those that `replace` takes, then the staging keys of the first three.
-- ARGV[2..4]: how many members each staging key must hold; 0 for no baseline, or no watch.
for i = 1, 3 do
  if call(i < 3 and 'ZCARD' or 'HLEN', KEYS[i + 5]) ~= tonumber(ARGV[i + 1]) then return 'incomplete' end
end
return replace(1, clock(), function(i)
  if ARGV[i + 1] == '0' then return false end
  call('RENAME', KEYS[i + 5], KEYS[i])
  call('PERSIST', KEYS[i])
  return true
end)
