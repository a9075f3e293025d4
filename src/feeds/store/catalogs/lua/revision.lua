-- The directory's revision rises whenever a name is entered. It is the score of the last member.
local REVISION = '\255\255'
local revision = try('ZSCORE', KEYS[1], REVISION)
if revision == nil then return 'foreign' end
revision = revision or '0'
