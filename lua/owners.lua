-- The rules of ownership that the plain, fair and read-write locks share.
local MAX_DEPTH = 10000

local function is_java_owner(field)
  return string.find(field, '^%x+%-%x+%-%x+%-%x+%-%x+:%-?%d+')
end

local function is_count(value)
  return string.find(value, '^[1-9]%d*$')
end

-- Orders two hold ids that started in the same millisecond.
local function is_newer(start, id, other_start, other_id)
  if start ~= other_start then
    return start > other_start
  end
  return #id > #other_id or (#id == #other_id and id > other_id)
end

-- Returns the reply that stops an owner from entering again, or nil if it may.
local function bar_reentry(flags, depth, token)
  -- The client knows of no hold, so this is the remains of a failed call and will be undone.
  if has(flags, 'l') and (has(flags, 'n') or has(flags, 'f')) then
    return BUSY
  end
  if has(flags, 'n') then
    return DEADLOCK
  end
  if has(flags, 'f') and not token then
    reject('Fenced cannot apply inside an unfenced hold')
  end
  if depth >= MAX_DEPTH then
    reject('the lock is already ' .. MAX_DEPTH .. ' holds deep')
  end
end

-- inherited is 1 for a token that was there already, which Redlock must tell from a new one.
local function granted(token, inherited)
  return token and {OK, tonumber(token), inherited} or OK
end
