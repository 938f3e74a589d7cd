-- Redisson's plain semaphore: a number of free permits with no owners or leases.
-- KEYS: counter, then a receipt for every step that changes it

local function credit(counter, value, delta, channel)
  local sum = add_number(counter, value, delta)
  if sum > 0 then
    publish(channel, sum)
  end
  return 1
end

-- The receipt holds the permits taken, so that release can undo exactly that.
-- ARGV:   unused but for the channel (9th) and the number of permits (10th)
-- Reply:  {OK, 0, the permits left}; a refusal
-- Repeat: finds its receipt and takes nothing
function steps.acquire(k, _, _, _, _, _, _, _, _, _, count)
  local counter, receipt = KEYS[k + 1], KEYS[last_key]
  local free, taken = read_number(counter) or 0, call('GET', receipt)
  if not taken then
    if free < tonumber(count) then
      return refusal(-1)
    end
    free = call('DECRBY', counter, count)
  end
  call('SET', receipt, taken or count, 'PX', RECEIPT_MS)
  return {OK, 0, free}
end

-- Undoes an acquire that was not handed out, and leaves an empty receipt to stop a late copy.
-- ARGV:   two unused, channel
-- Repeat: finds nothing to give back
function steps.release(k, _, _, channel)
  local counter, receipt = KEYS[k + 1], KEYS[last_key]
  local taken = tonumber(call('GET', receipt)) or 0
  local value = read_number(counter)
  call('SET', receipt, '0', 'PX', RECEIPT_MS)
  if value and taken > 0 then
    credit(counter, value, taken, channel)
  end
  return OK
end

-- The remaining steps take an amount, the channel, flags and a TTL in ms, and reply {OK, number}.

function steps.get(k)
  return {OK, read_number(KEYS[k + 1]) or 0}
end

steps.add = once(function(k, delta, channel)
  return credit(KEYS[k + 1], read_number(KEYS[k + 1]), tonumber(delta), channel)
end)

steps.add_if_exists = once(function(k, delta, channel)
  local value = read_number(KEYS[k + 1])
  return value and credit(KEYS[k + 1], value, tonumber(delta), channel) or 0
end)

steps.try_set = once(function(k, count, channel, _, ttl)
  if read_number(KEYS[k + 1]) then
    return 0
  end
  credit(KEYS[k + 1], nil, tonumber(count), channel)
  return ttl and call('PEXPIRE', KEYS[k + 1], ttl) or 1
end)

-- A debt is not free permits, so it stays.
steps.drain = once(function(k)
  local free = math.max(read_number(KEYS[k + 1]) or 0, 0)
  if free > 0 then
    call('DECRBY', KEYS[k + 1], free)
  end
  return free
end)

steps.expire = once(function(k, _, _, _, ttl)
  return read_number(KEYS[k + 1]) and call('PEXPIRE', KEYS[k + 1], ttl) or 0
end)

steps.delete = once(function(k)
  return read_number(KEYS[k + 1]) and call('DEL', KEYS[k + 1]) or 0
end)
