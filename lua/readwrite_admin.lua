-- Asking about one side of a read-write lock, and ending holds that the caller does not have in hand.
-- ARGV:  owner, channel, flags (r for the read side), id
-- Reply: {OK, number}

local function side_field(owner, flags)
  return has(flags, 'r') and owner or owner .. ':write'
end

function steps.depth(k, owner, channel, flags)
  return {OK, depth_of(view(k, channel), side_field(owner, flags))}
end

local function side_is_held(rw, flags)
  if has(flags, 'r') then
    return rw.mode == 'read' or (rw.mode == 'write' and call('HLEN', rw.lock) > 2)
  end
  return rw.mode == 'write'
end

function steps.locked(k, _, channel, flags)
  return {OK, side_is_held(view(k, channel), flags) and 1 or 0}
end

function steps.ttl(k, _, channel)
  local rw = view(k, channel)
  return {OK, rw.mode and call('PTTL', rw.lock) or 0}
end

steps.force = once(function(k, _, channel, flags)
  local rw = view(k, channel)
  if rw.mode ~= (has(flags, 'r') and 'read' or 'write') then
    return 0
  end
  if call('HLEN', rw.lock) <= SCAN_READERS then
    for _, field in ipairs(call('HKEYS', rw.lock)) do
      call('DEL', marker_of(rw.lock, field, '1'))
    end
  end
  delete_all(rw)
  return 1
end)

-- Ends one owner's holds on one side, only in that epoch if one is named.
steps.evict = once(function(k, owner, channel, flags, epoch)
  local rw, field = view(k, channel), side_field(owner, flags)
  if depth_of(rw, field) == 0 or (given(epoch) and call('HGET', rw.holds, field) ~= epoch) then
    return 0
  end
  remove_field(rw, field)
  settle(rw)
  return 1
end)

-- Ends the owner's newest hold on one side, whichever client took it.
steps.unlock = once(function(k, owner, channel, flags)
  local rw, field = view(k, channel), side_field(owner, flags)
  local depth = depth_of(rw, field)
  if depth == 0 then
    return 0
  end

  local epoch = call('HGET', rw.holds, field)
  local newest, newest_start = '', 0
  -- The hold that created the field is usually its only one, which spares the scan.
  local records = depth == 1 and epoch and call('HGET', rw.holds, epoch)
  records = records and {epoch, records} or call('HGETALL', rw.holds)
  for i = 1, #records, 2 do
    local start, its_epoch = parse_shared_record(records[i + 1])
    if start and its_epoch == epoch and is_newer(start, records[i], newest_start, newest) then
      newest, newest_start = records[i], start
    end
  end
  if newest ~= '' then
    drop(rw, newest)
  elseif call('HINCRBY', rw.lock, field, '-1') == 0 then -- Java's holds have no records
    remove_field(rw, field)
  end
  settle(rw)
  return 1
end)
