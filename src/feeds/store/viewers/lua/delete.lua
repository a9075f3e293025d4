return call('UNLINK', unpack(KEYS)) > 0 and 'ok' or 'missing'
