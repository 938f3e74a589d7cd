-- The plain lock's commonest steps, in bulk: releasing an only hold, and taking a free lock with no
-- options. One DEL and one EXISTS serve them all, and a batch with nothing else ends here, before
-- the rest of the script has even defined its functions. That is half of Redis's work.
--
-- It answers only OK. Any other case, an error too, is left for the step itself.
-- Reply: OK alone, if that answers every step
do
  local try, KEYS, ARGV = redis.pcall, KEYS, ARGV
  local run, answered = 0, 0 -- the steps at the front that have one key and three arguments
  local freeing, freed, taking, taken = {}, 0, {}, 0

  while true do
    local at = 4 * run + 2
    local header, lock = ARGV[at], KEYS[run + 1]
    if header == 'release 1 3' then
      local fields = try('HMGET', lock, ARGV[at + 1], ARGV[at + 2], '~min', '~wanted')
      if fields[1] == '1' and fields[2] and not fields[3] and not fields[4] then
        freed = freed + 1
        freeing[freed], deferred[lock], replies[run + 1] = lock, ARGV[at + 3], 1
      end
    elseif header ~= 'acquire 1 3' then
      break
    elseif not deferred[lock] then
      taken = taken + 1
      taking[taken] = lock
    end
    run = run + 1
  end

  if freed > 0 and type(try('DEL', unpack(freeing))) ~= 'number' then
    replies, deferred = {}, {}
  else
    answered = freed
    local all_free = taken == 0 or try('EXISTS', unpack(taking)) == 0
    local granted, record, record_lease = {}, nil, nil
    for i = 1, run do
      local at, lock = 4 * i - 2, KEYS[i]
      if ARGV[at] == 'acquire 1 3' and not granted[lock] and (all_free or try('EXISTS', lock) == 0) then
        local lease = ARGV[at + 3]
        if lease ~= record_lease then
          local time = redis.call('TIME')
          record, record_lease = string.format('%d %s 0 ', time[1] * 1000 + math.floor(time[2] / 1000), lease), lease
        end
        granted[lock] = true
        if try('HSET', lock, ARGV[at + 1], '1', ARGV[at + 2], record) == 2 and try('PEXPIRE', lock, lease) == 1 then
          replies[i], deferred[lock], answered = 1, nil, answered + 1
        end
      end
    end
  end

  if answered == run and not ARGV[4 * run + 2] then
    for _, channel in pairs(deferred) do
      try(ARGV[1], channel, '0')
    end
    return 1
  end
end
