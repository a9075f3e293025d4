-- ARGV[1] of every script is the time in Unix seconds, or empty for Redis's own.
local call = redis.call

local function clock()
  if ARGV[1] ~= '' then return tonumber(ARGV[1]) end
  local time = call('TIME')
  return time[1] + time[2] / 1e6
end

-- A returned number would be cut to an integer, and `..` keeps only 14 digits.
local function exact(number)
  return string.format('%.17g', number)
end

-- Returns nil if the key holds another type.
local function try(...)
  local reply = redis.pcall(...)
  if type(reply) == 'table' and reply.err then
    if string.find(reply.err, 'WRONGTYPE', 1, true) then return nil end
    error(reply)
  end
  return reply
end

