-- The hash of a plain or fair lock:
--   <owner>    re-entry count, as Redisson keeps it
--   <hold id>  "start_ms life_ms min_hold_ms label", one for each Go hold; ids start with ~
--   ~token     the fencing token
--   ~owner     the owner again, from the first re-entry on, so that a deep lock needs no scan
--   ~min       until when MinHold keeps the lock shut, for holds that have ended
--   ~wanted    a client that hears no messages is waiting

-- A hash larger than this is not read whole on the path of a lock or unlock.
local SCAN_FIELDS = 64

-- Returns a hold's start, deadline, end of MinHold and label.
local function parse_record(text)
  local start, life, min_hold, label = string.match(text, '^(%d+) (%d+) (%d+) (.*)$')
  if start then
    return tonumber(start), start + life, start + min_hold, label
  end
end

-- Reads a lock. Returns nil if it is free, and rejects a hash that is not a lock.
-- A deep lock comes without its records unless `in_full` is set.
local function load_lock(lock, in_full)
  local size = call('HLEN', lock)
  if size == 0 then
    return nil
  end

  if size > SCAN_FIELDS then
    local owner, token = unpack(call('HMGET', lock, '~owner', '~token'))
    local depth = owner and tonumber(call('HGET', lock, owner))
    if not depth then
      reject(OTHER_USE)
    end
    if not in_full then
      return {owner = owner, depth = depth, token = token}
    end
  end

  local state, ours = {depth = 0, records = {}}, false
  local fields = call('HGETALL', lock)
  for i = 1, #fields, 2 do
    local field, value = fields[i], fields[i + 1]
    if field == '~token' then
      state.token = value
    elseif field == '~min' and is_count(value) then
      state.shut_until, ours = tonumber(value), true
    elseif string.sub(field, 1, 1) == '~' then
      if parse_record(value) then
        state.records[field], ours = value, true
      end
    elseif state.owner or not is_count(value) then
      reject(OTHER_USE)
    else
      state.owner, state.depth = field, tonumber(value)
    end
  end
  if not ours and not (state.owner and is_java_owner(state.owner) and call('PTTL', lock) >= 0) then
    reject(OTHER_USE)
  end
  return state
end
