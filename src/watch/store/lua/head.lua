-- The head of a watch: the field `h` of its hash. watch/store/mod.rs describes each part.
--   format, token                  the token changes whenever a worker saves, or writes pages
--   pieces                         the fields that the worker's state is cut into
--   closed                         events before this time come too late
--   later_room, room, room_until   the events that would make a spike, after and before that time
--   flags, due                     when a worker is to come, or 0 for never
--   first, waiting, whole, bytes   the journal: its first field, its entries, how many of those
--                                  belong to requests that are complete, and their size
-- In an idle watch all from `room` on is zero, and a worker leaves out the zeros at the end.
local HEAD, HEAD_BYTES = '<Bc6BI5ffI5BI5I5I3I3I4', 47
-- An increment changes only the end, from `room` on.
local HEAD_END = '<fI5BI5I5I3I3I4'
local CLOSED_AT, ROOM_AT, WAITING_AT = 9, 18, 38
local URGENT, QUEUED, BUSY = 1, 2, 4
-- In a queue, urgent entries have this taken from their time and leased ones have it added, so
-- that ZADD LT keeps whichever is the more pressing.
local BAND = 1e11
-- An urgent one also loses this for each rank, so that a larger spike does not wait behind a storm.
local RANK = 1e10

-- A head with an empty journal. Its token comes from Redis's own clock, which a test cannot stop.
local function new_head(pieces)
  local time = call('TIME')
  local token = struct.pack('<I6', time[1] % 2 ^ 28 * 1e6 + time[2])
  return struct.pack(HEAD, 1, token, pieces, 0, math.huge, 0, 0, 0, 0, 0, 0, 0, 0)
end

-- Returns a watch's head, false if it has none, or nil and why it must be left alone.
local function load_head(key)
  local head = redis.pcall('HGET', key, 'h')
  -- The usual case comes first, since every increment of a watched distribution passes here.
  if head and #head == HEAD_BYTES and head:byte() == 1 then return head end
  if type(head) == 'table' then head = try('HGET', key, 'h') end
  if head == false then return false end
  if head and #head < HEAD_BYTES and head:byte() == 1 then
    -- After a failover, 0.1.0 could store a negative number of entries for a journal that was empty.
    if (head:byte(WAITING_AT + 2) or 0) >= 128 then head = head:sub(1, WAITING_AT - 1) end
    return head .. string.rep('\0', HEAD_BYTES - #head)
  end
  return nil, head and (head:byte() or 0) > 1 and 'newer' or 'foreign'
end

-- The next whole second, which lets more events gather. A clock that is set by hand may never get there.
local function soon(now)
  return math.floor(now) + (ARGV[1] == '' and 1 or 0)
end

-- A spike gains a rank whenever the events past its line have grown fourfold.
local function rank_of(room)
  return room > -16 and 0 or math.floor(math.min(math.log(-room) / math.log(4), 40)) - 1
end

local function queue_score(due, flags, room)
  return flags % (2 * URGENT) == URGENT and due - BAND - RANK * rank_of(room) or due
end

local function piece_field(number)
  return string.char(64 + number)
end

