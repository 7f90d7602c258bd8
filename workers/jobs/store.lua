-- What the API does with jobs. Another owner's job is nil, like one that never was.

local function describe(id)
  local names = {'kind', 'status', 'done', 'total', 'error', 'created_at', 'started_at', 'ended_at', 'expires_at'}
  local job = {id = id}
  for position, value in ipairs({get(id, unpack(names))}) do job[names[position]] = value or cjson.null end
  return cjson.encode(job)
end

local function owned(operation)
  return function(owner, id)
    -- With a colon, an id would name one of a job's other keys.
    if not id:find(':') and get(id, 'owner') == owner then return operation(id, owner) end
  end
end

function operations.replay(idempotency, fingerprint)
  local id = call('GET', idempotency)
  if not id or not get(id, 'owner') then return end
  if get(id, 'fingerprint') ~= fingerprint then return {'refused', 'idempotency'} end
  return {'accepted', describe(id), 0}
end

function operations.submit(id, description, quotas, input)
  local job, key = cjson.decode(description), job_key(id)
  local owner, bytes = job.owner, RECORD_BYTES + #input
  quotas = cjson.decode(quotas)

  -- The client sends a command again if its connection drops before the reply.
  if get(id, 'owner') then return {'accepted', describe(id), 0} end
  local replayed = job.idempotency ~= '' and operations.replay(job.idempotency, job.fingerprint)
  if replayed then return replayed end

  local reason = job.dataset ~= '' and not owns(owner, job.dataset) and 'no_dataset'
    or tonumber(call('HGET', ACTIVE, owner) or 0) >= quotas.max_owner_jobs and 'owner_jobs'
    or total(call('HVALS', ACTIVE)) >= quotas.max_queued_jobs and 'queued_jobs'
    or objection(owner, bytes, quotas.max_owner_bytes)
  if reason then return {'refused', reason} end

  call('HSET', key, 'format', FORMAT, 'owner', owner, 'kind', job.kind, 'status', 'queued', 'created_at', now,
    'seconds', job.seconds, 'keep', quotas.keep_jobs_seconds, 'idempotency', job.idempotency,
    'fingerprint', job.fingerprint, 'quota', string.format('%d', quotas.max_owner_bytes), 'input', input)
  if job.dataset ~= '' then
    call('HSET', key, 'dataset', job.dataset)
    hold(owner, job.dataset, key, 'inf')
  end
  begin(id, job.version, cjson.encode(job.parts))
  charge(owner, key, bytes, 0)
  call('HINCRBY', ACTIVE, owner, 1)
  if job.idempotency ~= '' then call('SET', job.idempotency, id) end

  -- Each new job clears up to two expired ones from the index, so it cannot grow for ever.
  for _, old in ipairs(call('ZRANGE', index_key(owner), 0, 1)) do
    if not get(old, 'owner') then call('ZREM', index_key(owner), old) end
  end
  call('ZADD', index_key(owner), 0, id)
  return {'accepted', describe(id), turns_wanted()}
end

operations.describe = owned(describe)

operations.cancel = owned(function(id)
  if not get(id, 'ended_at') then finish(id, 'cancelled') end
  return describe(id)
end)

operations.delete = owned(function(id, owner)
  local ended, idempotency = get(id, 'ended_at', 'idempotency')
  if not ended then return 0 end
  if idempotency ~= '' then call('UNLINK', idempotency) end
  call('UNLINK', job_key(id))
  call('ZREM', index_key(owner), id)
  refund(job_key(id))
  return 1
end)

function operations.list(owner, before, limit)
  local jobs, from = {}, before == '' and '+' or '(' .. before
  repeat
    local ids = call('ZRANGE', index_key(owner), from, '-', 'BYLEX', 'REV', 'LIMIT', 0, limit - #jobs)
    for _, id in ipairs(ids) do
      if get(id, 'owner') then table.insert(jobs, describe(id)) else call('ZREM', index_key(owner), id) end
      from = '(' .. id
    end
  until #ids == 0 or #jobs == tonumber(limit)
  return jobs
end

function operations.census(silence)
  local totals, counts = {}, call('HGETALL', TOTALS)
  for position = 1, #counts, 2 do totals[counts[position]] = tonumber(counts[position + 1]) end
  local memory = call('INFO', 'memory')
  return cjson.encode({
    workers = call('ZCOUNT', WORKERS, now - silence, '+inf'),
    busy_workers = math.min(call('HLEN', LEASES), call('ZCARD', WORKERS)),
    unfinished_jobs = total(call('HVALS', ACTIVE)),
    used_bytes = tonumber(memory:match('\nused_memory:(%d+)')),
    max_bytes = tonumber(memory:match('\nmaxmemory:(%d+)')),
    has_room = has_room(RECORD_BYTES, ADMISSION_SHARE),
    is_stalled = now - (call('HGET', PULSE, 'idle') or now) > tonumber(silence),
    is_replacing = now - (call('HGET', PULSE, 'replaced') or 0) < tonumber(silence),
    totals = totals,
  })
end
