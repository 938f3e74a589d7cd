-- Counting permits, and changing a stored limit.
-- ARGV:  an amount or a permit, channel, flags
-- Reply: {OK, number}

-- Reply: {OK, permits in use, the stored limit or 0}
function steps.usage(k, _, channel, flags)
  local sem = view(k, flags, channel)
  return {OK, call('ZCOUNT', sem.permits, '(' .. now_text, '+inf'), sem.free and sem.free + sem.used or 0}
end

local function move_limit(sem, delta)
  if (sem.free or 0) + sem.used + delta < 0 then
    reject('the limit would fall below 0')
  end
  sem.free, sem.news = add_number(sem.name, sem.free, delta), true
  return 1
end

-- Permits that are out count against the new limit, even if the old one was lost.
local function set_limit(sem, limit)
  return move_limit(sem, limit - (sem.free or 0) - sem.used)
end

steps.set = once(function(k, limit, channel, flags)
  return set_limit(view(k, flags, channel), limit)
end)

steps.try_set = once(function(k, limit, channel, flags)
  local sem = view(k, flags, channel)
  return sem.free and 0 or set_limit(sem, limit)
end)

steps.add = once(function(k, delta, channel, flags)
  local sem = view(k, flags, channel)
  return sem.free and move_limit(sem, tonumber(delta)) or reject('no limit is stored')
end)

steps.delete = once(function(k, _, channel, flags)
  local sem = view(k, flags, channel)
  sem.free, sem.used = nil, 0
  local existed = call('UNLINK', sem.name, sem.permits) > 0
  publish(channel, '0')
  return existed and 1 or 0
end)

-- ARGV: unused, channel, flags, the holder's first permit
steps.evict = once(function(k, _, channel, flags, member)
  local sem = view(k, flags, channel)
  local count = deadline_of(sem, member) and over_permits('ZREM', sem.permits, member) or 0
  give_back(sem, count)
  return math.min(count, 1)
end)
