-- Stores a part of an export, which ARGV[3] names.
local part = ARGV[3]
if part == 'start' then
  -- The blocks and the policy stay until they are replaced, so that no takedown lapses meanwhile.
  call('UNLINK', LEARNED, TOP_LISTS[1], TOP_LISTS[2], INDEX)
  local rising = state.revision
  load_state(ARGV[2])
  state.revision = rising
elseif part == 'lists' then
  call('HSET', LEARNED, unpack(ARGV, 4))
  for i = 4, #ARGV, 2 do call('ZADD', INDEX, revision, ARGV[i]) end
else
  call('ZADD', TOP_LISTS[tonumber(part)], unpack(ARGV, 4))
end
save_state()
return 'ok'
