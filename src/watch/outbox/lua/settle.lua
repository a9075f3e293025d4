-- Records what became of leased alerts, and ends the lease. It changes nothing when repeated.
-- ARGV[3..5]: the lease's token, 1 if they were a group, and the seconds after which a firing
-- alert is sent again (0 for never). Then for each alert: its id, and what the receiver has now
-- been told, which is 0 if it failed.
local token, is_group, refresh = ARGV[3], ARGV[4] == '1', tonumber(ARGV[5])
local LONGEST_WAIT = 30
local is_ours = call('HGET', records, '!token') == token

local delivered = 0
for at = 6, #ARGV, 2 do
  local id, told = ARGV[at], tonumber(ARGV[at + 1])
  local record = read(id)
  -- After the lease has run out, a delivery still counts, and a failure is another's to retry.
  if record and record.told < RESOLVED and (is_ours or told > record.told) then
    local was_pending = is_pending(record)
    if told == NOTHING then
      call('ZADD', due, exact(now + math.min(2 ^ record.failures, LONGEST_WAIT)), id)
      record.failures = math.min(record.failures + 1, 255)
    else
      delivered = delivered + 1
      record.told, record.failures = told, 0
      if record.ended then
        call('ZADD', due, exact(now), id)
      elseif refresh > 0 then
        call('ZADD', due, exact(now + refresh), id)
      else
        call('ZREM', due, id)
      end
    end
    -- Sending a firing alert again must not lengthen its life.
    local forgotten = not was_pending and call('ZSCORE', expiry, id)
    write(id, record, was_pending)
    if forgotten then call('ZADD', expiry, forgotten, id) end
  end
end

if is_ours then
  -- A receiver that takes nothing is tried once a second, however many alerts wait.
  call('HSET', records, '!token', '', '!paused', delivered > 0 and 0 or exact(now + 1))
  if is_group then
    call('HSET', records, '!grouped', exact(now))
  elseif now < own('!minute') + 60 then
    call('HSET', records, '!sent', own('!sent') + delivered)
  elseif delivered > 0 then
    call('HSET', records, '!minute', exact(now), '!sent', delivered)
  end
end
finish()
return 'ok'
