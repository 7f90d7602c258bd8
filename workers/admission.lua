-- Whether there is room for more.

-- New data is turned away at this share of `maxmemory`, which leaves the rest to accepted jobs.
local ADMISSION_SHARE = 0.8

local function within_quota(owner, bytes, max_owner_bytes)
  release_expired_datasets()
  for _, record in ipairs(call('ZRANGE', EXPIRIES, '-inf', now, 'BYSCORE', 'LIMIT', 0, 1000)) do
    refund(record)
  end
  return (call('HGET', USAGE, owner) or 0) + bytes <= tonumber(max_owner_bytes)
end

-- Why `owner` may not store `bytes` more, or nil.
local function objection(owner, bytes, max_owner_bytes)
  if not within_quota(owner, bytes, max_owner_bytes) then return 'owner_bytes' end
  if not has_room(bytes, ADMISSION_SHARE) then return 'memory' end
end
