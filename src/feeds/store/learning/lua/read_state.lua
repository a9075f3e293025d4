-- Returns the state, which is empty if there is none.
return { stored or '' }
