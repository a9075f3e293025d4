-- Writing under goforget's linear rule.
-- Once this much has drained, scores are brought back to counts before they lose precision.
local LARGEST_DRAIN = 1e12

function laws.L.add(set, part, now)
  set.latest = max(now, set.latest)
  local drained = drained_at(set, now)
  if drained > LARGEST_DRAIN and not is_frozen(set) then
    set.origin, rescales = set.latest, rescales + 1
    begin_rewrite(set, drained)
    drained = 0
  end
  local packed, least = part.packed, set.policy.prune and 0 or 1
  local new_bins, at = 0, part.bins_at
  while at <= #packed do
    local bin, by, _
    bin, by, _, at = unpack_from('<I2c0dI4', packed, at)
    local score = take(set, bin)
    local count = score and max(least, max(least, score - drained) + by) or by
    if count > 0 then
      put(set, bin, count + drained)
      if not score then new_bins = new_bins + 1 end
    elseif score then
      call('ZREM', set.key, bin)
    end
  end
  return new_bins
end

function laws.L.refusal(part)
  return part.newest > 0 and 'linear'
end

function laws.L.lifetime(set, now)
  local policy = set.policy
  if policy.drain == 0 then return nil end
  local mean = max(1, largest_score(set) - drained_at(set, now)) / policy.drain
  return max(1, floor(mean + policy.sigma * math.sqrt(mean)))
end

