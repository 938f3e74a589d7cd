-- Asking about a plain or fair lock, and ending holds that the caller does not have in hand.
-- ARGV:  owner, channel, flags, id
-- Reply: {OK, number}

function steps.depth(k, owner)
  local state = load_lock(KEYS[k + 1])
  state = state and state.owner == owner and settle(KEYS[k + 1], state)
  return {OK, state and state.depth or 0}
end

function steps.locked(k)
  return {OK, load_lock(KEYS[k + 1]) and 1 or 0}
end

function steps.ttl(k)
  return {OK, load_lock(KEYS[k + 1]) and call('PTTL', KEYS[k + 1]) or 0}
end

local function delete_lock(k, channel)
  call('DEL', KEYS[k + 1])
  wake(k, channel)
  return 1
end

steps.force = once(function(k, _, channel)
  return load_lock(KEYS[k + 1]) and delete_lock(k, channel) or 0
end)

-- Frees the lock only if that owner has it, and through that hold if one is named.
steps.evict = once(function(k, owner, channel, _, id)
  local state = load_lock(KEYS[k + 1])
  if not state or (state.owner or '') ~= (owner or '') then
    return 0
  end
  if not state.owner then
    return id == whole(state.shut_until or 0) and delete_lock(k, channel) or 0
  end
  return (not given(id) or call('HEXISTS', KEYS[k + 1], id) == 1) and delete_lock(k, channel) or 0
end)

-- Ends the owner's newest hold, whichever client took it.
steps.unlock = once(function(k, owner, channel)
  local lock = KEYS[k + 1]
  local state = load_lock(lock, true)
  state = state and state.owner == owner and settle(lock, state)
  if not state or not state.owner then
    return 0
  end

  local newest, newest_start = '', 0
  for id, text in pairs(state.records) do
    local start = parse_record(text)
    if is_newer(start, id, newest_start, newest) then
      newest, newest_start = id, start
    end
  end
  if newest ~= '' then
    end_hold(k, channel, state, newest)
  elseif call('HINCRBY', lock, owner, -1) == 0 then -- Java's holds have no records
    delete_lock(k, channel)
  end
  return 1
end)
