-- Takes the name ARGV[2] out of the directory, if that still has the revision ARGV[3]. Returns the revision.
if revision == ARGV[3] then
  call('ZREM', KEYS[1], ARGV[2])
  if call('ZCARD', KEYS[1]) == 1 then call('ZREM', KEYS[1], REVISION) end
end
return { revision }
