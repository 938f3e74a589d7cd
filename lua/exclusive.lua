-- Holding a plain or fair lock. They differ only in who may take a free one and who is woken,
-- so each defines wake(k, channel) and its own acquire.
local wake

local function new_record(lease, min_hold, label)
  return now_text .. ' ' .. lease .. ' ' .. (given(min_hold) and min_hold or '0') .. ' ' .. (label or '')
end

local function keep_for(lock, ms)
  call('PEXPIRE', lock, math.max(call('PTTL', lock), ms))
end

-- Drops the expired holds and the one named, and fits the TTL to those left.
-- An aborted hold was never handed out, so it leaves no MinHold behind.
-- Returns the state, or nil if the lock is now free.
local function settle(lock, state, ending, aborted)
  local records = state.records or (ending and {[ending] = call('HGET', lock, ending)}) or {}
  local shut_until = state.shut_until or tonumber(call('HGET', lock, '~min')) or 0
  local latest, live, dropped = 0, 0, 0
  for id, text in pairs(records) do
    local _, deadline, min_end = parse_record(text)
    if id ~= ending and deadline > now then
      latest, live = math.max(latest, deadline, min_end), live + 1
    else
      call('HDEL', lock, id)
      records[id], dropped = nil, dropped + 1
      if id ~= ending or not aborted then
        shut_until = math.max(shut_until, min_end)
      end
    end
  end
  if dropped == 0 then
    return state
  end

  state.depth = math.max(state.depth - dropped, 0)
  if shut_until > now then
    call('HSET', lock, '~min', shut_until)
  elseif state.depth == 0 then
    call('DEL', lock)
    return nil
  end
  if state.depth == 0 then
    call('HDEL', lock, state.owner or '', '~owner', '~token', '~wanted')
    state = {depth = 0, records = {}}
  else
    call('HSET', lock, state.owner, state.depth)
  end
  -- Holds that were not read, in a deep lock or taken by Java, may need all of the TTL.
  if state.depth == live then
    call('PEXPIRE', lock, math.max(latest, shut_until) - now)
  end
  return state
end

-- Makes a live hold last at least lease ms more. Returns false if it has gone.
local function prolong(lock, id, lease)
  local start, deadline, min_end, label = parse_record(call('HGET', lock, id) or '')
  if not start or deadline <= now then
    return false
  end
  deadline = math.max(deadline, now + lease)
  -- The expiry comes first: over maxmemory, a script may not start with HSET.
  keep_for(lock, deadline - now)
  call('HSET', lock, id, string.format('%d %d %d ', start, deadline - start, min_end - start) .. label)
  return true
end

-- Answers an acquire from what is held. Returns nil if the lock is free to take,
-- and BUSY with the holder if it must wait.
local function enter_held(lock, owner, id, lease, flags, label, outer, min_hold)
  local state = load_lock(lock)
  if state and state.owner == owner then
    state = settle(lock, state)
  end
  local own = state and state.owner == owner
  if own and prolong(lock, id, lease) then
    return granted(state.token, 1)
  end
  if given(outer) and not (own and call('HEXISTS', lock, outer) == 1) then
    return GONE
  end
  if not own then
    return state and BUSY, state and state.owner
  end

  local bar = bar_reentry(flags, state.depth, state.token)
  if bar then
    return bar, owner
  end
  call('HSET', lock, owner, state.depth + 1, id, new_record(lease, min_hold, label), '~owner', owner)
  keep_for(lock, math.max(tonumber(lease), tonumber(min_hold or 0) or 0))
  return granted(state.token, 1)
end

local function take_free(lock, owner, id, lease, flags, label, min_hold)
  local token = has(flags, 'f') and mint_token(KEYS[last_key])
  call('HSET', lock, owner, '1', id, new_record(lease, min_hold, label), unpack(token and {'~token', token} or {}))
  call('PEXPIRE', lock, given(min_hold) and math.max(tonumber(lease), tonumber(min_hold)) or lease)
  return granted(token)
end

local function end_hold(k, channel, state, id, aborted)
  state = settle(KEYS[k + 1], state, id, aborted)
  if not state or not state.owner then
    wake(k, channel)
  end
end

-- Extends a hold. Never creates one: a lease that ran out stays lost.
-- ARGV:   owner, id, lease_ms (0 only checks)
-- Reply:  OK; GONE
-- Repeat: harmless, a deadline never moves back
function steps.renew(k, _, id, lease)
  return prolong(KEYS[k + 1], id, lease) and OK or GONE
end

-- Ends one hold.
-- ARGV:   owner, id, channel, flags, this client's own listeners if it offers the lock to others
-- Reply:  OK; GONE
-- Repeat: GONE, since no later hold has this id
function steps.release(k, owner, id, channel, flags, own_listeners)
  local lock = KEYS[k + 1]
  local fields = call('HMGET', lock, owner, id, '~min', '~wanted')
  if not fields[2] then
    return GONE
  end
  if fields[1] ~= '1' or fields[3] or has(flags, 'm') then
    end_hold(k, channel, load_lock(lock), id, has(flags, 'a'))
    return OK
  end

  call('DEL', lock)
  if has(flags, 'q') then
    return OK
  elseif fields[4] then
    yielded[lock] = 0
  elseif own_listeners then
    offer(lock, channel, '0', own_listeners)
    return OK
  end
  wake(k, channel)
  return OK
end
