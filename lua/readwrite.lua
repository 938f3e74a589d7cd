-- Who may enter a read-write lock. Readers and writers take turns: a waiting writer holds back
-- new readers, and a reader that has waited through one write hold goes before the next.
-- The turn key has the last reader's place that has so waited. Writers go in arrival order.

local function admit_waiting_readers(rw, last_place)
  last_place = last_place or last_score(rw.readers)
  if last_place then
    call('SET', rw.turn, whole(last_place), 'PX', QUEUE_TTL_MS)
  end
end

local function has_turn(rw, reader)
  local place = given(reader) and tonumber(call('ZSCORE', rw.readers, reader))
  return place and place <= (tonumber(call('GET', rw.turn)) or 0)
end

local function writer_token(rw)
  return rw.mode == 'write' and call('HGET', rw.holds, '~token')
end

local function depth_of(rw, field)
  return rw.mode and tonumber(call('HGET', rw.lock, field)) or 0
end

-- Each side returns its reply; a BUSY one comes with the waiter in the way and its patience.
local function enter_read(rw, owner, id, lease, flags, label, ticket)
  local depth = depth_of(rw, owner)
  local bar = depth > 0 and bar_reentry(flags, depth)
  if bar then
    return bar
  end
  if rw.mode == 'write' then
    if depth_of(rw, owner .. ':write') == 0 then
      return BUSY
    end
  elseif depth == 0 and not has(flags, 'p') then
    local writer, patience = first_in_queue(rw.writers, rw.clients, ticket)
    if yielded[rw.lock] or writer and not has_turn(rw, ticket) then
      return BUSY, writer, patience
    end
  end
  add_hold(rw, 'read', owner, id, lease, label)
  return OK
end

local function enter_write(rw, owner, id, lease, flags, label, ticket)
  local field = owner .. ':write'
  local depth, token = depth_of(rw, field), nil
  if depth > 0 then
    token = writer_token(rw)
    local bar = bar_reentry(flags, depth, token)
    if bar then
      return bar
    end
    add_hold(rw, 'write', field, id, lease, label)
    return granted(token)
  end
  if rw.mode or yielded[rw.lock] then
    return (depth_of(rw, owner) > 0 and not has(flags, 'l')) and DEADLOCK or BUSY
  end

  local reader, reader_patience = first_in_queue(rw.readers, rw.clients, ticket)
  if has_turn(rw, reader) then
    return BUSY, reader, reader_patience
  end
  local writer, patience = first_in_queue(rw.writers, rw.clients, ticket)
  if writer and writer ~= ticket then
    return BUSY, writer, patience
  end

  token = has(flags, 'f') and mint_token(KEYS[last_key])
  add_hold(rw, 'write', field, id, lease, label)
  if token then
    call('HSET', rw.holds, '~token', token)
  end
  if reader then
    admit_waiting_readers(rw)
  end
  return granted(token)
end

local function some_holder(rw)
  for _, field in ipairs(rw.mode and call('HRANDFIELD', rw.lock, '2') or {}) do
    if field ~= 'mode' then
      return owner_of(field)
    end
  end
end

local function until_next_expiry(rw)
  local ttl = call('PTTL', rw.lock)
  local deadline = tonumber(call('ZRANGE', rw.deadlines, '0', '0', 'WITHSCORES')[2])
  return deadline and math.max(math.min(ttl, deadline - now), 0) or ttl
end

-- ARGV:   as the fair lock's; the flag r asks for the read side
-- Reply:  as the plain lock's
-- Repeat: keeps the place it has, or finds its own id and only renews it
function steps.acquire(k, owner, id, lease, flags, label, outer, _, ticket, channel)
  local rw, reading = view(k, channel), has(flags, 'r')
  local queue = reading and rw.readers or rw.writers
  local reply, ahead, patience
  if prolong(rw, id, lease) then
    reply = granted(not reading and writer_token(rw))
  elseif given(outer) and not field_of(rw, outer) then
    reply = GONE
  else
    reply, ahead, patience = (reading and enter_read or enter_write)(rw, owner, id, lease, flags, label, ticket)
  end

  if reply ~= BUSY then
    rw.queued = leave_queue(queue, rw.clients, ticket) or rw.queued
    return reply
  end
  local place, joined
  if given(ticket) then
    place, joined = join_queue(queue, rw.clients, ticket)
    if reading and rw.mode == 'write' then
      admit_waiting_readers(rw, joined and place)
    end
  end
  local rivals = yielded[rw.lock]
  local obstacle = rw.obstacle or {holder = some_holder(rw)}
  rw.obstacle, obstacle.lapse = obstacle, obstacle.lapse or not patience and until_next_expiry(rw)
  return refusal(rivals and 0 or patience or obstacle.lapse, obstacle.holder, place, ahead, rivals)
end

-- Gives up a place on either side.
-- ARGV:   ticket, channel
-- Repeat: harmless
function steps.leave(k, ticket, channel)
  local rw = view(k, channel)
  if leave_queue(rw.writers, rw.clients, ticket) or leave_queue(rw.readers, rw.clients, ticket) then
    rw.queued, rw.news = true, rw.news or 'read'
  end
  return OK
end
