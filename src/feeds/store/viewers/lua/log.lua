-- Reading and extending the log.
-- Small pages share a block until it has this many items. That keeps the members so few that Redis
-- frees them quickly when the key expires.
local FULL_BLOCK_ITEMS = 24
local BLOCKS_AT_ONCE, REPLY_BYTES, REPLY_BLOCKS = 8, 131072, 512

local kept_for = -(lowest[2] or 0)
local lowest_score = tonumber(lowest[4] or RESERVED_SCORES)
local has_format_1 = lowest[1] == FORMAT_1_HEAD or lowest_score < FIRST_SCORE

local function score_of(position)
  return string.format('%.0f', FIRST_SCORE + position)
end

local function parse_block(member)
  local start, stop, time, stamp = struct.unpack(BLOCK_HEADER, member)
  return { start = start, stop = stop, time = time, stamp = stamp, member = member }
end

local oldest = lowest_score >= FIRST_SCORE and lowest_score < RESERVED_SCORES and parse_block(lowest[3])
local last = lowest[3]
  and call('ZRANGE', KEYS[1], BELOW_RESERVED, score_of(0), 'BYSCORE', 'REV', 'LIMIT', '0', '1')[1]
last = last and parse_block(last) or { start = 0, stop = 0, time = 0, stamp = '' }

-- Returns the positions at which the log starts and ends, and then its next blocks, from the one
-- that holds the item before `position`.
local function read_from(position)
  local reply = { oldest and oldest.start or 0, last.stop }
  local bytes = 0
  local from = score_of(position)
  repeat
    local blocks = call('ZRANGE', KEYS[1], from, BELOW_RESERVED, 'BYSCORE', 'LIMIT', '0', BLOCKS_AT_ONCE)
    for _, block in ipairs(blocks) do
      reply[#reply + 1] = block
      bytes = bytes + #block
    end
    if #blocks < BLOCKS_AT_ONCE then break end
    from = score_of(parse_block(blocks[#blocks]).stop + 1)
  until bytes >= REPLY_BYTES or #reply >= REPLY_BLOCKS
  return reply
end

-- Stores the last block, if pages have been added to it.
local function flush()
  if not last.pages then return end
  if last.member then call('ZREM', KEYS[1], last.member) end
  local header = struct.pack(BLOCK_HEADER, last.start, last.stop, last.time, last.stamp)
  call('ZADD', KEYS[1], score_of(last.stop), header .. table.concat(last.pages))
end

-- Adds a page of `count` items. `text` is the catalog's name, then each id after a byte 0xFF.
local function append(count, text, time, stamp)
  -- Times never go back along the log, even if the clock does.
  time = math.max(time, last.time)
  -- A block is dropped only when its latest page is too old, so an old one takes no more pages.
  local is_old = last.member and struct.unpack('<d', last.member, BLOCK_HEADER_BYTES + 1) <= time - kept_for
  if is_old or last.stop - last.start >= FULL_BLOCK_ITEMS then
    flush()
    last = { start = last.stop, stop = last.stop }
  end
  last.pages = last.pages or { last.member and last.member:sub(BLOCK_HEADER_BYTES + 1) }
  last.pages[#last.pages + 1] = struct.pack('<dc8I2I4', time, stamp, count, #text) .. text
  last.stop = last.stop + count
  last.time = time
  last.stamp = stamp
end

