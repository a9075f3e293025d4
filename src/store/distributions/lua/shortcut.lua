-- The commonest increments, done with as little Lua as can be: events that happen now, with no
-- idempotency key, in a set that exists, is not linear, and has no baseline, no lifetime and no paged
-- work. It does what `laws.E.add` would. If that leaves nothing to do, the script ends here, before
-- it has paid for defining the functions of the general way.
local call_time = clock()
-- For increment.lua: the argument and first key of each part that is left, with the keys of its watch,
-- and the parts that were counted here and took their sets past max_bins.
local left_over, overfull = {}, {}
do
  local CHECK_ONLY, KEYED, HAS_UNTIMED, STATE, UNIT = 1, 2, 4, '<c2ddddddd', 2 ^ 44
  local try_call, byte, pack, unpack_from = redis.pcall, string.byte, struct.pack, struct.unpack
  local exp, keys, arguments, now, simple_policies = math.exp, KEYS, ARGV, call_time, {}

  -- The rate, the scale, max_bins and the watch's step in a first member, or nil if the shortcut does
  -- not apply. The patterns match the law E with no flags but expected, pinned and the watch's
  -- settings, in format 2 with the usual scale or in format 1.
  local function simple_policy(member)
    local has_settings = byte(member, 4) and byte(member, 4) >= 32
    local policy = has_settings and 'E[\32\34\36\38]........................' or 'E[%z\2\4\6]............'
    local is_scaled = member:find('^\255\2' .. policy .. '\1$')
    if not is_scaled and not member:find('^\255\1' .. policy .. '$') then return nil end
    local half_life, max_bins = unpack_from('<dI4', member, 5)
    local step = has_settings and unpack_from('<I4', member, 17) or 0
    simple_policies[member] = { math.log(2) / half_life, is_scaled and UNIT or 1, max_bins, step > 0 and step }
    return simple_policies[member]
  end

  -- Gives how many bins are new and the sum of the events, or nil if the general way must count the part.
  local function add(key, stored, packed, at, rate, scale)
    local tag, z, origin, latest, exposure, _, spread = unpack_from(STATE, stored)
    local time = now > latest and now or latest
    local growth, left = scale * exp(rate * (time - origin)), exp(rate * (latest - time))
    local may_need_rescale = growth > 1e240 or z > 2 ^ 62 and growth > 64 * UNIT and z >= growth
    if tag ~= '\255\0' or z == 0 or may_need_rescale then return nil end
    local new_bins, total = 0, 0
    spread = z * spread * left
    while at <= #packed do
      local bin, weight
      bin, weight, at = unpack_from('<I2c0dxxxx', packed, at)
      total, weight = total + weight, weight * growth
      if weight >= 2 ^ 40 and rate > 0 then weight = weight + 0.5 - (weight + 0.5) % 1 end
      if call('ZINCRBY', key, weight, bin) + 0 == weight then new_bins = new_bins + 1 end
      z, spread = z + weight, spread + weight
    end
    exposure = exposure * left + (rate > 0 and (1 - left) / rate or time - latest)
    call('ZREM', key, stored)
    call('ZADD', key, '-1', pack(STATE, tag, z, origin, time, exposure, now, spread / z, 0))
    return new_bins, total
  end

  local next_key = 1
  for i = 2, #arguments - (watch and 1 or 0) do
    local packed, key, is_done = arguments[i], keys[next_key], false
    local flags, policy_bytes = byte(packed, 1, 2)
    local first_key, watch_key, queue_key, actors_key = next_key
    next_key = next_key + (flags % (2 * KEYED) >= KEYED and 3 or 2)
    if watch then watch_key, queue_key, actors_key, next_key = watch.keys_of(i, next_key) end
    if flags == HAS_UNTIMED or flags == CHECK_ONLY then
      local head = try_call('ZRANGE', key, '0', '1')
      local stored, policy = head[2], nil
      if stored and #stored == 58 then policy = simple_policies[head[1]] or simple_policy(head[1]) end
      local watch_head = policy and policy[4] and watch_key and watch.load_head(watch_key)
      if policy and policy[4] and (not watch_head or watch.is_full(watch_head)) then policy = nil end
      if policy and flags == CHECK_ONLY then
        is_done = true
      elseif policy then
        -- The bins follow the flags, the policy with its length, and a time of eight bytes.
        local new_bins, total = add(key, stored, packed, policy_bytes + 11, policy[1], policy[2])
        is_done = new_bins
        if new_bins and watch_head then
          watch.append(i, watch_key, queue_key, watch_head, policy[4], now, packed:sub(policy_bytes + 11), total)
        end
        if new_bins and new_bins > 0 and call('ZCARD', key) - 2 > policy[3] then
          overfull[#overfull + 1] = { argument = i, key = key, new_bins = new_bins }
        end
      end
    end
    if not is_done then left_over[#left_over + 1] = { i, first_key, watch_key, queue_key, actors_key } end
  end
  if not left_over[1] and not overfull[1] then return { 0, 0, watch and watch.notes or 0 } end
end

