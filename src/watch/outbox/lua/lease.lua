-- Returns the alerts that are due, and keeps other instances out until they are settled.
-- ARGV[3..6]: a token, the seconds of the lease, the messages that a minute may have (0 for
-- no limit, and every message is a group), and the seconds between groups.
-- Returns the pending alerts, those given up, 1 if they are a group, and then told, ended,
-- kind, returns and anomaly for each.
local token, lease, a_minute, group_pause = ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])
local SINGLES, GROUP, GROUP_BYTES, FORGOTTEN = 8, 250, 256 * 1024, 250

local function first(key, count)
  return call('ZRANGE', key, '-inf', exact(now), 'BYSCORE', 'LIMIT', 0, count)
end

local given_up = 0
local expired = first(expiry, FORGOTTEN)
for _, id in ipairs(expired) do
  local record = read(id)
  if record and is_pending(record) then
    given_up, pending = given_up + 1, pending - 1
  end
  call('HDEL', records, id)
  call('ZREM', due, id)
  call('ZREM', expiry, id)
end

local room = a_minute - (now < own('!minute') + 60 and own('!sent') or 0)
local is_group = room <= 0
local reply = { math.max(pending, 0), given_up, is_group and 1 or 0 }
local waits = now < own('!paused') or (is_group and a_minute > 0 and now < own('!grouped') + group_pause)
local bytes = 0
for _, id in ipairs(waits and {} or first(due, is_group and GROUP or math.min(room, SINGLES))) do
  local record = read(id)
  if not record then
    call('ZREM', due, id)
  elseif bytes < GROUP_BYTES then
    bytes = bytes + #record.anomaly
    for _, field in ipairs({ record.told, record.ended and 1 or 0, record.kind, record.returns, record.anomaly }) do
      reply[#reply + 1] = field
    end
  end
end
if bytes > 0 then call('HSET', records, '!token', token, '!paused', exact(now + lease)) end
if bytes > 0 or #expired > 0 then finish() end
return reply
