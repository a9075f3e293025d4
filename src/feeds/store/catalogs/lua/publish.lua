-- Puts the staged hash in KEYS[2] in the catalog's place. ARGV[2] is also the new generation.
-- Returns 1 if the catalog is new.
-- ARGV[3]: how many fields were staged. ARGV[4]: how many of them are items. ARGV[5]: their size.
local CARRIED_ENTRIES, CARRIED_BYTES = 256, 131072
local fields, items = tonumber(ARGV[3]), tonumber(ARGV[4])
if call('HLEN', KEYS[2]) ~= fields then return 'incomplete' end
local is_new = head and 0 or 1

-- The end of the old log is carried over. An instance that goes on drawing from the old catalog
-- while it loads the new one must still learn of the last takedowns.
local from = head and current_mark() or ''
local new = new_state()
local carried = {}
if state then
  new.log_start = state.log_end
  new.log_end = state.log_end
  while new.log_start > math.max(state.log_start, state.log_end - CARRIED_ENTRIES) do
    local field = log_field(new.log_start - 1)
    local bytes = new.log_bytes + call('HSTRLEN', KEYS[1], field)
    if bytes > CARRIED_BYTES then break end
    new.log_start = new.log_start - 1
    new.log_bytes = bytes
    carried[#carried + 1] = field
    carried[#carried + 1] = call('HGET', KEYS[1], field)
  end
end

call('UNLINK', KEYS[1])
if fields > 0 then
  call('RENAME', KEYS[2], KEYS[1])
  call('PERSIST', KEYS[1])
end
head = { generation = ARGV[2], revision = 1, bytes = tonumber(ARGV[5]) }
state = (is_large(items) or fields > items) and new
if state then
  if #carried > 0 then call('HSET', KEYS[1], unpack(carried)) end
  state.pieces = fields - items
  state.replaced_at = clock()
  log_step(from, state.replaced_at, '')
end
save()
return { is_new }
