-- Returns the staging keys in the list of large uploads, KEYS[1], that have been silent for too long.
local SILENT_SECONDS = 20
local latest = call('TIME')[1] - SILENT_SECONDS
return try('ZRANGE', KEYS[1], '-inf', latest, 'BYSCORE', 'LIMIT', '0', '100') or {}
