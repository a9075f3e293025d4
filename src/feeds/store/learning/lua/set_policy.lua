-- Changes a policy, and returns all of its stored fields. ARGV[3], ARGV[4]: the new rate of each
-- clock, or nothing. ARGV[5..]: fields and their JSON, which is null for one that is to go.
for which = 1, 2 do state.exponents[which] = exponent_at(which, state.latest) end
state.since = state.latest
for which = 1, 2 do state.rates[which] = tonumber(ARGV[2 + which]) or state.rates[which] end

for i = 5, #ARGV, 2 do
  if ARGV[i + 1] == 'null' then
    call('HDEL', POLICY, ARGV[i])
  else
    call('HSET', POLICY, ARGV[i], ARGV[i + 1])
  end
end
state.rules_stamp = fresh_stamp
save_state()
return call('HGETALL', POLICY)
