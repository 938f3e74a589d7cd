-- Adding, extending and dropping the holds of a read-write lock.
-- KEYS: lock, holds, deadlines, waiting readers, waiting writers, clients, turn,
--       and the fencing counter when needed

-- A TTL this close to the latest deadline is not worth a look at Java's readers.
local TTL_SLACK_MS = 1000
local SCAN_READERS = 64

-- The side keys last a little longer, since a slot move shifts each key's expiry by its own delay.
local function set_ttl(rw, ms)
  local longer = whole(ms + TTL_SLACK_MS)
  call('PEXPIRE', rw.lock, whole(ms))
  call('PEXPIRE', rw.holds, longer)
  call('PEXPIRE', rw.deadlines, longer)
end

local function delete_all(rw)
  call('UNLINK', rw.lock)
  redis.pcall('UNLINK', rw.holds, rw.deadlines)
  rw.news, rw.mode, rw.covered, rw.obstacle = rw.news or rw.mode, nil, nil, nil
end

-- Returns the field that a hold counts in, if it still does, and that field's count.
local function field_of(rw, id)
  local _, epoch, field = parse_shared_record(call('HGET', rw.holds, id) or '')
  local count = field and call('HGET', rw.holds, field) == epoch and call('HGET', rw.lock, field)
  return count and field, count
end

-- Any further arguments are records to remove with it.
local function remove_field(rw, field, ...)
  call('HDEL', rw.lock, field)
  if not is_writer(field) then
    call('HDEL', rw.holds, field, ...)
    -- During a slot move the marker may be out of reach. It expires by itself.
    redis.pcall('DEL', marker_of(rw.lock, field, '1'))
  else
    call('HDEL', rw.holds, field, '~token', ...)
    call('HSET', rw.lock, 'mode', 'read')
    rw.mode, rw.news = 'read', 'write'
  end
end

-- Returns what field_of did. The caller settles the lock afterwards.
local function drop(rw, id)
  local field, count = field_of(rw, id)
  call('ZREM', rw.deadlines, id)
  if count == '1' then
    remove_field(rw, field, id)
  else
    call('HDEL', rw.holds, id)
    if field then
      call('HINCRBY', rw.lock, field, '-1')
    end
  end
  return field, count
end

local function java_ttl(rw)
  local ttl, fields = 0, call('HGETALL', rw.lock)
  local only_java = call('EXISTS', rw.deadlines) == 0 -- Go may have entered under a Java owner
  for i = 1, #fields, 2 do
    local field = fields[i]
    if field ~= 'mode' and (only_java or call('HEXISTS', rw.holds, field) == 0) then
      ttl = math.max(ttl, is_writer(field) and call('PTTL', rw.lock) or marker_ttl(rw.lock, field, tonumber(fields[i + 1])))
    end
  end
  return ttl
end

-- Frees the lock if nobody live is left, or fits its TTL to those who are.
local function settle(rw)
  rw.unsettled, rw.covered, rw.obstacle = nil, nil, nil
  local size = call('HLEN', rw.lock)
  if size <= 1 then
    return delete_all(rw)
  end
  local ttl = (last_score(rw.deadlines) or 0) - now
  if ttl <= 0 and call('EXISTS', rw.deadlines) == 0
      or size <= SCAN_READERS and call('PTTL', rw.lock) - ttl > TTL_SLACK_MS then
    ttl = math.max(ttl, java_ttl(rw))
    if ttl <= 0 then
      return delete_all(rw)
    end
    set_ttl(rw, ttl)
  end
end

local function reap(rw)
  local expired = reap_budget > 0
    and call('ZRANGEBYSCORE', rw.deadlines, '-inf', now_text, 'LIMIT', '0', math.ceil(reap_budget / 4)) or {}
  local counted = false
  for _, id in ipairs(expired) do
    counted = drop(rw, id) or counted
  end
  reap_budget = reap_budget - 4 * #expired
  if counted then
    settle(rw)
  end
end

