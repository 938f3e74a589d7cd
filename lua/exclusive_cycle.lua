-- Taking a free plain or fair lock, and releasing its only hold. The two differ in who may take it
-- and who is woken, so each defines wake(k, channel) and its own acquire.
local wake

local function new_record(lease, min_hold, label)
  return now_text .. ' ' .. lease .. ' ' .. (given(min_hold) and min_hold or '0') .. ' ' .. (label or '')
end

-- Most holds of a batch have the same record: lease -> text.
local plain_records = {}

local function take_free(lock, owner, id, lease, flags, label, min_hold)
  if not flags then
    local record = plain_records[lease] or new_record(lease)
    plain_records[lease] = record
    call('HSET', lock, owner, '1', id, record)
    call('PEXPIRE', lock, lease)
    return OK
  end

  local token = has(flags, 'f') and from_rest('mint_token')(KEYS[last_key])
  call('HSET', lock, owner, '1', id, new_record(lease, min_hold, label), unpack(token and {'~token', token} or {}))
  call('PEXPIRE', lock, given(min_hold) and math.max(tonumber(lease), tonumber(min_hold)) or lease)
  return granted(token)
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
  if fields[1] ~= '1' or fields[3] or flags and has(flags, 'm') then
    from_rest('release_among_others')(k, channel, id, has(flags, 'a'))
    return OK
  end

  call('DEL', lock)
  if flags and has(flags, 'q') then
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
