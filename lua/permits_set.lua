-- The permits of a semaphore: a zset of permit -> deadline, as Redisson keeps it.
-- A Go hold's first permit is its id, "~<client>.<number> count limit start_ms owner_length <owner><label>",
-- and the others are "~<client>.<number>#2" and so on. They share a deadline and the id sorts
-- first, so whoever reclaims any of them reclaims the id. The limit is 0 where it is stored.

-- Returns the short id, count, limit, start, owner and label, or nil for any other member.
local function parse_permit(member)
  local name, count, limit, start, length, rest = string.match(member, '^(~%S+) (%d+) (%d+) (%d+) (%d+) (.*)$')
  if name then
    length = tonumber(length)
    return name, tonumber(count), tonumber(limit), tonumber(start), string.sub(rest, 1, length), string.sub(rest, length + 1)
  end
end

-- Without a stored limit the zset is at the name itself, so it could be a user's.
local function check_permits(permits)
  local member = call('ZRANGE', permits, '0', '0')[1]
  if member and not parse_permit(member) and not string.find(member, '^~%w+%.%w+#%d+$') then
    reject(OTHER_USE)
  end
end
