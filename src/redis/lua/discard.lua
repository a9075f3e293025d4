-- Removes staging keys after an upload failed.
call('UNLINK', unpack(KEYS))
return 'ok'
