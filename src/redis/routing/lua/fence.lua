-- Adds to the replication stream, and leaves nothing behind. KEYS[1]: a key that nothing else uses.
call('HSET', KEYS[1], 'a', 'a')
return call('UNLINK', KEYS[1])
