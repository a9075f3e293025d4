-- The commonest increments, done with as little Lua as can be: events that happen now, in a set that
-- exists, is not linear, and has no baseline, no lifetime and no paged work, under an idempotency key
-- only if that is new to the set. It does what `laws.E.add` and `record_part` would. If that leaves
-- nothing to do, the script ends here, before it has paid for defining the functions of the general way.
local RECORD_LIFE_MS = '600000'
local call_time = clock()
-- For increment.lua: the argument and first key of each part that is left, with the keys of its watch,
-- and the parts that were counted here and left their sets with dead bins or past max_bins.
local left_over, to_trim = {}, {}
do
  local CHECK_ONLY, KEYED, HAS_UNTIMED, KEEPS_DEAD, HAS_TIMED = 1, 2, 4, 16, 32
  local STATE, UNIT = '<c2ddddddd', 2 ^ 44
  local try_call, byte, pack, unpack_from = redis.pcall, string.byte, struct.pack, struct.unpack
  local exp, frexp, keys, arguments, now, simple_policies = math.exp, math.frexp, KEYS, ARGV, call_time, {}

  -- The rate, the scale, max_bins, the watch's step and whether bins were dropped, from a first member.
  -- It returns nil unless the law is E, the flags ask for nothing more, and the scale is a usual one.
  local function simple_policy(member)
    local LN_2, LAW_E, PRUNE, EXPIRES, WATCH_SETTINGS, GRACE = 0.6931471805599453, 69, 1, 8, 32, 64
    local mark, format, law, flags = byte(member, 1, 4)
    if mark ~= 255 or law ~= LAW_E or not flags or flags >= 2 * GRACE then return nil end
    if flags >= GRACE and flags < GRACE + WATCH_SETTINGS then return nil end
    -- Of the flags below WATCH_SETTINGS, only the two between PRUNE and EXPIRES may be set.
    if flags % (2 * PRUNE) ~= 0 or flags % WATCH_SETTINGS >= EXPIRES then return nil end
    local policy_bytes = flags >= GRACE and 32 or flags >= WATCH_SETTINGS and 28 or 16
    local layout_bytes = format == 1 and 0 or format == 2 and 1 or format == 3 and 9
    local layout = byte(member, policy_bytes + 1) or 0
    if #member - policy_bytes ~= layout_bytes or layout > 1 then return nil end
    local half_life, max_bins = unpack_from('<dI4', member, 5)
    local step = flags >= WATCH_SETTINGS and unpack_from('<I4', member, 17) or 0
    local policy = { LN_2 / half_life, layout == 1 and UNIT or 1, max_bins, step > 0 and step, format == 3 }
    simple_policies[member] = policy
    return policy
  end

  -- Returns how many bins are new, the sum of the events, and if it is time to look for dead bins, the
  -- score below which they are. It returns nil if the general way must count the part.
  local function add(key, stored, packed, at, rate, scale)
    local tag, z, origin, latest, exposure, _, spread = unpack_from(STATE, stored)
    local time = now > latest and now or latest
    local growth, left = scale * exp(rate * (time - origin)), exp(rate * (latest - time))
    local may_need_rescale = growth > 1e240 or z > 2 ^ 62 and growth > 64 * UNIT and z >= growth
    if tag ~= '\255\0' or z == 0 or may_need_rescale then return nil end
    local new_bins, total, z_before = 0, 0, z
    spread = z * spread * left
    while at <= #packed do
      local bin, weight
      bin, weight, at = unpack_from('<I2c0dxxxx', packed, at)
      total, weight = total + weight, weight * growth
      if weight >= 2 ^ 40 and rate > 0 then weight = weight + 0.5 - (weight + 0.5) % 1 end
      if weight > 0 and call('ZINCRBY', key, weight, bin) + 0 == weight then new_bins = new_bins + 1 end
      z, spread = z + weight, spread + weight
    end
    exposure = exposure * left + (rate > 0 and (1 - left) / rate or time - latest)
    call('ZREM', key, stored)
    call('ZADD', key, '-1', pack(STATE, tag, z, origin, time, exposure, now, spread / z, 0))
    local bits
    _, bits = frexp(z)
    local has_grown = rate > 0 and z_before < 2 ^ (bits - bits % 4 - 1)
    return new_bins, total, has_grown and math.min(z * 1e-9, growth * 0.001)
  end

  local next_key = 1
  for i = 2, #arguments - (watch and 1 or 0) do
    local packed, key, is_done = arguments[i], keys[next_key], false
    local flags, policy_bytes = byte(packed, 1, 2)
    local first_key, watch_key, queue_key, actors_key = next_key
    local record_key = flags % (2 * KEYED) >= KEYED and keys[first_key + 2]
    if record_key then next_key, flags = next_key + 3, flags - KEYED else next_key = next_key + 2 end
    if watch then watch_key, queue_key, actors_key, next_key = watch.keys_of(i, next_key) end
    local is_check = flags == CHECK_ONLY or flags == CHECK_ONLY + HAS_TIMED
    local is_simple = is_check or flags == HAS_UNTIMED or flags == HAS_UNTIMED + KEEPS_DEAD
    -- With undeclared keys, these two commands fail unless the rest can be done here too.
    if is_simple and (not record_key or try_call('EXISTS', record_key) == 0) then
      local head = try_call('ZRANGE', key, '0', '1')
      local stored, policy = head[2], nil
      if stored and #stored == 58 then policy = simple_policies[head[1]] or simple_policy(head[1]) end
      local watch_head = policy and policy[4] and watch_key and watch.load_head(watch_key)
      if policy and policy[4] and (not watch_head or watch.is_full(watch_head)) then policy = nil end
      if policy and is_check then
        is_done = true
      elseif policy then
        -- The bins follow the flags, the policy with its length, a time of eight bytes, and what the record holds.
        local bins_at = policy_bytes + (record_key and 31 or 11)
        local new_bins, total, dead_line = add(key, stored, packed, bins_at, policy[1], policy[2])
        is_done = new_bins
        if new_bins and record_key then
          local digest, index = unpack_from('<c16I4', packed, policy_bytes + 11)
          call('HSET', record_key, 'digest', digest, index == 0 and '0' or index, '1')
          call('PEXPIRE', record_key, RECORD_LIFE_MS)
        end
        if new_bins and watch_head then
          watch.append(i, watch_key, queue_key, watch_head, policy[4], now, packed:sub(bins_at), total)
        end
        local has_dead = dead_line and flags < KEEPS_DEAD and (policy[5] or call('ZCOUNT', key, '0', dead_line) > 0)
        if has_dead or new_bins and new_bins > 0 and call('ZCARD', key) - 2 > policy[3] then
          to_trim[#to_trim + 1] = { argument = i, key = key, new_bins = new_bins, has_dead = has_dead }
        end
      end
    end
    if not is_done then
      left_over[#left_over + 1] = {
        argument = i, first_key = first_key, watch = watch_key, queue = queue_key, actors = actors_key,
      }
    end
  end
  if not left_over[1] and not to_trim[1] then return { 0, 0, watch and watch.notes or 0 } end
end

