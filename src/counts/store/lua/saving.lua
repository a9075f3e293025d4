-- Creating a set, and saving its header and its lifetime.

-- The scale that a set gets when it is created or rescaled. Counts that never decay are mostly
-- whole as they are.
local function scale_for(policy)
  return policy.rate > 0 and UNIT or 1
end

-- The first member for a set as it is now. It is in format 1 for as long as that can hold it.
local function header_member(set)
  local work, flags, fields = set.work, 0, ''
  if set.scale == UNIT then
    flags = STANDARD_SCALE
  elseif set.scale ~= 1 then
    flags, fields = OWN_SCALE, struct.pack('<d', set.scale)
  end
  if work then
    flags = flags + (work.evicting and EVICTING or 0) + (work.recount and RECOUNT or 0)
    if work.sweeping then flags = flags + SWEEPING end
    if work.to_copy then flags, fields = flags + COPYING, fields .. struct.pack('<I4', work.to_copy) end
    if work.pass then
      flags = flags + (work.pass == 1 and FIRST_PASS or SECOND_PASS)
      fields = fields .. struct.pack('<dd', work.carry, work.moved)
    end
  end
  local format = 2
  if set.dropped then
    format, fields = CAPPED_FORMAT, fields .. struct.pack('<d', set.dropped)
  elseif flags == 0 then
    return set.policy.member
  end
  return string.char(255, format) .. set.policy.member:sub(3) .. string.char(flags) .. fields
end

-- The scores of the two header members. During a rewrite they must sort before negative bins.
local function header_scores(set)
  if set.work and set.work.pass then return '-inf', '-1.7e308' end
  return '-2', '-1'
end

-- Stores a change of policy, scale or unfinished work.
local function save_header(set)
  local work = set.work
  local has_job = work and (work.evicting or work.sweeping or work.recount or work.to_copy or work.pass)
  if not has_job then set.work = nil end
  local member, first_score, second_score = header_member(set), header_scores(set)
  if member == set.member then return end
  call('ZADD', set.key, first_score, member, second_score, set.stored)
  if set.member then call('ZREM', set.key, set.member) end
  set.member = member
end

local function packed_state(set)
  return struct.pack(STATE, '\255\0', set.z, set.origin, set.latest, set.exposure, set.written,
    set.spread, set.overlap)
end

local function save(set)
  if set.work then save_header(set) end
  local state = packed_state(set)
  if state == set.stored then return end
  call('ZREM', set.key, set.stored)
  call('ZADD', set.key, set.work and select(2, header_scores(set)) or '-1', state)
  set.stored = state
end

-- Starts an empty set. `problem` is what `load` said of its key.
local function create(key, policy, now, problem)
  if problem == 'expired' then call('UNLINK', key) end
  local set = {
    key = key, policy = policy, scale = scale_for(policy), z = 0, origin = now, latest = now,
    exposure = 0, written = now, spread = 1, overlap = 0,
  }
  set.stored = packed_state(set)
  save_header(set)
  return set
end

-- The seconds until nothing in a set is left, or until expire_after; nothing if that is never.
local function lifetime_of(set, now)
  local policy = set.policy
  local life = not policy.pinned and policy.law.lifetime(set, now)
  -- A watch must outlast the counts, or it could neither report a silence nor show it afterwards.
  if life and policy.step then life = max(life, set.written + policy.keep_history - now) end
  if policy.expire_after then
    life = min(life or CENTURY, set.written + policy.expire_after - now)
  end
  return life and min(life, CENTURY)
end

local function expire_in(key, seconds)
  call('PEXPIRE', key, string.format('%.0f', math.ceil(seconds * 1000)))
end

-- Gives a set its lifetime. If it is watched, the watch's key gets the same.
local function set_lifetime(set, now, watch_key)
  local life = lifetime_of(set, now)
  if not life then return end
  expire_in(set.key, life)
  if set.policy.step then expire_in(watch_key, life) end
end