-- After a write hold Java's readers all need a 1, and a thread about to sleep needs a 0.
local function announce(rw)
  if rw.unsettled then
    settle(rw)
  end
  if rw.channel and rw.news and rw.mode ~= 'write' then
    if rw.news ~= 'write' or publish(rw.channel, '1') > 0 then
      publish(rw.channel, '0')
    end
  end
  if rw.queued and call('EXISTS', rw.readers, rw.writers) == 0 then
    call('DEL', rw.clients, rw.turn)
  end
end

-- Returns the lock as this script has left it so far, with expired holds gone. A run of steps
-- shares its work through:
--   covered    the TTL that the keys have at least
--   obstacle   what a refusal says of the holders
--   unsettled  a reader has left, and the first step that is not a release must settle
local views = {}
local function view(k, channel, releasing)
  local lock = KEYS[k + 1]
  local rw = views[lock]
  if not rw then
    rw = {
      lock = lock, holds = KEYS[k + 2], deadlines = KEYS[k + 3],
      readers = KEYS[k + 4], writers = KEYS[k + 5], clients = KEYS[k + 6], turn = KEYS[k + 7],
    }
    rw.mode = mode_of(lock, rw.holds)
    if rw.mode then
      reap(rw)
    elseif call('EXISTS', lock) == 1 then
      reject(OTHER_USE)
    end
    views[lock] = rw
    deferred[lock] = function() announce(rw) end
  elseif rw.unsettled and not releasing then
    settle(rw)
  end
  rw.channel = rw.channel or channel
  return rw
end

local function cover(rw, field, ms, is_new)
  if (rw.covered or 0) < ms then
    set_ttl(rw, math.max(call('PTTL', rw.lock), ms))
    rw.covered = ms
  end
  if not is_writer(field) then
    local marker = marker_of(rw.lock, field, '1')
    call('SET', marker, '1', 'PX', whole(is_new and ms or math.max(call('PTTL', marker), ms)))
  end
end

-- Makes a live hold last at least lease ms more, and restores any TTL that Java has cut.
local function prolong(rw, id, lease)
  local deadline = rw.mode and tonumber(call('ZSCORE', rw.deadlines, id))
  local field = deadline and deadline > now and field_of(rw, id)
  if not field then
    return false
  end
  deadline = math.max(deadline, now + lease)
  cover(rw, field, deadline - now)
  call('ZADD', rw.deadlines, deadline, id)
  return true
end

local function add_hold(rw, mode, field, id, lease, label)
  if not rw.mode then
    call('HSET', rw.lock, 'mode', mode)
    call('UNLINK', rw.holds, rw.deadlines)
    rw.mode = mode
  end
  rw.obstacle = nil
  local is_new = call('HINCRBY', rw.lock, field, '1') == 1
  local epoch = not is_new and call('HGET', rw.holds, field) or id
  call('HSET', rw.holds, field, epoch, id, now_text .. ' ' .. epoch .. ' ' .. #field .. ' ' .. field .. (label or ''))
  call('ZADD', rw.deadlines, whole(now + lease), id)
  cover(rw, field, tonumber(lease), is_new)
end

-- ARGV:   owner, id, lease_ms (0 only checks)
-- Reply:  OK; GONE
-- Repeat: harmless, a deadline never moves back
function steps.renew(k, _, id, lease)
  return prolong(view(k), id, lease) and OK or GONE
end

-- ARGV:   owner, id, channel, flags, this client's own listeners if it offers the lock to others
-- Reply:  OK; GONE
-- Repeat: GONE, since no later hold has this id
function steps.release(k, owner, id, channel, _, own_listeners)
  local rw = view(k, channel, true)
  local field, count = drop(rw, id)
  if not field then
    return GONE
  end
  if field == owner and count == '1' and call('HLEN', rw.lock) > 1 then
    rw.unsettled = true
    return OK
  end
  settle(rw)
  -- A reader that stays has a marker that may still be as long as the lease just released.
  if rw.mode and call('HEXISTS', rw.lock, owner) == 1 then
    local marker = marker_of(rw.lock, owner, '1')
    call('PEXPIRE', marker, math.min(call('PTTL', marker), call('PTTL', rw.lock)))
  end
  if own_listeners and not rw.mode then
    offer(rw.lock, channel, '0', own_listeners + other_clients(rw.clients))
  end
  return OK
end
