-- What a script builds up over its batch of steps.
local replies = {} -- by step

-- Wake-ups and tidying wait for the end of the script, by key. A lock that a later step
-- takes again then wakes nobody, and a queue is tidied once however many steps used it.
local deferred = {}
