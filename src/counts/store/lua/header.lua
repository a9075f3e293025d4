-- A distribution's set: its policy at rank 0, its state at rank 1, and its bins from FIRST_BIN.
-- header.rs has the layout, and reads and writes the same one.
local FIRST_BIN, DEAD_BELOW, CENTURY = 2, 0.001, 3155760000
local PRUNE, EXPECTED, PINNED, EXPIRES, BASELINE, WATCH_SETTINGS, GRACE = 1, 2, 4, 8, 16, 32, 64
-- The flags of the layout, which follows the policy from format 2 on.
local STANDARD_SCALE, OWN_SCALE, EVICTING, RECOUNT, COPYING = 1, 2, 4, 8, 16
local FIRST_PASS, SECOND_PASS, SWEEPING = 32, 64, 128
-- The format of a set from which max_bins has dropped bins. It ends with the sum of their scores.
local CAPPED_FORMAT = 3
-- At this scale most scores can be whole numbers, which Redis stores and compares more cheaply.
local UNIT = 2 ^ 44
local STATE = '<c2ddddddd'

local exp, min, max, unpack_from, band = math.exp, math.min, math.max, struct.unpack, bit.band
-- The laws of decay by their letter, each filled in by its own file. A law has:
--   keeps_total                       whether z is the sum of the scores
--   settings_bytes, read_settings     what it adds to the end of the policy
--   score_of(set, count, now)         the score that stands for a count at that time
--   carried(set, score)               a score from before a rescale, as it is after
-- and in scripts that write:
--   refusal(part)                     why it cannot count a part, if it cannot
--   add(set, part, now, fast_rate)    counts a part. It returns how many of its bins are new, and
--                                     whether it may have left others long dead
--   lifetime(set, now)                the seconds until nothing is left, if that ever happens
local laws = {}
local headers = {}

local function parse_policy(member)
  local letter, flags, half_life, max_bins, at = unpack_from('<c1BdI4', member, 3)
  local law = laws[letter]
  -- GRACE comes only with WATCH_SETTINGS.
  if not law or flags >= 2 * GRACE or band(flags, GRACE + WATCH_SETTINGS) == GRACE then return nil, 'newer' end
  local expires, has_baseline = band(flags, EXPIRES) ~= 0, band(flags, BASELINE) ~= 0
  local watch_bytes = flags >= GRACE and 16 or flags >= WATCH_SETTINGS and 12 or 0
  local length = 16 + (expires and 8 or 0) + (has_baseline and 8 or 0) + law.settings_bytes + watch_bytes
  if #member < length then return nil, 'foreign' end

  -- `member` is the policy alone, as format 1 holds it.
  local policy = {
    member = '\255\1' .. member:sub(3, length), law = law, rate = math.log(2) / half_life,
    max_bins = max_bins, prune = band(flags, PRUNE) ~= 0, pinned = band(flags, PINNED) ~= 0,
  }
  if expires then policy.expire_after, at = unpack_from('<d', member, at) end
  if has_baseline then
    local slow, slow_flags = unpack_from('<d', member, at), band(flags, PRUNE + EXPIRES) + EXPECTED
    policy.baseline = policy.member:sub(1, 3) .. struct.pack('<BdI4', slow_flags, slow, max_bins)
      .. member:sub(17, at - 1)
  end
  if law.read_settings then law.read_settings(policy, member, at) end
  if watch_bytes > 0 then
    local step, keep_history, once_per = unpack_from('<I4I4I4', member, length - watch_bytes + 1)
    policy.step, policy.keep_history = step > 0 and step or nil, keep_history
    policy.once_per = once_per > 0 and once_per or nil
    policy.grace = flags >= GRACE and unpack_from('<I4', member, length - 3) or nil
  end
  return policy
end

