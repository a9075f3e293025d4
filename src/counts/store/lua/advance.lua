-- Does one page of a distribution's unfinished work. KEYS: the set and its baseline.
local refusal, set, baseline = load_both(KEYS[1], KEYS[2], clock())
return refusal or advance_both(set, baseline)
