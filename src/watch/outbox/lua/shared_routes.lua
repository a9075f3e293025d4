-- Returns the routes of alerts in KEYS[1], or no bytes if there are none.
return {call('HGET', KEYS[1], 'routes') or ''}
