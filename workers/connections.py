"""Clients that notice a frozen Redis quickly, yet give a large write the time that it takes."""

import re
from collections.abc import Sequence
from typing import Any, cast
from urllib.parse import parse_qsl, urlsplit

import redis
import redis.asyncio
from redis.asyncio.retry import Retry as AsyncRetry
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from tangency.limits import MIB

TIMEOUT_SECONDS = 2.5  # so that the API can answer within 3 s
BULK_TIMEOUT_SECONDS = 120
BULK_BYTES = 4 * MIB
URL_OPTIONS = re.compile(r"db|username|password|client_name|health_check_interval|(socket|ssl)_\w+")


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


def address_of(url: str) -> dict[str, Any]:
    """A connection's arguments, as redis-py reads the URL. No error quotes it: any part may be a password's."""
    try:
        address: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
        parts = urlsplit(url)
        options = dict(parse_qsl(parts.query, keep_blank_values=True, strict_parsing=True))
        if parts.scheme == "unix":
            is_whole = "path" in address and not parts.hostname and "@" not in parts.path
        else:  # redis-py takes any other path for database 0
            is_whole = "host" in address and bool(re.fullmatch(r"/?\d*/?", parts.path))
        if is_whole and not parts.fragment and all(map(URL_OPTIONS.fullmatch, options)):
            redis.ConnectionPool(**address).make_connection()  # checks the options, and connects to nothing
            return address
    except (ValueError, TypeError, redis.RedisError):
        pass
    raise ValueError(
        "it must be like redis://user:password@host:6379/0, rediss://... or unix:///path?db=0, with known options. "
        "In a password, write / as %2F, ? as %3F, # as %23, @ as %40 and % as %25"
    )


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
