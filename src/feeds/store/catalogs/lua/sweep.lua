-- Removes a few of the loose pieces that are due. Returns 'missing' if there were none.
local PIECES_AT_ONCE = 16
if not state then return 'missing' end
local now = clock()
local removed = 0
for token, loose in pairs(state.loose) do
  while loose.due <= now and loose.count > 0 and removed < PIECES_AT_ONCE do
    loose.count = loose.count - 1
    removed = removed + 1
    state.pieces = state.pieces - call('HDEL', KEYS[1], PIECE .. token .. loose.count)
  end
  if loose.count == 0 then state.loose[token] = nil end
end
if removed == 0 then return 'missing' end
save()
return 'ok'
