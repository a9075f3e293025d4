-- Returns 1 if the user's ACL denies the command ARGV[2..], and 0 if it does not or Redis cannot tell.
local can_tell, allowed = pcall(function() return redis.acl_check_cmd(unpack(ARGV, 2)) end)
return (can_tell and not allowed) and 1 or 0
