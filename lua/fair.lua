-- The fair lock. Go waiters stand in Redisson's list, which orders them against Java's,
-- and in our queue, which orders them among themselves and tells the living from the dead.
-- KEYS: lock, Redisson's list and deadlines, places, clients, and the fencing counter when needed

-- Redisson's default fairLockWaitTimeout, which each Java grant takes off every deadline.
local JAVA_WAIT_MS = 300000

local function queue_keys(k)
  return KEYS[k + 2], KEYS[k + 3], KEYS[k + 4], KEYS[k + 5]
end

-- Returns whose turn it is, and how long they may take.
local function next_in_line(k, asking)
  local list, deadlines, places, clients = queue_keys(k)
  local ticket, patience = first_in_queue(places, clients, asking)
  while true do
    local head = call('LINDEX', list, '0')
    if not head or (is_ticket(head) and call('ZSCORE', places, head)) then
      return ticket, patience
    end
    local left = is_ticket(head) and 0 or (tonumber(call('ZSCORE', deadlines, head)) or 0) - now
    if left > 0 or not spend_reap() then
      return head, math.max(left, 0)
    end
    call('LPOP', list)
    call('ZREM', deadlines, head)
  end
end

function wake(k, channel)
  deferred[KEYS[k + 1]] = function()
    local list, deadlines, places, clients = queue_keys(k)
    local waiter = call('EXISTS', KEYS[k + 1]) == 0 and next_in_line(k)
    if waiter then
      publish(channel .. ':' .. waiter, '0')
    end
    -- Java prunes an overdue head, and only a client's first waiter keeps its deadline fresh.
    local head = call('LINDEX', list, '0')
    if head and is_ticket(head) then
      call('ZADD', deadlines, 'GT', whole(now + WAITER_TIMEOUT_MS), head)
    end
    tidy_queue(places, clients)
  end
end

-- A deadline that outlasts the grants of the Java waiters ahead, without creeping upward.
local function deadline_behind(list, deadlines, lock_ttl)
  local soonest = now + math.max(lock_ttl, 0) + WAITER_TIMEOUT_MS
  local tail = call('LINDEX', list, '-1')
  if not tail then
    return soonest
  end
  local deadline = tonumber(call('ZSCORE', deadlines, tail)) or 0
  if not is_ticket(tail) then
    soonest = math.max(soonest, math.min(deadline + JAVA_WAIT_MS, soonest + JAVA_WAIT_MS * (call('LLEN', list) + 1)))
  end
  return math.max(deadline, soonest)
end

local function unlist(list, deadlines, ticket)
  if call('ZREM', deadlines, ticket) == 1 then
    -- Grants come from the head; impatient newcomers leave from the tail.
    local near_tail = call('LINDEX', list, '0') ~= ticket and call('LPOS', list, ticket, 'RANK', '-1', 'MAXLEN', '128')
    call('LREM', list, near_tail and '-1' or '1', ticket)
  end
end

local function join(k, ticket, lock_ttl)
  local list, deadlines, places, clients = queue_keys(k)
  local place, joined = join_queue(places, clients, ticket)
  if joined then
    unlist(list, deadlines, ticket)
    call('ZADD', deadlines, deadline_behind(list, deadlines, lock_ttl), ticket)
    call('RPUSH', list, ticket)
  elseif call('ZADD', deadlines, 'GT', whole(now + WAITER_TIMEOUT_MS), ticket) == 1 then
    call('LPUSH', list, ticket) -- Java pruned it, and Java prunes only the head
  end
  return place
end

local function leave(k, ticket)
  if given(ticket) then
    local list, deadlines, places, clients = queue_keys(k)
    leave_queue(places, clients, ticket)
    unlist(list, deadlines, ticket)
  end
end

-- ARGV:   as the plain lock's, then ticket (none for a single attempt), channel
-- Reply:  as the plain lock's
-- Repeat: keeps the place it has, or finds its own id and only renews it
function steps.acquire(k, owner, id, lease, flags, label, outer, min_hold, ticket, channel)
  local lock = KEYS[k + 1]
  local reply, holder = enter_held(lock, owner, id, lease, flags, label, outer, min_hold)
  local ahead, retry_ms
  if not reply then
    ahead, retry_ms = next_in_line(k, ticket)
    reply = (ahead and ahead ~= ticket) and BUSY or take_free(lock, owner, id, lease, flags, label, min_hold)
  end

  wake(k, channel)
  if reply ~= BUSY then
    leave(k, ticket)
    return reply
  end
  local lock_ttl = call('PTTL', lock)
  return refusal(retry_ms or lock_ttl, holder, given(ticket) and join(k, ticket, lock_ttl), ahead)
end

-- Gives up a place.
-- ARGV:   ticket, channel
-- Repeat: harmless
function steps.leave(k, ticket, channel)
  leave(k, ticket)
  wake(k, channel)
  return OK
end
