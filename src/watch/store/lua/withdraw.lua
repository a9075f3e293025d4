-- Removes anomalies from the index, except those of a later revision than ARGV[2].
-- ARGV[3..]: their members. Returns how many it removed.
local revision, members = tonumber(ARGV[2]), {}
for i = 3, #ARGV do
  if (revision_of(ARGV[i]) or 0) <= revision then members[#members + 1] = ARGV[i] end
end
remove(members)
return { #members }
