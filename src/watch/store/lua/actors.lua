-- `once_per`. The key of actors has a hash of each pair of bin and actor, scored by the time of the
-- event that was last counted for it. The hash is 12 bytes of the SHA-1 of the distribution, the bin
-- and the actor, each followed by 0xFF. With `<` after it, it stands for events from before that one.
do
  local MOST_PAIRS, SPARE_LIFE = 100000, 60
  local pack, unpack_from = struct.pack, struct.unpack

  local function forget_old(key, before, added, once_per)
    local old = math.min(call('ZCOUNT', key, '-inf', exact(before)), 2 * added + 8)
    if old > 0 then call('ZREMRANGEBYRANK', key, 0, old - 1) end
    call('PEXPIRE', key, string.format('%.0f', (once_per + SPARE_LIFE) * 1000))
  end

  -- Removes the oldest pair if its time has passed, and returns whether it did. A pair that is still
  -- in force stays: under a steady flood each new one would otherwise push out the next to return.
  local function make_room(key, before)
    local oldest = call('ZRANGE', key, '0', '0', 'WITHSCORES')
    return tonumber(oldest[2]) <= before and call('ZREM', key, oldest[1]) == 1
  end

  -- Turns a part whose events have actors into an ordinary one, without the events that repeat
  -- another within `once_per`, if that is set. Returns whether any event is left.
  function watch.drop_repeats(part, once_per, now)
    local packed, key, kept, added, dropped = part.packed, part.actors_key, {}, 0, 0
    local oldest, at = unpack_from('<d', packed, part.bins_at)
    local room, unremembered = once_per and MOST_PAIRS - call('ZCARD', key), 0
    part.untimed = false
    while at <= #packed do
      local bin, untimed, timed, with_actors
      bin, untimed, timed, at = unpack_from('<I2c0dI4', packed, at)
      local events = { packed:sub(at, at + 16 * timed - 1) }
      with_actors, at = unpack_from('<I4', packed, at + 16 * timed)
      for _ = 1, with_actors do
        local by, given_time, pair
        by, given_time, pair, at = unpack_from('<ddc12', packed, at)
        local time = given_time > 0 and math.min(given_time, now) or now
        local last = once_per and call('ZSCORE', key, pair)
        if last and time <= last - once_per then
          -- A backfill has a time of its own, or it and the live events would keep displacing each other.
          pair = pair .. '<'
          last = call('ZSCORE', key, pair)
        end
        if last and math.abs(time - last) < once_per then
          dropped = dropped + 1
        else
          if once_per and (last or room > 0 or make_room(key, time - once_per)) then
            added, room = added + 1, last and room or room - 1
            call('ZADD', key, time, pair)
          elseif once_per then
            unremembered = unremembered + 1
          end
          if given_time > 0 then
            timed, events[#events + 1] = timed + 1, pack('<dd', by, given_time)
          else
            untimed = untimed + by
          end
        end
      end
      if untimed > 0 then part.untimed = true end
      -- A count of 0 has no actor, and tells a watch that the source is alive.
      if untimed > 0 or timed > 0 or with_actors == 0 then
        kept[#kept + 1] = pack('<I2', #bin) .. bin .. pack('<dI4', untimed, timed) .. table.concat(events)
      end
    end
    -- The request's other parts may still need every pair since its oldest event.
    if added > 0 then forget_old(key, math.min(oldest, now) - once_per, added, once_per) end
    if dropped > 0 then watch.note(part.argument, 'dropped', dropped) end
    if unremembered > 0 then watch.note(part.argument, 'unremembered', unremembered) end
    part.packed, part.bins_at = table.concat(kept), 1
    return kept[1] ~= nil
  end
end

