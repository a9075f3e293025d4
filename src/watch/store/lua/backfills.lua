-- Notes the event time that backfills have gone through. KEYS[1]: the heartbeat's hash.
-- ARGV[2..]: the start and the end of each new span. Recent spans that overlap are one backfill.
-- Returns the start and the end of each backfill and when it last went on, packed, the latest first.
local MOST_BACKFILLS, PACE, RECORD, RECORD_BYTES = 16, 60, '<ddd', 24
local now, known = clock(), call('HGET', KEYS[1], 'backfills') or ''
for i = 2, #ARGV, 2 do
  local from, to, others = tonumber(ARGV[i]), tonumber(ARGV[i + 1]), ''
  for at = 1, #known - RECORD_BYTES + 1, RECORD_BYTES do
    local its_from, its_to, seen_at = struct.unpack(RECORD, known, at)
    if its_from <= to and from <= its_to and now - seen_at <= PACE then
      from, to = math.min(from, its_from), math.max(to, its_to)
    else
      others = others .. known:sub(at, at + RECORD_BYTES - 1)
    end
  end
  known = (struct.pack(RECORD, from, to, now) .. others):sub(1, MOST_BACKFILLS * RECORD_BYTES)
end
if ARGV[2] then call('HSET', KEYS[1], 'backfills', known) end
return known
