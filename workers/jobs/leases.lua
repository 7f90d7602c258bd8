-- What workers do with jobs. A worker process holds a part for as long as it keeps beating.
-- Beside a long one it may hold a short one, in its side slot, whose name is its own with a `+`.

local MOST_DEATHS = 3
local LONGEST_SHORT = 2.5 -- seconds of counted work

-- The job, stage and index that `worker` holds, if that part is still wanted.
local function held(worker)
  local lease = call('HGET', LEASES, worker)
  if not lease then return end
  local id, round, stage, index = lease:match('(%S+) (%S+) (%S+) (%S+)')
  local status, current_round = get(id, 'status', 'round')
  if status == 'running' and round == current_round then return id, stage, index end
end

local function release(worker)
  local id, stage, index = held(worker)
  call('HDEL', LEASES, worker)
  return id, stage, index
end

-- A command that the network delayed may arrive when its worker already holds another part.
local function settle(worker, lease)
  if call('HGET', LEASES, worker) == lease then return release(worker) end
end

local function put_back(worker)
  local id, stage, index = release(worker)
  if not id then return end
  call('LPUSH', todo_key(id), index)
  call('ZADD', READY, now, id)
  return id, stage, index
end

local function version_of(worker) return worker:match('(.*)/') end

-- A job stays with workers of its own version while there are any, so that old and new never fight over it.
local function may_take(worker, id)
  local version = get(id, 'version')
  if version == version_of(worker) then return true end
  for _, other in ipairs(call('ZRANGE', WORKERS, 0, -1)) do
    if version_of(other) == version then return false end
  end
  return true
end

local function next_job(worker)
  for _, id in ipairs(call('ZRANGE', READY, 0, -1)) do
    if may_take(worker, id) then return id end
  end
end

local function lease_part(worker, id)
  local index = call('LPOP', todo_key(id))
  if not index then return end
  if call('EXISTS', todo_key(id)) == 1 then defer(id) else call('ZREM', READY, id) end
  local status, round, stage, version, parts = get(id, 'status', 'round', 'stage', 'version', 'parts')
  call('HSET', LEASES, worker, table.concat({id, round, stage, index}, ' '))
  if status == 'queued' then
    call('HSET', job_key(id), 'status', 'running', 'started_at', now)
    call('PUBLISH', CHANGES, id)
  end
  return {id, round, stage, index, version, parts}
end

-- Take a part of the job `only`, or if that is '', of the job that is due first.
function operations.claim(worker, only)
  call('HDEL', PULSE, 'idle')
  put_back(worker)
  local part = lease_part(worker, only == '' and next_job(worker) or only)
  if not part then return end
  call('ZADD', WORKERS, now, worker)
  table.insert(part, turns_wanted())
  return part
end

-- It grows each time that the job overspends it, so that many long jobs cannot keep a small one waiting.
local function short_seconds(id) return math.min(0.15 + 4 * get(id, 'seconds'), LONGEST_SHORT) end

function operations.claim_short(side)
  put_back(side)
  if call('HEXISTS', LEASES, side:sub(1, -2)) == 0 then return end
  for _, other in ipairs(call('ZRANGE', WORKERS, 0, -1)) do
    if version_of(other) == version_of(side) and call('HEXISTS', LEASES, other) == 0 then return end
  end
  local smallest, least = nil, math.huge
  for _, id in ipairs(call('ZRANGE', READY, 0, -1)) do
    local seconds, stage, long_stage = get(id, 'seconds', 'stage', 'long_stage')
    if tonumber(seconds) < least and stage ~= long_stage and may_take(side, id) then
      smallest, least = id, tonumber(seconds)
    end
  end
  local part = smallest and lease_part(side, smallest)
  if part then table.insert(part, tostring(short_seconds(smallest))) end
  return part
end

function operations.overspent(side, lease)
  if call('HGET', LEASES, side) ~= lease then return end
  local id, stage = put_back(side)
  if not id then return end
  local seconds = short_seconds(id)
  if seconds == LONGEST_SHORT then call('HSET', job_key(id), 'long_stage', stage) end
  call('HSET', job_key(id), 'seconds', math.max(seconds, get(id, 'seconds')))
  defer(id)
end

