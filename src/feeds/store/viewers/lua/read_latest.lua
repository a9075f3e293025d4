-- Returns the last few blocks of a viewer's log, latest first. The scores are those of head.lua.
local BLOCKS = 8
return try('ZRANGE', KEYS[1], '(1125899906842624', '1099511627776', 'BYSCORE', 'REV', 'LIMIT', '0', BLOCKS) or 'foreign'
