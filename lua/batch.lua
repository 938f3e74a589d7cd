-- How many steps at the front lock_cycle.lua has tried, and the set of those that it left undone.
local tried, undone = 0, nil
