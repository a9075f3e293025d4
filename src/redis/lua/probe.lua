-- Returns the time, and touches nothing. Redis judges the call by its key and by what the script is
-- declared to do, so a full or read-only Redis refuses the variant that is declared as a write.
return exact(clock())
