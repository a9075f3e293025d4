-- Returns the progress, the alerts that wait, and then a number above 0 for each of these: the
-- lease can be had, a record needs attention by the time ARGV[3], one may be sent.
local woken = call('ZRANGE', timers, '-inf', ARGV[3], 'BYSCORE', 'LIMIT', 0, 1)
return {
  call('HGET', records, '!progress') or '',
  tonumber(call('HGET', records, '!waiting') or 0),
  is_free() and 1 or 0,
  #woken + call('EXISTS', old),
  call('EXISTS', ready),
}
