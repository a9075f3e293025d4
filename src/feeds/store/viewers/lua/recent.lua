-- Puts an id at the end of the list in a hash's empty field. All ids are equally long. If that makes
-- more than `most`, it takes the first off the list and returns it.
local function make_latest(key, id, most)
  local known, ids = call('HGET', key, '') or '', {}
  for at = 1, #known, #id do
    local other = known:sub(at, at + #id - 1)
    if other ~= id then ids[#ids + 1] = other end
  end
  ids[#ids + 1] = id
  local dropped = #ids > most and table.remove(ids, 1)
  call('HSET', key, '', table.concat(ids))
  return dropped
end

