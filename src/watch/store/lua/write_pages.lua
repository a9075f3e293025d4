-- Writes pages of history ahead of the save that will point to them. KEYS[1]: the watch.
-- ARGV[2]: its token. ARGV[3]: its next token. ARGV[4..]: for each page its field, how many bytes to
-- keep, and what follows.
local head = load_head(KEYS[1])
if not head or head:sub(2, 7) ~= ARGV[2] then return 'changed' end
-- Without a new token, another worker could write over these pages before the caller saves.
call('HSET', KEYS[1], 'h', head:sub(1, 1) .. ARGV[3] .. head:sub(8))
for i = 4, #ARGV, 3 do
  local kept = ARGV[i + 1] ~= '0' and call('HGET', KEYS[1], ARGV[i]) or ''
  call('HSET', KEYS[1], ARGV[i], kept:sub(1, tonumber(ARGV[i + 1])) .. ARGV[i + 2])
end
return 'ok'
