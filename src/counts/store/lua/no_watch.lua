-- This stands in for the watch's journal.lua in a call that brings no keys of watches or actors.
local watch = false

