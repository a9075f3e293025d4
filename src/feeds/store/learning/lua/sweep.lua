-- Drops the fields ARGV[3..], whose items have left the catalog.
drop_fields({ unpack(ARGV, 3) })
return 'ok'
