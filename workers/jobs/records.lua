-- How a job is kept, and the steps of its life that the API and the workers share.

local FORMAT = 2
local RECORD_BYTES = 1024 -- charged for a job besides its input or result

local READY = 'tangency:ready'     -- sorted set: job with a part to hand out -> when it is due
local ACTIVE = 'tangency:active'   -- hash: owner -> unfinished jobs
local WORKERS = 'tangency:workers' -- sorted set: "version/process" -> its last beat
local LEASES = 'tangency:leases'   -- hash: worker -> "job round stage index"
local TOTALS = 'tangency:totals'   -- hash: counter -> count
local CHANGES = 'tangency:changes' -- channel: the id of a job that has changed
local QUEUE = 'tangency:turns'     -- list: Celery's messages
-- hash: `last` beat of any worker; `since` when beats have been unbroken; `idle` since when, beside a waiting part
local PULSE = 'tangency:pulse'

-- A job is due its estimated seconds after it was last served, so small jobs go first and none starves.
local LONGEST_DEFERRAL = 30

local function job_key(id) return 'tangency:job:' .. id end               -- hash
local function todo_key(id) return job_key(id) .. ':todo' end             -- list: parts of this stage
local function outputs_key(id) return job_key(id) .. ':outputs' end       -- hash: "stage index" -> output
local function deaths_key(id) return job_key(id) .. ':deaths' end         -- hash: "stage index" -> count
local function index_key(owner) return 'tangency:jobs:' .. owner end      -- sorted set: ids, by name

local function get(id, ...) return unpack(call('HMGET', job_key(id), ...)) end

local function total(counts)
  local sum = 0
  for _, count in ipairs(counts) do sum = sum + count end
  return sum
end

local function defer(id)
  call('ZADD', READY, now + math.min(get(id, 'seconds'), LONGEST_DEFERRAL), id)
end

local function open_stage(id, stage)
  local size = cjson.decode(get(id, 'parts'))[stage + 1]
  for index = 0, size - 1 do call('RPUSH', todo_key(id), index) end
  call('HSET', job_key(id), 'stage', stage, 'left', size)
  defer(id)
end

local function drop_work(id)
  call('UNLINK', todo_key(id), outputs_key(id), deaths_key(id))
  refund(outputs_key(id))
  call('ZREM', READY, id)
end

-- Start from the input. The new round voids every lease of an earlier one.
local function begin(id, version, parts)
  drop_work(id)
  call('HINCRBY', job_key(id), 'round', 1)
  call('HSET', job_key(id), 'version', version, 'parts', parts, 'done', 0, 'total', total(cjson.decode(parts)))
  open_stage(id, 0)
end

-- `field` is 'result' or 'error'.
local function finish(id, status, field, value)
  local key = job_key(id)
  local owner, keep, idempotency, dataset = get(id, 'owner', 'keep', 'idempotency', 'dataset')
  drop_work(id)
  if dataset then hold(owner, dataset, key, nil) end
  call('HDEL', key, 'input')
  call('HSET', key, 'status', status, 'ended_at', now, 'expires_at', now + keep)
  if field then call('HSET', key, field, value) end
  call('EXPIRE', key, keep)
  if idempotency ~= '' then call('EXPIRE', idempotency, keep) end
  charge(owner, key, RECORD_BYTES + #(value or ''), tonumber(keep))
  call('HINCRBY', ACTIVE, owner, -1)
  call('HINCRBY', TOTALS, status, 1)
  call('PUBLISH', CHANGES, id)
end

-- How many more messages it takes to give each waiting part to a worker.
local function turns_wanted()
  local workers, waiting = call('ZCARD', WORKERS), 0
  for _, id in ipairs(call('ZRANGE', READY, 0, workers)) do
    waiting = waiting + call('LLEN', todo_key(id))
  end
  return math.max(0, math.min(waiting, workers) - call('LLEN', QUEUE))
end
