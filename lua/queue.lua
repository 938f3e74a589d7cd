-- Arrival order among Go waiters.
--   places   zset of ticket -> place. A ticket is "~<client>.<number>".
--   clients  zset of client -> when it counts as dead
-- A client's first waiter asks again about once a second, which keeps all its tickets alive.
-- So the waiters of a dead client lapse together.
local WAITER_TIMEOUT_MS = 5000

local function is_ticket(entry)
  return string.sub(entry, 1, 1) == '~'
end

local function client_of(ticket)
  return string.match(ticket, '^[^.]*')
end

local function spend_reap()
  reap_budget = reap_budget - 1
  return reap_budget >= 0
end

-- Returns the first live ticket, how long its client may stay silent, and its place.
local function first_in_queue(places, clients)
  while true do
    local ticket, place = unpack(call('ZRANGE', places, '0', '0', 'WITHSCORES'))
    if not ticket then
      return nil
    end
    local patience = (tonumber(call('ZSCORE', clients, client_of(ticket))) or 0) - now
    if patience > 0 or not spend_reap() then
      return ticket, math.max(patience, 0), tonumber(place)
    end
    call('ZREM', places, ticket)
  end
end

local function last_score(zset)
  return tonumber(call('ZRANGE', zset, '-1', '-1', 'WITHSCORES')[2])
end

-- A queue outlasts its last waiter's timeout, then goes by itself.
local function keep_queue(key)
  call('PEXPIRE', key, 2 * WAITER_TIMEOUT_MS)
end

-- Notes that a ticket's client is alive. It comes before anything that judges the queue,
-- so that a slow client does not prune itself.
local alive = {}
local function show_life(clients, ticket)
  if given(ticket) and not alive[clients] then
    call('ZREMRANGEBYSCORE', clients, '-inf', now_text)
    call('ZADD', clients, now + WAITER_TIMEOUT_MS, client_of(ticket))
    keep_queue(clients)
    alive[clients] = true
  end
end

-- Returns the ticket's place, and true if it has only now joined.
local function join_queue(places, clients, ticket)
  show_life(clients, ticket)
  local place = tonumber(call('ZSCORE', places, ticket))
  local joined = not place
  if joined then
    place = math.max((last_score(places) or 0) + 1, now_us)
    call('ZADD', places, string.format('%.0f', place), ticket)
  end
  keep_queue(places)
  return place, joined
end

local function leave_queue(places, ticket)
  return given(ticket) and call('ZREM', places, ticket) == 1
end

-- Removes the list of clients once none of the queues that use it is left.
local function tidy_queue(clients, ...)
  if call('EXISTS', ...) == 0 then
    call('DEL', clients)
  end
end

-- Returns how many other Go clients are waiting. They have places, so need no offer.
local function other_clients(clients)
  return math.max(call('ZCARD', clients) - 1, 0)
end
