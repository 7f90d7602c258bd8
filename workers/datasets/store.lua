-- Datasets share their rows. Each has a segment with the rows that it added, which points to its parent's.
--
--   tangency:dataset:ID      hash: format, owner, summary. It exists for as long as the dataset does
--   tangency:segment:ID      hash: format, owner, parent, rows
--   tangency:holders:ID      sorted set: the dataset itself and its children's segments -> when each ends
--   tangency:datasets:OWNER  sorted set of ids, which sort by age
--
-- A segment ends with its last holder, by Redis's own expiry, so nothing has to sweep.

local function dataset_key(id) return 'tangency:dataset:' .. id end
local function segment_key(id) return 'tangency:segment:' .. id end
local function holders_key(id) return 'tangency:holders:' .. id end
local function index_key(owner) return 'tangency:datasets:' .. owner end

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

local function forget_if_expired(owner, id)
  if call('EXISTS', dataset_key(id)) == 0 then call('ZREM', index_key(owner), id) end
end

function operations.store(owner, id, parent, format, summary, rows, expires_in, max_owner_bytes)
  if owns(owner, id) then return end  -- a retry after a dropped connection
  if parent ~= '' and not owns(owner, parent) then return 'not_found' end
  local reason = objection(owner, #summary + #rows, max_owner_bytes)
  if reason then return reason end
  for _, other in ipairs(call('ZRANDMEMBER', index_key(owner), 4)) do forget_if_expired(owner, other) end
  call('HSET', dataset_key(id), 'format', format, 'owner', owner, 'summary', summary)
  call('HSET', segment_key(id), 'format', format, 'owner', owner, 'parent', parent, 'rows', rows)
  call('ZADD', index_key(owner), 0, id)
  local ends = expires_in == '0' and 'inf' or string.format('%.0f', (now + expires_in) * 1000)
  keep_until(owner, dataset_key(id), #summary, ends)
  hold(owner, id, id, ends)
end

-- The keys of a dataset's segments, newest first.
function operations.chain(id)
  local keys = {}
  while id and id ~= '' do
    keys[#keys + 1] = segment_key(id)
    id = call('HGET', segment_key(id), 'parent')
  end
  return keys
end

function operations.list(owner, format, before, limit)
  local summaries, from = {}, before == '' and '+' or '(' .. before
  while #summaries < tonumber(limit) do
    local id = call('ZRANGE', index_key(owner), from, '-', 'BYLEX', 'REV', 'LIMIT', 0, 1)[1]
    if not id then break end
    local record = call('HMGET', dataset_key(id), 'format', 'summary')
    if record[1] == format then summaries[#summaries + 1] = record[2] end
    forget_if_expired(owner, id)
    from = '(' .. id
  end
  return summaries
end

function operations.delete(owner, id)
  if not owns(owner, id) then return 'not_found' end
  call('UNLINK', dataset_key(id))
  call('ZREM', index_key(owner), id)
  refund(dataset_key(id))
  hold(owner, id, id, nil)
end
