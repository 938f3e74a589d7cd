-- The plain lock's commonest steps: taking a free lock with no options, and releasing an only hold.
-- A batch with nothing else ends here, before the rest of the script has even defined its
-- functions. That is half of Redis's work, and tables and list replies would be much of the rest.
--
-- It answers only OK. Any other case, an error too, is left for the step itself.
-- Reply: OK alone, if that answers every step
do
  local try, KEYS, ARGV = redis.pcall, KEYS, ARGV
  local ACQUIRE, RELEASE = 'acquire 1 3', 'release 1 3'
  local handed_on, record, record_lease

  while true do
    local at, lock, next_lock = 4 * tried + 2, KEYS[tried + 1], KEYS[tried + 2]
    local header, owner, id, done = ARGV[at], ARGV[at + 1], ARGV[at + 2], nil

    if header == ACQUIRE then
      local lease = ARGV[at + 3]
      if handed_on or try('EXISTS', lock) == 0 then
        if lease ~= record_lease then
          local time = redis.call('TIME')
          record, record_lease = time[1] .. string.sub('00000' .. time[2], -6, -4) .. ' ' .. lease .. ' 0 ', lease
        end
        done = try('HSET', lock, owner, '1', id, record) == 2 and try('PEXPIRE', lock, lease) == 1
      end
      if handed_on and not done then
        try(ARGV[1], ARGV[at - 1], '0')
      end
      handed_on = false
    elseif header == RELEASE and (next_lock ~= lock or ARGV[at + 4] == ACQUIRE) then
      -- Two fields are the owner and one record. Only Java counts a hold without a record,
      -- and only under an owner of its own: a UUID, then a colon (58).
      done = try('HLEN', lock) == 2 and try('HEXISTS', lock, id) == 1
        and (string.byte(owner, 37) ~= 58 or try('HGET', lock, owner) == '1') and try('DEL', lock) == 1
      handed_on = done and next_lock == lock
      if done and not handed_on then
        try(ARGV[1], ARGV[at + 3], '0')
      end
    elseif header or undone then
      break
    else
      return 1
    end

    tried = tried + 1
    if not done then
      undone = undone or {}
      undone[tried] = true
    end
  end
end
