-- Runs a batch of steps, each isolated from its neighbours' errors.
-- KEYS:  each step's keys in turn
-- ARGV:  PUBLISH or SPUBLISH, then for each step "name key_count argument_count" and its arguments
-- Reply: one element a step: what it returned, or {FAILED, message}
local headers, replies = {}, {}
local count, at, total = 0, 2, #ARGV
last_key = 0

while at <= total do
  local header = headers[ARGV[at]]
  if not header then
    local name, keys, arguments = string.match(ARGV[at], '^(%S+) (%d+) (%d+)$')
    header = {steps[name], tonumber(keys), tonumber(arguments)}
    headers[ARGV[at]] = header
  end

  local k, first_argument = last_key, at + 1
  count, at, last_key = count + 1, first_argument + header[3], k + header[2]
  if count <= tried and not (undone and undone[count]) then
    replies[count] = OK
  else
    local ok, reply = pcall(header[1], k, unpack(ARGV, first_argument, at - 1))
    if not ok then
      local message = type(reply) == 'table' and reply.err or tostring(reply)
      -- go-redis drops a connection to a demoted master only if it sees this error itself.
      if string.find(message, 'READONLY', 1, true) then
        return redis.error_reply("READONLY You can't write against a read only replica.")
      end
      reply = {FAILED, message}
    end
    replies[count] = reply
  end
end

-- An action is a function, or just the channel on which to announce a free lock.
for _, action in pairs(deferred) do
  if type(action) == 'string' then
    redis.pcall(ARGV[1], action, '0')
  else
    pcall(action)
  end
end
return replies
