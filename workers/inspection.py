"""Whether a Redis can do our work and keeps what it is given. It is asked before anything new is stored."""

from collections.abc import Iterator
from typing import Any

import redis
import redis.asyncio

from workers.errors import UnavailableError
from workers.jobs.keys import CHANGES, QUEUE
from workers.troubles import ACL_ADVICE

SIZE_SETTINGS = ("proto-max-bulk-len", "client-query-buffer-limit")
SAFE_SETTINGS = {"appendfsync": "always", "no-appendfsync-on-rewrite": "no"}

# One command of each kind that we or Celery send. A script that met a refusal midway would be left half done.
FIRST_DENIED = f"""#!lua flags=no-writes,allow-stale
for _, command in ipairs({{
  {{'TIME'}}, {{'PING'}}, {{'MULTI'}}, {{'SCRIPT', 'LOAD', ''}}, {{'EVALSHA', '', '0'}},
  {{'HGET', 'tangency:usage', ''}}, {{'HSET', 'tangency:usage', '', ''}}, {{'UNLINK', 'tangency:usage'}},
  {{'ZADD', 'tangency:ready', '0', ''}}, {{'BRPOP', '{QUEUE}', '0'}},
  {{'SADD', '_kombu.binding_permanent.{QUEUE}', ''}}, {{'PUBLISH', '{CHANGES}', ''}}, {{'SUBSCRIBE', '{CHANGES}'}},
}}) do
  if not redis.acl_check_cmd(unpack(command)) then
    return table.concat(command, ' ', 1, math.min(#command, 2))
  end
end
"""


def inspect(client: redis.Redis, accept_data_loss: bool, size: int = 0) -> None:
    """Raise an error that names the setting at fault, if a value of `size` bytes should not be stored."""
    _judge(_questions(client).execute(raise_on_error=False), accept_data_loss, size)


async def inspect_async(client: redis.asyncio.Redis, accept_data_loss: bool, size: int = 0) -> None:
    _judge(await _questions(client).execute(raise_on_error=False), accept_data_loss, size)


def _questions(client: Any) -> Any:
    questions = client.pipeline(transaction=False).info().eval(FIRST_DENIED, 0)
    return questions.config_get(*SAFE_SETTINGS, *SIZE_SETTINGS)


def _judge(answers: list[Any], accept_data_loss: bool, size: int) -> None:
    info, denied, config = answers
    if isinstance(info, redis.exceptions.NoPermissionError):
        raise UnavailableError("redis_unavailable", f"Redis denies `INFO`. {ACL_ADVICE}")
    if isinstance(info, Exception):
        raise info
    if isinstance(config, Exception):  # managed services hide it
        config = {}
    if fault := next(_faults(info, denied, config, size), None):
        raise UnavailableError("redis_unavailable", f"Redis {fault}")
    if not accept_data_loss and (remedies := list(_remedies(info, config))):
        message = (
            f"Redis could lose what it is given, so nothing new is stored. Set {' and '.join(remedies)}, "
            "or accept the risk with TANGENCY_ACCEPT_DATA_LOSS=true."
        )
        raise UnavailableError("redis_unsafe", message)


def _faults(info: dict[str, Any], denied: object, config: dict[str, str], size: int) -> Iterator[str]:
    if int(str(info.get("redis_version", 7)).partition(".")[0]) < 7:
        yield f"is version {info['redis_version']}, and must be 7 or later."
    if info.get("cluster_enabled"):
        yield "is a cluster, and must be a single server: set `cluster-enabled no`."
    if info.get("role") == "slave":
        yield "is a replica. Point TANGENCY_REDIS_URL at the primary."
    if isinstance(denied, redis.exceptions.NoPermissionError):
        yield f"denies `EVAL`. {ACL_ADVICE}"
    if isinstance(denied, Exception):
        raise denied
    if isinstance(denied, bytes):
        yield f"denies `{denied.decode().strip()}`. {ACL_ADVICE}"
    if info.get("aof_last_write_status") == "err":
        yield "cannot write its log to disk. Free some space there."
    for name in SIZE_SETTINGS:
        if size > int(config.get(name, size)):
            yield f"takes no value of {size:,} bytes. Raise its `{name}`."


def _remedies(info: dict[str, Any], config: dict[str, str]) -> Iterator[str]:
    if not info.get("aof_enabled"):
        yield "`appendonly yes`"
    for name, safe in SAFE_SETTINGS.items():
        if config.get(name, safe) != safe:
            yield f"`{name} {safe}`"
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        yield "`maxmemory-policy noeviction`"
