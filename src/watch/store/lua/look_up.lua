-- Returns some anomalies with their records: for each of ARGV[2..], those whose members begin with it.
local MOST = 100
local members = {}
for i = 2, #ARGV do
  if #members == MOST then break end
  for _, member in ipairs(starting_with(ARGV[i], MOST - #members)) do members[#members + 1] = member end
end
return with_records({}, members)
