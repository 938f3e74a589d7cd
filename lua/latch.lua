-- Redisson's count-down latch: the count left, absent once it is open.
-- KEYS:  latch, then a receipt for every step that changes it
-- ARGV:  an amount, channel
-- Reply: {OK, number}

local function count_of(k)
  return math.max(read_number(KEYS[k + 1]) or 0, 0)
end

local function open(k, channel)
  call('DEL', KEYS[k + 1])
  publish(channel, '0')
  return 1
end

-- Writes without changing anything.
local function touch(latch)
  if call('EXISTS', latch) == 1 then
    return call('INCRBY', latch, '0')
  end
  call('DEL', latch) -- a full server lets only a script that has begun to write add a key
  call('SET', latch, '0')
  return call('DEL', latch)
end

local touched

-- Passes an open latch, and takes nothing. The script must still write once, or the WAIT behind
-- it would not show that the replicas have the opening, and that this server is still the master.
-- Reply: OK; a refusal
function steps.acquire(k)
  if count_of(k) > 0 then
    return refusal(call('PTTL', KEYS[k + 1]))
  end
  touched = touched or touch(KEYS[k + 1])
  return OK
end

function steps.get(k)
  return {OK, count_of(k)}
end

steps.try_set = once(function(k, count, channel)
  if read_number(KEYS[k + 1]) then
    return 0
  end
  call('SET', KEYS[k + 1], count)
  publish(channel, '1')
  return 1
end)

steps.count_down = once(function(k, _, channel)
  local count = read_number(KEYS[k + 1])
  if count and count > 1 then
    return call('DECR', KEYS[k + 1])
  end
  return count and open(k, channel) or 0
end)

steps.delete = once(function(k, _, channel)
  return read_number(KEYS[k + 1]) and open(k, channel) or 0
end)
