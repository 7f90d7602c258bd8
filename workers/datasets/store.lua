-- What the API does with datasets.

local function index_key(owner) return 'tangency:datasets:' .. owner end

local function forget_if_expired(owner, id)
  if call('EXISTS', dataset_key(id)) == 0 then call('ZREM', index_key(owner), id) end
end

function operations.replay(idempotency, fingerprint)
  local id = call('GET', idempotency)
  if not id then return end
  local summary, first = unpack(call('HMGET', dataset_key(id), 'summary', 'fingerprint'))
  if not summary then return end
  return first == fingerprint and {'found', summary} or {'refused', 'idempotency'}
end

function operations.store(owner, id, parent, format, summary, rows, expires_in, idempotency, fingerprint, max_owner_bytes)
  if owns(owner, id) then return end  -- a retry after a dropped connection
  local replayed = idempotency ~= '' and operations.replay(idempotency, fingerprint)
  if replayed then return replayed end
  local reason = parent ~= '' and not owns(owner, parent) and 'no_dataset'
    or objection(owner, #summary + #rows, max_owner_bytes)
  if reason then return {'refused', reason} end

  for _, other in ipairs(call('ZRANDMEMBER', index_key(owner), 4)) do forget_if_expired(owner, other) end
  call('HSET', dataset_key(id), 'format', format, 'owner', owner, 'summary', summary,
    'idempotency', idempotency, 'fingerprint', fingerprint)
  call('HSET', segment_key(id), 'format', format, 'owner', owner, 'parent', parent, 'rows', rows)
  call('ZADD', index_key(owner), 0, id)
  local ends = expires_in == '0' and 'inf' or string.format('%.0f', (now + expires_in) * 1000)
  keep_until(owner, dataset_key(id), #summary, ends)
  if ends ~= 'inf' then call('ZADD', ENDINGS, ends, id .. ' ' .. owner) end
  if idempotency ~= '' then
    call('SET', idempotency, id)
    keep_until(owner, idempotency, nil, ends)
  end
  hold(owner, id, id, 'inf')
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
  release_expired_datasets()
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
  local idempotency = call('HGET', dataset_key(id), 'idempotency') or ''
  if idempotency ~= '' then call('UNLINK', idempotency) end
  call('UNLINK', dataset_key(id))
  call('ZREM', index_key(owner), id)
  refund(dataset_key(id))
  release_dataset(owner, id)
end
