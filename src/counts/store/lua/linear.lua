-- goforget's linear rule; linear.rs is its twin for reads. A score is the count plus all that has
-- drained since the origin, so a bin that ran dry loses nothing more before its next increment.
local function drained_at(set, now)
  return set.policy.drain * (max(now, set.latest) - set.origin)
end

laws.L = {
  keeps_total = false,
  settings_bytes = 16,
  read_settings = function(policy, member, at)
    policy.drain, policy.sigma = unpack_from('<dd', member, at)
  end,
  score_of = function(set, count, now)
    return count + drained_at(set, now)
  end,
  carried = function(set, score)
    return max(0, score - set.work.carry)
  end,
}

