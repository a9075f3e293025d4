-- Goes on only if the item ARGV[3] still has the value whose SHA-1 is the last argument.
if redis.sha1hex(call('HGET', KEYS[1], ARGV[3]) or '') ~= table.remove(ARGV) then return 'changed' end

