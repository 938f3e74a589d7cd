-- Describes whatever lock a name holds, and changes nothing.
-- KEYS:  name, holds, deadlines, waiting readers, waiting writers, places, Redisson's fair list,
--        permits under a stored limit
-- ARGV:  the plain, read-write and semaphore channels, and the cursor that the page before gave
-- Reply: {OK, ttl_ms, waiters, listeners, limit, available, kind, cursor or '' at the end},
--        then for each holder of this page
--        depth, age_ms, ttl_ms, token, 1 if Java, kind ('stored' under a stored limit), id, owner, label
local PAGE_HOLDERS, MAX_HOLDERS = 100, 1000

local function count_listeners(channel)
  local reply = redis.pcall('PUBSUB', ARGV[1] == 'SPUBLISH' and 'SHARDNUMSUB' or 'NUMSUB', channel)
  return type(reply) == 'table' and tonumber(reply[2]) or 0
end

local function describe_exclusive(k, info, channel)
  local state = load_lock(KEYS[k + 1], true)
  info.waiters = call('LLEN', KEYS[k + 7])
  info.kind = info.waiters > 0 and 'fair' or 'lock'
  info.listeners = count_listeners(channel)

  local holder = {kind = info.kind, owner = state.owner, depth = state.depth, token = state.token}
  for id, text in pairs(state.records) do
    local start, deadline, _, label = parse_record(text)
    if deadline <= now then
      holder.depth = holder.depth - 1
    elseif not holder.id or is_newer(holder.start, holder.id, start, id) then
      holder.id, holder.start, holder.label = id, start, label
    end
  end
  if not state.owner then
    holder.id = whole(state.shut_until or 0)
  end
  holder.java = state.owner and not next(state.records)
  info.holders[1] = holder
end

local function describe_shared(k, info, mode, channel, from)
  local lock, holds, deadlines = KEYS[k + 1], KEYS[k + 2], KEYS[k + 3]
  info.kind, info.listeners = mode, count_listeners(channel)
  info.waiters = call('ZCARD', KEYS[k + 4]) + call('ZCARD', KEYS[k + 5])

  local cursor, fields = unpack(call('HSCAN', lock, from or '0', 'COUNT', PAGE_HOLDERS))
  info.cursor = cursor ~= '0' and cursor
  for i = 1, #fields, 2 do
    local field = fields[i]
    if field ~= 'mode' then
      local owner, depth, epoch = owner_of(field), tonumber(fields[i + 1]), call('HGET', holds, field)
      local holder = {kind = 'read', owner = owner, depth = depth, id = epoch, java = not epoch}
      local start, _, _, label = parse_shared_record(epoch and call('HGET', holds, epoch) or '')
      holder.start, holder.label = start, label
      if owner == field then
        holder.ttl = marker_ttl(lock, owner, epoch and 1 or depth)
      else
        holder.kind, holder.token = 'write', epoch and call('HGET', holds, '~token')
        holder.ttl = start and depth == 1 and tonumber(call('ZSCORE', deadlines, epoch)) - now or nil
      end
      if not holder.ttl or holder.ttl > 0 then
        info.holders[#info.holders + 1] = holder
      end
    end
  end
end

-- free is nil where the callers bring the limit. The highest of theirs is then shown.
local function describe_permits(k, info, permits, free, channel, from)
  local members, used = call('ZCARD', permits), call('ZCOUNT', permits, '(' .. now_text, '+inf')
  info.kind = (free and members == 0) and 'number' or 'semaphore'
  info.limit = free and free + members or 0
  info.waiters, info.listeners = call('ZCARD', KEYS[k + 6]), count_listeners(channel)

  -- Permits are listed by rank, stepping over the other members of a Go hold. A page ends with a
  -- deadline, since ranks shift meanwhile and a deadline only moves on.
  local rank, latest = math.max(members - used, from and call('ZCOUNT', permits, '-inf', from) or 0), nil
  while rank < members do
    local member, deadline = unpack(call('ZRANGE', permits, rank, rank, 'WITHSCORES'))
    if #info.holders > MAX_HOLDERS or #info.holders >= PAGE_HOLDERS and deadline ~= latest then
      info.cursor = latest
      break
    end
    latest = deadline
    local name, count, limit, start, owner, label = parse_permit(member)
    info.limit = free and info.limit or math.max(info.limit, limit or 0)
    info.holders[#info.holders + 1] = {
      kind = free and 'stored' or 'semaphore', id = member, java = not name, depth = count or 1,
      start = start, owner = owner, label = label, ttl = tonumber(deadline) - now,
    }
    rank = rank + (count or 1)
  end
  info.available = info.limit - used
end

function steps.inspect(k, lock_channel, shared_channel, permit_channel, from)
  local name = KEYS[k + 1]
  local info = {kind = '', holders = {}, ttl = math.max(call('PTTL', name), 0)}
  local data = call('TYPE', name).ok
  local mode = data == 'hash' and mode_of(name, KEYS[k + 2])
  if mode then
    describe_shared(k, info, mode, shared_channel, from)
  elseif data == 'hash' then
    describe_exclusive(k, info, lock_channel)
  elseif data == 'string' and call('STRLEN', name) < 32 then
    describe_permits(k, info, KEYS[k + 8], read_number(name), permit_channel, from)
  elseif data == 'zset' then
    check_permits(name)
    describe_permits(k, info, name, nil, permit_channel, from)
  elseif data ~= 'none' then
    reject(OTHER_USE)
  else
    info.waiters = call('LLEN', KEYS[k + 7])
  end

  local reply = {
    OK, info.ttl, info.waiters or 0, info.listeners or 0, info.limit or 0, info.available or 0, info.kind, info.cursor or '',
  }
  for _, h in ipairs(info.holders) do
    for _, value in ipairs({
      h.depth, h.start and math.max(now - h.start, 0) or 0, h.ttl or info.ttl, tonumber(h.token or 0), h.java and 1 or 0,
      h.kind, h.id or '', h.owner or '', h.label or '',
    }) do
      reply[#reply + 1] = value
    end
  end
  return reply
end
