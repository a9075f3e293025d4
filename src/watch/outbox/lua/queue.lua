-- Takes the latest state of some anomalies. It changes nothing when repeated.
-- ARGV[3..5]: the most records, how long a new alert is held back, and how long one may fire.
-- Then for each anomaly: its id, 1 if it may begin an alert, 1 if it has ended, its kind, its bytes.
-- Returns the number of alerts that found no room.
local most, hold, life = tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
local refused = 0
for at = 6, #ARGV, 5 do
  local id, may_begin, ended = ARGV[at], ARGV[at + 1] == '1', ARGV[at + 2] == '1'
  local record = read(id)
  -- An end is only a guess until later events have come, so an anomaly can return. Before its end has
  -- been told, the alert simply goes on. After that it begins again.
  local was_told_over = record and record.told == RESOLVED
  if record and not was_told_over and (may_begin or ended or not record.ended) then
    local was_pending = is_pending(record)
    record.ended, record.anomaly = ended, ARGV[at + 4]
    if ended and record.told == NOTHING and now < record.held_until then
      record.told = RESOLVED
    elseif ended and record.told == FIRING then
      call('ZADD', due, exact(now), id)
    end
    write(id, record, was_pending)
  elseif may_begin then
    if call('ZCARD', expiry) >= most then
      refused = refused + 1
    else
      write(id, {
        told = NOTHING, ended = false, kind = tonumber(ARGV[at + 3]), failures = 0,
        returns = record and math.min(record.returns + 1, 255) or 0,
        held_until = hold > 0 and now + hold or 0, life = life, anomaly = ARGV[at + 4],
      }, false)
      call('ZADD', due, exact(now + hold), id)
    end
  end
end
finish()
return { refused }
