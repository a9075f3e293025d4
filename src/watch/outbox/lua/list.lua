-- Returns the directory of outboxes, KEYS[1]: an id and an entry for each.
return call('HGETALL', KEYS[1])
