-- Adds the names ARGV[2..] to the directory.
-- The time keeps a directory that was emptied from coming back to a revision that it had.
call('ZADD', KEYS[1], exact(math.max(revision + 1, math.floor(clock() * 1e6))), REVISION)
for i = 2, #ARGV do call('ZADD', KEYS[1], '0', ARGV[i]) end
return 'ok'
