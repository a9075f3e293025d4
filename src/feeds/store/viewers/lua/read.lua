-- Returns the log from the position ARGV[2].
if has_format_1 then return { 'migrate' } end
return { 'log', read_from(tonumber(ARGV[2])) }
