-- The plain integer that a counter, a latch or a stored limit keeps at its name.
-- Java reads it as 32 bits.
local MAX_NUMBER = 2147483647

-- Returns nil if the key is absent.
local function read_number(key)
  local text = call('GET', key)
  if text then
    -- Only what INCRBY writes, and Lua can hold exactly.
    return (text == '0' or #text <= 15 and string.find(text, '^%-?[1-9]%d*$')) and tonumber(text) or reject(OTHER_USE)
  end
end

-- Adds to a number that read_number has checked, keeping its TTL. Returns the sum.
local function add_number(key, value, delta)
  if math.abs((value or 0) + delta) > MAX_NUMBER then
    reject('the count would pass ' .. MAX_NUMBER)
  end
  return call('INCRBY', key, delta)
end
