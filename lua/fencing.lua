-- Fencing tokens, on Redisson's counter. Lua numbers are exact below 2^53.
local MAX_TOKEN = 9007199254740991

local function read_token(counter)
  local text = call('GET', counter) or '0'
  if not string.find(text, '^%d+$') or tonumber(text) >= MAX_TOKEN then
    reject('the fencing counter holds other data')
  end
  return tonumber(text)
end

-- The clock is a floor, so tokens keep rising after the counter is lost.
local function mint_token(counter)
  local token = whole(math.max(read_token(counter) + 1, now_us))
  call('SET', counter, token)
  return token
end

-- KEYS:  the primitive's, then the counter
-- Reply: {OK, the last token issued, or 0}
function steps.token()
  return {OK, read_token(KEYS[last_key])}
end
