-- Arrival order among Go waiters.
--   places   zset of ticket -> place. A ticket is "~<client>.<number>".
--   clients  zset of client -> when it counts as dead
-- A client's first waiter asks again about once a second, which keeps all its tickets alive.
-- So the waiters of a dead client lapse together.
local WAITER_TIMEOUT_MS, QUEUE_TTL_MS = 5000, '10000'

local function is_ticket(entry)
  return string.sub(entry, 1, 1) == '~'
end

local function client_of(ticket)
  return string.match(ticket, '^[^.]*')
end

-- The place that this script last gave in each queue, until a ticket leaves it.
local newest = {}

local function remove_ticket(places, ticket)
  newest[places] = nil
  return call('ZREM', places, ticket) == 1
end

local function spend_reap()
  reap_budget = reap_budget - 1
  return reap_budget >= 0
end

-- Returns the first live ticket, and how long its client may stay silent.
-- The client of the asking ticket is alive, however late it is.
local function first_in_queue(places, clients, asking)
  while true do
    local ticket = call('ZRANGE', places, '0', '0')[1]
    if not ticket then
      return nil
    end
    local client = client_of(ticket)
    local patience = asking and client_of(asking) == client and WAITER_TIMEOUT_MS
      or (tonumber(call('ZSCORE', clients, client)) or 0) - now
    if patience > 0 or not spend_reap() then
      return ticket, math.max(patience, 0)
    end
    remove_ticket(places, ticket)
  end
end

local function last_score(zset)
  return tonumber(call('ZRANGE', zset, '-1', '-1', 'WITHSCORES')[2])
end

-- A queue outlasts its last waiter's timeout, then goes by itself.
local function keep_queue(key)
  call('PEXPIRE', key, QUEUE_TTL_MS)
end

-- Every use of a queue is a heartbeat, grants too: a line that only moves is never refused.
local alive = {}
local function show_life(places, clients, ticket)
  if not alive[places] then
    keep_queue(places)
    call('ZREMRANGEBYSCORE', clients, '-inf', now_text)
    call('ZADD', clients, whole(now + WAITER_TIMEOUT_MS), client_of(ticket))
    keep_queue(clients)
    alive[places] = true
  end
end

-- Returns the ticket's place, and true if it has only now joined.
local function join_queue(places, clients, ticket)
  local place = tonumber(call('ZSCORE', places, ticket))
  local joined = not place
  if joined then
    local last = newest[places] or last_score(places)
    place = math.max((last or 0) + 1, now_us)
    call('ZADD', places, whole(place), ticket)
    newest[places] = place
    alive[places] = last and alive[places] -- a new key has no TTL yet
  end
  show_life(places, clients, ticket)
  return place, joined
end

-- Returns true if the ticket had a place.
local function leave_queue(places, clients, ticket)
  if given(ticket) and remove_ticket(places, ticket) then
    show_life(places, clients, ticket)
    return true
  end
end

local function tidy_queue(places, clients)
  if call('EXISTS', places) == 0 then
    call('DEL', clients)
  end
end

-- Returns how many other Go clients are waiting. They have places, so need no offer.
local function other_clients(clients)
  return math.max(call('ZCARD', clients) - 1, 0)
end
