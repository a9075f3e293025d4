-- Deletes the item ARGV[3], or without it the catalog and all of KEYS. Returns whether there was any, as 1 or 0,
-- and then what finish_change returns.
local LONGEST_RELOAD_SECONDS = 60
if not head then return problem end
local id = ARGV[3]
if not id then
  call('UNLINK', unpack(KEYS))
  return { 1, 0 }
end
if release(id) then
  call('HDEL', KEYS[1], id)
  return { 1, finish_change({ id }) }
end
-- Other instances may still be drawing from the catalog that this one replaced, which may hold
-- the item, so they are told of the takedown all the same.
if state and state.replaced_at and clock() < state.replaced_at + LONGEST_RELOAD_SECONDS then
  return { 0, finish_change({ id }) }
end
return 'missing'