-- Reads the layout into `header`. Returns nil, or why it cannot be read.
local function parse_layout(header, member, at, is_capped)
  local flags = member:byte(at)
  if not flags then return 'foreign' end
  local function has(flag) return band(flags, flag) ~= 0 end
  local pass = has(FIRST_PASS) and 1 or has(SECOND_PASS) and 2 or nil
  local length = at + (has(OWN_SCALE) and 8 or 0) + (has(COPYING) and 4 or 0) + (pass and 16 or 0)
  if #member ~= length + (is_capped and 8 or 0) then return 'foreign' end
  if is_capped then header.dropped = unpack_from('<d', member, length + 1) end
  at = at + 1
  if has(STANDARD_SCALE) then header.scale = UNIT end
  if has(OWN_SCALE) then header.scale, at = unpack_from('<d', member, at) end
  if flags < EVICTING then return nil end
  local work = { evicting = has(EVICTING), recount = has(RECOUNT), sweeping = has(SWEEPING), pass = pass }
  if has(COPYING) then work.to_copy, at = unpack_from('<I4', member, at) end
  if pass then work.carry, work.moved = unpack_from('<dd', member, at) end
  header.work = work
end

-- Returns the policy, the scale and any unfinished work in the first member, or nil and why not.
local function parse_header(member)
  local header = headers[member]
  if header then return header end
  local mark, format = member:byte(1, 2)
  if mark ~= 255 or not format then return nil, 'foreign' end
  if format > CAPPED_FORMAT then return nil, 'newer' end
  if #member < 16 or format == 0 then return nil, 'foreign' end
  local policy, problem = parse_policy(member)
  if not policy then return nil, problem end
  header = { policy = policy, scale = 1 }
  if format > 1 then problem = parse_layout(header, member, #policy.member + 1, format == CAPPED_FORMAT) end
  if format == 1 and #member ~= #policy.member then problem = 'foreign' end
  if problem then return nil, problem end
  -- Unfinished work is changed in place, so two sets must not share it.
  if not header.work then headers[member] = header end
  return header
end

-- Returns the set at a key, or nil and why not: missing, expired, foreign or newer.
-- A caller that loads many can pass a table to fill, which spares the garbage collector.
local function load(key, now, set)
  local head = try('ZRANGE', key, '0', '1')
  if not head then return nil, 'foreign' end
  local member, stored = head[1], head[2]
  if not member then return nil, 'missing' end
  local header, problem = headers[member]
  if not header then header, problem = parse_header(member) end
  if not header then return nil, problem end
  if not stored or #stored ~= 58 then return nil, 'foreign' end
  set = set or {}
  local tag
  tag, set.z, set.origin, set.latest, set.exposure, set.written, set.spread, set.overlap =
    unpack_from(STATE, stored)
  if tag ~= '\255\0' then return nil, 'foreign' end
  local policy = header.policy
  if policy.expire_after and set.written + policy.expire_after <= now then return nil, 'expired' end
  set.key, set.member, set.stored = key, member, stored
  set.policy, set.scale, set.work, set.dropped = policy, header.scale, header.work, header.dropped
  return set
end

local function is_not_ours(problem)
  return problem == 'foreign' or problem == 'newer'
end

local function bin_count(set)
  return call('ZCARD', set.key) - FIRST_BIN
end

-- The score that a stored number stands for. They differ only during a rewrite: see paging.lua.
local function decoded(set, stored)
  stored = tonumber(stored)
  if stored < 0 then return -stored end
  if set.work and set.work.pass == 1 then return set.policy.law.carried(set, stored) end
  return stored
end

local function score_at(set, rank)
  return decoded(set, call('ZRANGE', set.key, rank, rank, 'WITHSCORES')[2])
end

-- The law of half-lives, by forward decay. A score is the count at the origin, times the scale.
laws.E = {
  keeps_total = true,
  settings_bytes = 0,
  score_of = function(set, count, now)
    return count * set.scale * exp(set.policy.rate * (max(now, set.latest) - set.origin))
  end,
  carried = function(set, score)
    return score * set.work.carry
  end,
}

