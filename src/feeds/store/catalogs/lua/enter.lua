-- Adds the names ARGV[2..] to the directory.
for i = 2, #ARGV do
  if not try('ZADD', KEYS[1], '0', ARGV[i]) then return 'foreign' end
end
return 'ok'
