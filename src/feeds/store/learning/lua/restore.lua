-- Stores a part of an export, which ARGV[3] names.
local part = ARGV[3]
if part == 'start' then
  -- The blocks and the policy stay until they are replaced, so that no takedown lapses meanwhile.
  call('UNLINK', LEARNED, OLD_TOP_LISTS[1], OLD_TOP_LISTS[2], INDEX, RANKS, LAST_SHOWN, STATS, CREDITS)
  local rising = state.revision
  load_state(ARGV[2])
  state.revision = rising
elseif part == 'lists' then
  write_fields({ unpack(ARGV, 4) })
elseif part == 'items' then
  for i = 4, #ARGV, 2 do want_item(ARGV[i]) end
  read_items()
  for i = 4, #ARGV, 2 do items['i' .. ARGV[i]] = { struct.unpack(ITEM_LAYOUT, ARGV[i + 1]) } end
  write_fields(pack_items({}))
elseif part == 'ranker' then
  call('HSET', LEARNED, RANKER, ARGV[4])
elseif part == 'stats' then
  call('ZADD', STATS, unpack(ARGV, 4))
else
  call('ZADD', OLD_TOP_LISTS[tonumber(part)], unpack(ARGV, 4))
end
save_state()
return 'ok'