-- What it holds may end the process, and must not cost a long part its progress again.
function operations.bar(side)
  local id, stage = put_back(side)
  if id then call('HSET', job_key(id), 'long_stage', stage) end
end

-- The owner's limit on bytes, if this output would pass it. The last one takes the place of all that the job holds.
local function passed_quota(id, bytes)
  local owner, quota, done, parts = get(id, 'owner', 'quota', 'done', 'total')
  if done + 1 == tonumber(parts) then
    bytes = bytes + RECORD_BYTES - charged(job_key(id)) - charged(outputs_key(id))
  end
  return quota and bytes > 0 and not within_quota(owner, bytes, quota) and quota
end

-- Returns the quota that kept the output out, if one did. The worker then still holds its part.
function operations.commit(worker, lease, no_room_problem, output)
  local wanted = call('HGET', LEASES, worker) == lease and held(worker)
  local quota = wanted and passed_quota(wanted, #output)
  if quota then return quota end
  local id, stage, index = settle(worker, lease)
  if not id then return end
  -- The output is already in memory twice, as this command and as a Lua string; keeping it adds nothing.
  if not has_room(0, 1) then return finish(id, 'failed', 'error', no_room_problem) end
  call('HINCRBY', TOTALS, 'parts', 1)
  if call('HINCRBY', job_key(id), 'done', 1) == tonumber((get(id, 'total'))) then
    return finish(id, 'succeeded', 'result', output)
  end
  call('HSET', outputs_key(id), stage .. ' ' .. index, output)
  charge(get(id, 'owner'), outputs_key(id), charged(outputs_key(id)) + #output, 0)
  if call('HINCRBY', job_key(id), 'left', -1) == 0 then open_stage(id, stage + 1) end
  call('PUBLISH', CHANGES, id)
end

-- A write that breaks the connection, or Redis itself, looks like an outage, but would do so again for ever.
function operations.unwritten(worker, lease, problem)
  local id, stage, index = held(worker)
  if not id or call('HGET', LEASES, worker) ~= lease then return end
  if call('HINCRBY', deaths_key(id), 'unwritten ' .. stage .. ' ' .. index, 1) >= MOST_DEATHS then
    operations.fail(worker, lease, problem)
  end
end

function operations.fail(worker, lease, problem)
  local id = settle(worker, lease)
  if id then finish(id, 'failed', 'error', problem) end
end

function operations.restart(worker, lease, parts)
  local id = settle(worker, lease)
  if id then begin(id, version_of(worker), parts) end
end

function operations.leave(worker, reason)
  if reason == 'replaced' then call('HSET', PULSE, 'replaced', now) end
  put_back(worker)
  put_back(worker .. '+')
  call('ZREM', WORKERS, worker)
end

operations.turns_wanted = turns_wanted

local function sweep(lease_seconds, deadly_problem)
  -- When no beat at all came through, Redis was away: the living get half a lease to show themselves.
  local last, since = unpack(call('HMGET', PULSE, 'last', 'since'))
  if not last or now - last > lease_seconds / 3 then since = now end
  call('HSET', PULSE, 'last', now, 'since', since)
  if now - since < lease_seconds / 2 then return end

  for _, dead in ipairs(call('ZRANGE', WORKERS, '-inf', now - lease_seconds, 'BYSCORE')) do
    call('ZREM', WORKERS, dead)
    operations.bar(dead .. '+')
    local id, stage, index = put_back(dead)
    if id then
      call('HINCRBY', TOTALS, 'lapsed', 1)
      if call('HINCRBY', deaths_key(id), stage .. ' ' .. index, 1) >= MOST_DEATHS then
        finish(id, 'failed', 'error', deadly_problem)
      end
    end
  end
end

-- An idle worker that still holds a part lost touch with Redis in mid-turn. That is not a death.
function operations.beat(worker, state, lease_seconds, deadly_problem)
  call('ZADD', WORKERS, now, worker)
  if state == 'idle' then
    put_back(worker)
    if next_job(worker) then call('HSETNX', PULSE, 'idle', now) else call('HDEL', PULSE, 'idle') end
  end
  sweep(tonumber(lease_seconds), deadly_problem)
  release_expired_datasets()
  return {held(worker) and 1 or 0, turns_wanted()}
end
