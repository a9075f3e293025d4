-- Runs the commands in ARGV[2..], and leaves the version of the index as it is.
return run_commands(2, call, '')
