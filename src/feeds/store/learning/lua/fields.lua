-- Writing and dropping the fields that hold lists and items' counts, with their entries in the indexes.
local MOST_FIELDS = 2000000
-- A field goes when nothing has been added to it for this many times its mean life.
local IDLE_LIVES, SLOWEST_PACE = 8, 1 / 16

local function drop_fields(fields)
  for _, key in ipairs({ INDEX, RANKS, LAST_SHOWN }) do call('ZREM', key, unpack(fields)) end
  call('HDEL', LEARNED, unpack(fields))
end

-- `written` has each field and then its bytes.
local function write_fields(written)
  if #written == 0 then return end
  call('HSET', LEARNED, unpack(written))
  local touched = {}
  for i = 1, #written, 2 do
    if written[i] ~= TOTALS then
      touched[#touched + 1] = revision
      touched[#touched + 1] = written[i]
    end
  end
  local added = #touched > 0 and call('ZADD', INDEX, unpack(touched)) or 0
  if added == 0 then return end
  -- Dropping idle fields faster than new ones come keeps them bounded.
  local idle_since = (now - IDLE_LIVES / math.min(SLOWEST_PACE * state.rates[1], state.rates[2])) * 1e6
  local idle = call('ZCOUNT', INDEX, '0', exact(math.max(idle_since, 0)))
  local dropped = math.min(2 * added, math.max(idle, call('ZCARD', INDEX) - MOST_FIELDS))
  if dropped > 0 then drop_fields(call('ZRANGE', INDEX, '0', dropped - 1)) end
end
