-- The plain lock: a free lock goes to whoever asks first.
-- KEYS: lock, and the fencing counter when the step needs it

-- How long a lock is left free for a client that polls. It exceeds the longest polling interval.
local POLLER_PAUSE_MS = 150

function wake(k, channel)
  deferred[KEYS[k + 1]] = channel
end

-- ARGV:   owner, id, lease_ms, flags, label, the outer hold's id, min_hold_ms
-- Reply:  OK or {OK, token, 1 if inherited}; a refusal; GONE if the outer hold has; DEADLOCK
-- Repeat: finds its own id, and only renews it
function steps.acquire(k, owner, id, lease, flags, label, outer, min_hold)
  local lock = KEYS[k + 1]
  if call('EXISTS', lock) == 1 or given(outer) then
    local reply, holder = enter_held(lock, owner, id, lease, flags, label, outer, min_hold)
    if reply == BUSY then
      if has(flags, 'd') then
        redis.pcall('HSET', lock, '~wanted', '1')
      end
      return refusal(call('PTTL', lock), holder)
    elseif reply then
      return reply
    end
  end

  local rivals = yielded[lock]
  if rivals then
    return refusal(rivals == 0 and POLLER_PAUSE_MS or 0, nil, nil, nil, math.max(rivals, 1))
  end
  local reply = take_free(lock, owner, id, lease, flags, label, min_hold)
  deferred[lock] = nil
  return reply
end

-- Stores the token that a majority of Redlock's servers agreed on, while the hold stands.
-- ARGV:   id, token
-- Reply:  OK; GONE
-- Repeat: harmless, the counter never moves back
function steps.fence(k, id, token)
  local lock, counter = KEYS[k + 1], KEYS[last_key]
  if call('HEXISTS', lock, id) == 0 then
    return GONE
  end
  if read_token(counter) < tonumber(token) then
    call('SET', counter, token)
  end
  call('HSET', lock, '~token', token)
  return OK
end
