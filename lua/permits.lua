-- Leased permits, granted in arrival order. With the flag s the limit is stored: the name holds
-- the number of free permits, as in Redisson. Without it, each request brings its limit.
-- KEYS: name, permits (the name again without a stored limit), places, clients

-- Members in one command: Lua can unpack about 8,000 values.
local CHUNK = 1000

-- Returns a hold's short id, its number of permits and its limit. Java's has one permit.
local function size_of(id)
  local name, count, limit = string.match(id, '^(~%S+) (%d+) (%d+) ')
  return name, tonumber(count) or 1, tonumber(limit)
end

-- Runs a command over all of a hold's members, and returns the sum of the replies.
local function over_permits(command, permits, id, score)
  local name, count = size_of(id)
  local sum = 0
  for first = 1, count, CHUNK do
    local arguments = {}
    for number = first, math.min(first + CHUNK - 1, count) do
      arguments[#arguments + 1] = score
      arguments[#arguments + 1] = number == 1 and id or name .. '#' .. number
    end
    sum = sum + call(command, permits, unpack(arguments))
  end
  return sum
end

local function give_back(sem, count)
  sem.used, sem.news = sem.used - count, sem.news or count > 0
  if sem.free and count > 0 then
    sem.free = call('INCRBY', sem.name, count)
  end
end

local function room_in(sem)
  return sem.free or (sem.limit or 0) - sem.used
end

local function announce(sem)
  if not sem.stored then
    local latest = last_score(sem.permits)
    if latest then
      call('PEXPIREAT', sem.permits, whole(latest))
    end
  end
  -- A waiter that brings its own limit may find room where the last caller's had none.
  if sem.channel and sem.news and (room_in(sem) > 0 or not sem.stored and not sem.granted) then
    publish(sem.channel, math.max(room_in(sem), 1))
  end
  if sem.queued then
    tidy_queue(sem.places, sem.clients)
  end
end

-- Returns the semaphore as this script has left it so far, with expired permits reclaimed.
local views = {}
local function view(k, flags, channel)
  local name, stored = KEYS[k + 1], has(flags, 's') and true or false
  local sem = views[name]
  if not sem then
    sem = {name = name, permits = KEYS[k + 2], places = KEYS[k + 3], clients = KEYS[k + 4], stored = stored}
    if stored then
      sem.free = read_number(name)
    else
      check_permits(name)
    end
    sem.used = call('ZCARD', sem.permits)
    -- Removing a range is cheap, so it takes little of the budget.
    local expired = math.min(call('ZCOUNT', sem.permits, '-inf', now_text), 4 * reap_budget)
    if expired > 0 then
      reap_budget = reap_budget - math.ceil(expired / 4)
      give_back(sem, call('ZREMRANGEBYRANK', sem.permits, '0', expired - 1))
    end
    views[name] = sem
    deferred[name] = function() announce(sem) end
  elseif sem.stored ~= stored then
    reject('the name is used with both a stored and a given limit')
  end
  sem.channel = sem.channel or channel
  return sem
end

local function deadline_of(sem, id)
  local deadline = tonumber(call('ZSCORE', sem.permits, id))
  return deadline and deadline > now and deadline
end

local function prolong(sem, id, lease)
  local deadline = deadline_of(sem, id)
  if deadline and lease ~= '0' then
    call('ZREM', sem.permits, '') -- over maxmemory, a script may not start with ZADD
    -- A repeat must change something, or the WAIT behind it would confirm nothing.
    over_permits('ZADD', sem.permits, id, math.max(deadline + 1, now + lease))
  end
  return deadline
end

-- One client's hand-offs travel side by side, each with the release that makes its room,
-- so one that arrives early takes nothing from those it passes.
local function follows_only_own(sem, ticket)
  local client = client_of(ticket)
  for _, other in ipairs(call('ZRANGE', sem.places, '0', '15')) do
    if other == ticket or client_of(other) ~= client then
      return other == ticket
    end
  end
end

-- ARGV:   owner, id, lease_ms, flags, three unused, ticket (none for a single attempt), channel
-- Reply:  {OK, 0, the room left}; a refusal
-- Repeat: keeps the place it has, or finds its own id and only renews it
function steps.acquire(k, _, id, lease, flags, _, _, _, ticket, channel)
  local sem = view(k, flags, channel)
  local _, count, limit = size_of(id)
  sem.limit = limit
  if not prolong(sem, id, lease) then
    if sem.stored and not sem.free then
      reject('no limit is stored')
    elseif sem.stored and count > sem.free + sem.used then
      reject(count .. ' permits are more than the limit of ' .. (sem.free + sem.used))
    end

    local ahead, patience = first_in_queue(sem.places, sem.clients, ticket)
    local behind = ahead and ahead ~= ticket and not (has(flags, 'p') and follows_only_own(sem, ticket))
    local rivals = yielded[sem.name]
    if rivals or behind or count > room_in(sem) then
      if not behind and count > room_in(sem) then
        patience = math.max(tonumber(call('ZRANGE', sem.permits, '0', '0', 'WITHSCORES')[2]) - now, 0)
      end
      local place = given(ticket) and join_queue(sem.places, sem.clients, ticket)
      return refusal(rivals and 0 or patience, nil, place, ahead, rivals)
    end

    if sem.stored then
      sem.free = call('DECRBY', sem.name, count)
    end
    over_permits('ZADD', sem.permits, id, whole(now + lease))
    sem.used, sem.granted = sem.used + count, true
  end

  if leave_queue(sem.places, sem.clients, ticket) then
    sem.queued, sem.news = true, true
  end
  return {OK, 0, room_in(sem)}
end

-- ARGV:   owner, id, lease_ms (0 only checks), flags
-- Reply:  OK; GONE
-- Repeat: harmless, a deadline never moves back
function steps.renew(k, _, id, lease, flags)
  return prolong(view(k, flags), id, lease) and OK or GONE
end

-- Returns a hold's permits. Only members that it removes are credited, so none counts twice.
-- ARGV:   owner, id, channel, flags, this client's own listeners if it offers the room to others
-- Reply:  OK; GONE
-- Repeat: GONE
function steps.release(k, _, id, channel, flags, own_listeners)
  local sem = view(k, flags, channel)
  local live = reap_budget > 0 or deadline_of(sem, id) -- with budget left, the expired have gone
  local _, count, limit = size_of(id)
  local removed = over_permits('ZREM', sem.permits, id)
  sem.limit = limit
  give_back(sem, removed)
  if own_listeners and room_in(sem) > 0 then
    offer(sem.name, channel, room_in(sem), own_listeners + other_clients(sem.clients))
  end
  return live and removed == count and OK or GONE
end

-- Gives up a place.
-- ARGV:   ticket, channel, flags
-- Repeat: harmless
function steps.leave(k, ticket, channel, flags)
  local left = leave_queue(KEYS[k + 3], KEYS[k + 4], ticket)
  local sem = view(k, flags, channel)
  sem.queued, sem.news = true, sem.news or left
  return OK
end
