-- Returns the version of the index, and the replies to the commands in ARGV[2..].
return run_commands(2, call, version)
