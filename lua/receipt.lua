-- Receipts make a change safe to repeat when no hold id does: a second copy finds the
-- first one's result and changes nothing. The receipt is the step's last key.
local RECEIPT_MS = 600000

-- Wraps a step that returns a number.
-- Reply: {OK, number}
local function once(step)
  return function(...)
    local receipt = KEYS[last_key]
    local result = call('GET', receipt) or step(...)
    -- A repeat writes too, or the WAIT behind it would confirm nothing.
    call('SET', receipt, result, 'PX', RECEIPT_MS)
    return {OK, tonumber(result)}
  end
end

-- Removes a receipt whose call was sent once and answered, so has no copy left to stop.
-- KEYS:  receipt
function steps.forget(k)
  call('DEL', KEYS[k + 1])
  return OK
end
