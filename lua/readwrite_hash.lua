-- The state of a read-write lock.
--   lock       Redisson's hash: mode, <owner> -> reads, <owner>:write -> writes. Nothing else may go there.
--   holds      hash of hold id -> "start_ms epoch field_length <field><label>", <field> -> epoch, ~token
--   deadlines  zset of hold id -> deadline
-- Java can delete and recreate the lock without touching our keys. So a field's epoch is the id
-- of the hold that created it, and a record counts only while its epoch is the field's.

local function is_writer(field)
  return string.sub(field, -6) == ':write'
end

local function owner_of(field)
  return is_writer(field) and string.sub(field, 1, -7) or field
end

-- Returns a hold's start, epoch, field and label.
local function parse_shared_record(text)
  local start, epoch, length, rest = string.match(text, '^(%d+) (%S+) (%d+) (.*)$')
  if start then
    length = tonumber(length)
    return tonumber(start), epoch, string.sub(rest, 1, length), string.sub(rest, length + 1)
  end
end

-- Tells a lock without our side keys from a user's hash that happens to have a mode.
-- It is Java's, or has outlived them through a slot move, an eviction or Java's renewals.
local function has_owners(lock)
  local cursor, fields = unpack(call('HSCAN', lock, '0', 'COUNT', '16'))
  local found = cursor ~= '0'
  for i = 1, #fields, 2 do
    if fields[i] ~= 'mode' and not is_count(fields[i + 1]) then
      return false
    end
    found = found or is_java_owner(fields[i]) or string.find(fields[i], ':%d+:' .. ('[%u%d]'):rep(13))
  end
  return found
end

-- Returns 'read' or 'write', or nil if the name holds no read-write lock.
local function mode_of(lock, holds)
  local mode = call('HGET', lock, 'mode')
  if (mode == 'read' or mode == 'write') and call('PTTL', lock) >= 0 then
    return (call('EXISTS', holds) == 1 or has_owners(lock)) and mode or nil
  end
end

-- Java keeps a reader only while one of its markers lives. It tries every number up to the
-- reader's count, so a Go reader keeps just the first. Other readers' markers cannot be declared
-- in KEYS; they share the lock's slot.
local function marker_of(lock, owner, number)
  local base = string.find(lock, '{', 1, true) and lock or '{' .. lock .. '}'
  return base .. ':' .. owner .. ':rwlock_timeout:' .. number
end

local function marker_ttl(lock, owner, count)
  local ttl = 0
  for number = 1, math.min(count, MAX_DEPTH) do
    ttl = math.max(ttl, call('PTTL', marker_of(lock, owner, number)))
  end
  return ttl
end
