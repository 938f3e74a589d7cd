-- What every step shares. A script is batch.lua, this file, a primitive's files, then driver.lua.
--
-- A step is steps.name(k, ...): its keys start at KEYS[k + 1] and its arguments follow k.
-- Trailing empty arguments arrive as nil. It returns a status, or a list that starts with one.
-- A step that fails is not rolled back, so it checks before it writes. While a slot is being
-- moved, any command on an absent key fails, also on one that the step itself has just emptied.
--
-- Flags, one letter each. Of the kind: r read side, s stored limit.
-- Of an acquire: f fenced, n non-reentrant, d hears no messages,
-- p may pass waiting writers, or for a permit its own client's hand-offs,
-- l whatever this owner has here is the remains of a failed call.
-- Of a release: m has a MinHold, a was never handed out, q wakes nobody.
local call = redis.call
local GONE, OK, BUSY, DEADLOCK, FAILED = 0, 1, 2, 3, 4
local steps = {}
local last_key -- index in KEYS of the running step's last key

-- Read once: on older servers the clock moves during a script.
local time = call('TIME')
local now_us = time[1] * 1000000 + time[2]
local now = math.floor(now_us / 1000)
local now_text = string.format('%d', now)

-- Wake-ups and tidying wait for the end of the script, by key. A lock that a later step
-- takes again then wakes nobody, and a queue is tidied once however many steps used it.
local deferred = {}

-- The locks that a release in this script left for other clients: key -> how many.
local yielded = {}

-- Expired entries that this script may still remove. The rest wait for the next one.
local reap_budget = 256

local OTHER_USE = 'the name holds other data, or another kind of lock'

-- An integer as text, which Redis takes at a fraction of a number's cost.
local function whole(number)
  return string.format('%d', number)
end

local function reject(reason)
  error('INVALID ' .. reason, 0)
end

local function given(argument)
  return argument and argument ~= ''
end

local function has(flags, flag)
  return flags and string.find(flags, flag, 1, true)
end

-- Returns the number of listeners. An ACL that denies the channel must not fail a release.
local function publish(channel, payload)
  return tonumber(redis.pcall(ARGV[1], channel, payload)) or 0
end

-- retry_ms: when the obstacle lapses by itself, or -1. place: the caller's, or 0.
-- ahead: the queue entry in the way. rivals: how many clients the lock was left for.
local function refusal(retry_ms, holder, place, ahead, rivals)
  return {BUSY, retry_ms, place or 0, rivals or 0, holder or '', ahead or ''}
end

-- Announces a release now, and keeps this script from taking the lock again
-- if more than `known` clients are listening.
local function offer(key, channel, payload, known)
  local rivals = publish(channel, payload) - known
  if rivals > 0 then
    yielded[key] = rivals
  end
end
