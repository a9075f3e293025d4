-- Stores one piece of a large item. The pieces are loose until update.lua stores the value that
-- points to them. ARGV[3]: their token. ARGV[4]: this one's number, from 0. ARGV[5]: its bytes.
local ABANDONED_AFTER_SECONDS = 600
head = head or { generation = ARGV[2], revision = 0, bytes = 0 }
state = state or new_state()
local token, number = ARGV[3], tonumber(ARGV[4])
local count = state.loose[token] and state.loose[token].count or 0
if number > count then return 'incomplete' end
state.pieces = state.pieces + call('HSET', KEYS[1], PIECE .. token .. ARGV[4], ARGV[5])
state.loose[token] = { count = math.max(count, number + 1), due = clock() + ABANDONED_AFTER_SECONDS }
save()
return 'ok'
