-- Takes the lease, and returns the progress.
if not is_free() then return 'wait' end
hold()
if call('EXISTS', old) == 1 then
  call('HDEL', records, '!token', '!paused', '!pending', '!minute', '!sent', '!grouped')
end
keep()
return { call('HGET', records, '!progress') or '' }
