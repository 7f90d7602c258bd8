"""Clients that notice a frozen Redis quickly, yet give a large write the time that it takes."""

from collections.abc import Sequence
from typing import Any, cast

import redis
import redis.asyncio
from redis.asyncio.retry import Retry as AsyncRetry
from redis.backoff import NoBackoff
from redis.retry import Retry

from tangency.limits import MIB

TIMEOUT_SECONDS = 2.5  # so that the API can answer within 3 s
BULK_TIMEOUT_SECONDS = 120
BULK_BYTES = 4 * MIB


class Client(redis.Redis):
    bulk: redis.Redis

    def execute_command(self, *arguments: Any, **options: Any) -> Any:
        client: Any = super()
        if _is_bulk(arguments):
            self.ping()
            client = self.bulk
        return client.execute_command(*arguments, **options)


class AsyncClient(redis.asyncio.Redis):
    bulk: redis.asyncio.Redis

    async def execute_command(self, *arguments: Any, **options: Any) -> Any:
        client: Any = super()
        if _is_bulk(arguments):
            await self.ping()
            client = self.bulk
        return await client.execute_command(*arguments, **options)


def connect(url: str, timeout: float = TIMEOUT_SECONDS) -> Client:
    client = cast(Client, Client.from_url(url, **_options(Retry, timeout)))
    client.bulk = redis.Redis.from_url(url, **_options(Retry, BULK_TIMEOUT_SECONDS))
    return client


def connect_async(url: str) -> AsyncClient:
    client = cast(AsyncClient, AsyncClient.from_url(url, **_options(AsyncRetry, TIMEOUT_SECONDS)))
    client.bulk = redis.asyncio.Redis.from_url(url, **_options(AsyncRetry, BULK_TIMEOUT_SECONDS))
    return client


def _options(retry: type, timeout: float) -> dict[str, Any]:
    return {
        "retry": retry(NoBackoff(), 1, (redis.ConnectionError,)),  # never after a timeout
        "socket_timeout": timeout,
        "socket_connect_timeout": TIMEOUT_SECONDS,
        "protocol": 2,
        "max_connections": 10_000,
    }


def _is_bulk(arguments: Sequence[object]) -> bool:
    return any(isinstance(argument, bytes) and len(argument) > BULK_BYTES for argument in arguments)
