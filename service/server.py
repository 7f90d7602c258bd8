"""The API process."""

import gc
import socket

import uvicorn

from service.app import create_app
from service.http.backend import Backend
from service.http.protocol import BoundedProtocol
from service.settings import Settings

DRAIN_SECONDS = 10
KEEP_ALIVE_SECONDS = 75  # longer than the usual proxy's, so that it never reuses a connection as we close it


def serve_http(settings: Settings, redis_url: str, listener: socket.socket) -> None:
    backend = Backend(settings, redis_url)

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            backend.watcher.close()  # waiting requests get their 202 now
            await super().shutdown(sockets)

    config = uvicorn.Config(
        create_app(backend),
        loop="uvloop",
        http=BoundedProtocol,
        ws="none",
        log_config=None,
        access_log=False,
        root_path=settings.path_prefix,
        forwarded_allow_ips=settings.trusted_proxies,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    gc.freeze()  # or each full collection walks all of numba and pydantic, and stalls a request
    Server(config).run([listener])
