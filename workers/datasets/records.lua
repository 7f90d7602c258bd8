-- Datasets share their rows. Each has a segment with the rows that it added, which points to its parent's.
--
--   tangency:dataset:ID      hash: format, owner, summary, idempotency, fingerprint. It exists for as long as the dataset does
--   tangency:segment:ID      hash: format, owner, parent, rows
--   tangency:holders:ID      sorted set: the dataset, its children's segments and its jobs -> when each ends
--   tangency:datasets:OWNER  sorted set of ids, which sort by age
--
-- A segment ends with its last holder. Each holds until it lets go ('inf'), since an end that moved would have to be
-- passed up the whole chain at every append. Only datasets stored by 0.1.0 hold until a time.

local ENDINGS = 'tangency:endings' -- sorted set: "id owner" of a dataset -> when it expires, in milliseconds

local function dataset_key(id) return 'tangency:dataset:' .. id end
local function segment_key(id) return 'tangency:segment:' .. id end
local function holders_key(id) return 'tangency:holders:' .. id end

local function owns(owner, id) return call('HGET', dataset_key(id), 'owner') == owner end

-- `ends` is in milliseconds, or 'inf'.
local function keep_until(owner, key, bytes, ends)
  if ends == 'inf' then call('PERSIST', key) else call('PEXPIREAT', key, ends) end
  if bytes then charge(owner, key, bytes, ends == 'inf' and 0 or math.max(ends / 1000 - now, 0.001)) end
end

local function last_holder_ends(id)
  call('ZREMRANGEBYSCORE', holders_key(id), '-inf', now * 1000)
  return call('ZRANGE', holders_key(id), -1, -1, 'WITHSCORES')[2]
end

-- Have `holder` keep segment `id` until `ends`, or let go if that is nil, and pass any change up the chain.
local function hold(owner, id, holder, ends)
  while id do
    local segment, holders, before = segment_key(id), holders_key(id), last_holder_ends(id)
    if ends then call('ZADD', holders, ends, holder) else call('ZREM', holders, holder) end
    ends = last_holder_ends(id)
    if ends == before then return end
    local parent = call('HGET', segment, 'parent')
    if ends then
      keep_until(owner, segment, call('HSTRLEN', segment, 'rows'), ends)
      keep_until(owner, holders, nil, ends)
    else
      call('UNLINK', segment)
      refund(segment)
    end
    id, holder = parent ~= '' and parent, id
  end
end

-- The rows go too, unless a child or a job holds them.
local function release_dataset(owner, id)
  call('ZREM', ENDINGS, id .. ' ' .. owner)
  hold(owner, id, id, nil)
end

local function release_expired_datasets()
  for _, entry in ipairs(call('ZRANGE', ENDINGS, '-inf', now * 1000 - 1, 'BYSCORE', 'LIMIT', 0, 100)) do
    local id, owner = entry:match('(%S+) (.*)')
    release_dataset(owner, id)
  end
end
