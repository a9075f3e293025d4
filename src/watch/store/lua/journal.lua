-- What an increment does for a watch: it appends its events to the journal as they came, and says
-- when a worker should read them. The last of ARGV has a byte of these flags for each part.
local WITH_WATCH, WITH_QUEUE, WITH_ACTORS, MORE_FOLLOWS = 1, 2, 4, 8
local watch = { load_head = load_head, new_head = new_head, notes = {} }
do
  local ENDS_REQUEST, GRACE, OVERDUE, NEVER = 1, 3, 60, 2 ^ 40 - 1
  -- A journal is read once it has READ_AT_BYTES. One that no worker keeps up with stops growing.
  local READ_AT_BYTES, MOST_BYTES, MOST_ENTRIES = 512, 2 ^ 26, 2 ^ 18
  local band, pack, unpack_from, ceil, notes = bit.band, struct.pack, struct.unpack, math.ceil, watch.notes
  local byte, sub, keys, part_flags, entry_start = string.byte, string.sub, KEYS, ARGV[#ARGV], {}

  -- Returns the keys of a part's watch, queue and actors, which begin at `first`, and the index of the next key.
  function watch.keys_of(argument, first)
    local flags = byte(part_flags, argument - 1)
    if flags == 0 then return nil, nil, nil, first end
    if flags == WITH_WATCH + WITH_QUEUE then return keys[first], keys[first + 1], nil, first + 2 end
    local next_key, queue, actors = first + 1
    if band(flags, WITH_QUEUE) ~= 0 then queue, next_key = keys[next_key], next_key + 1 end
    if band(flags, WITH_ACTORS) ~= 0 then actors, next_key = keys[next_key], next_key + 1 end
    return keys[first], queue, actors, next_key
  end

  -- Tells the caller something about a part: `due` with a score for the queue, or a count of events.
  function watch.note(argument, what, number)
    local count = #notes
    notes[count + 1], notes[count + 2], notes[count + 3] = argument - 2, what, number
  end

  function watch.is_full(head)
    -- Both limits show in the highest byte alone.
    return byte(head, WAITING_AT + 2) >= MOST_ENTRIES / 2 ^ 16 or byte(head, HEAD_BYTES) >= MOST_BYTES / 2 ^ 24
  end

  -- On a cluster the queue is in another slot, so the caller must add the entry. It is asked to
  -- at every write until a worker has been, since an earlier caller may have died before it could.
  function watch.remind(argument, head)
    local room, _, flags, due = unpack_from('<fI5BI5', head, ROOM_AT)
    if due > 0 and band(flags, QUEUED) == 0 then watch.note(argument, 'due', queue_score(due, flags, room)) end
  end

  -- Appends packed bins that add up to `total`. `is_backfill` says that some are not of the present.
  function watch.append(argument, key, queue, head, step, now, bins, total, is_backfill)
    local room, room_until, flags, due, first, waiting, whole, bytes = unpack_from(HEAD_END, head, ROOM_AT)
    local ends_request = byte(part_flags, argument - 1) < MORE_FOLLOWS
    -- All the parts of a call have the same time.
    local start = entry_start[ends_request] or pack('<Bd', ends_request and ENDS_REQUEST or 0, now)
    local field, entry = first + waiting, start .. bins
    entry_start[ends_request] = start
    -- A worker that found a request incomplete has put its visit off.
    local completes_request = ends_request and waiting > whole
    waiting, bytes = waiting + 1, bytes + #entry
    if ends_request then whole = waiting end
    if now >= room_until then room, room_until = unpack_from('<f', head, ROOM_AT - 4), NEVER end
    room = room - total

    -- A quiet distribution waits a whole step, so that a million do not all come due at one instant.
    local wanted = (flags >= BUSY and now - now % step or now) + step + GRACE
    if is_backfill or room <= 0 or bytes >= READ_AT_BYTES then wanted = soon(now) end
    local turns_urgent = room <= 0 and (flags % (2 * URGENT) == 0 or rank_of(room) > rank_of(room + total))
    -- An entry that is long overdue may have been lost in a failover.
    local is_overdue = due > 0 and due < now - OVERDUE
    if due == 0 or wanted <= due - 1 or turns_urgent or is_overdue or completes_request then
      if is_overdue then due = math.floor(now) elseif due == 0 or wanted < due then due = ceil(wanted) end
      flags = turns_urgent and band(flags, BUSY) + URGENT or band(flags, URGENT + BUSY)
      if queue and try('ZADD', queue, 'LT', queue_score(due, flags, room), key) then flags = flags + QUEUED end
    end
    head = sub(head, 1, ROOM_AT - 1) .. pack(HEAD_END, room, room_until, flags, due, first, waiting, whole, bytes)
    call('HSET', key, 'h', head, field, entry)
    if flags % (2 * QUEUED) < QUEUED then watch.remind(argument, head) end
  end

  -- The same for a part of increment.lua, whose events may have times.
  function watch.append_part(part, head, step, now)
    local packed, at, total, late, oldest = part.packed, part.bins_at, 0, 0, now
    local closed = unpack_from('<I5', head, CLOSED_AT)
    while at <= #packed do
      local _, by, timed
      _, by, timed, at = unpack_from('<I2c0dI4', packed, at)
      total = total + by
      for _ = 1, timed do
        local time
        by, time, at = unpack_from('<dd', packed, at)
        -- A backfill is read at once in any case, and must not get ahead of the spikes of the present.
        if time >= now - OVERDUE then total = total + by end
        if time < closed then late = late + 1 end
        if time < oldest then oldest = time end
      end
    end
    local is_backfill = late > 0 or oldest < now - OVERDUE
    local bins = packed:sub(part.bins_at)
    watch.append(part.argument, part.watch_key, part.queue_key, head, step, now, bins, total, is_backfill)
    if late > 0 then watch.note(part.argument, 'late', late) end
  end
end

