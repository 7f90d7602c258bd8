-- The ledger of stored bytes. Every script starts with this file, and adds to `operations`.

local operations = {}
local call = redis.call

local USAGE = 'tangency:usage'       -- hash: owner -> bytes
local CHARGES = 'tangency:charges'   -- hash: record -> "bytes owner"
local EXPIRIES = 'tangency:expiries' -- sorted set: record -> when Redis drops it

local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6

local function has_room(bytes, share)
  local memory = call('INFO', 'memory')
  local limit = tonumber(memory:match('\nmaxmemory:(%d+)'))
  return limit == 0 or memory:match('\nused_memory:(%d+)') + bytes <= share * limit
end

local function charged(record) return tonumber((call('HGET', CHARGES, record) or '0'):match('%d+')) end

local function refund(record)
  local entry = call('HGET', CHARGES, record)
  if not entry then return end
  local bytes, owner = entry:match('(%d+) (.*)')
  call('HINCRBY', USAGE, owner, string.format('%d', -bytes))
  call('HDEL', CHARGES, record)
  call('ZREM', EXPIRIES, record)
end

local function charge(owner, record, bytes, expires_in)
  refund(record)
  call('HINCRBY', USAGE, owner, bytes)
  call('HSET', CHARGES, record, string.format('%d %s', bytes, owner))
  if expires_in > 0 then call('ZADD', EXPIRIES, now + expires_in, record) end
end
