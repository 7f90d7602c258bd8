"""The one middleware. It names, admits, logs and counts each request, and answers for every error."""

import logging
import os
import re
import time
from http import HTTPMethod

import redis
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.http.access import Access
from service.http.metrics import Metrics
from service.http.problems import problem_for, problem_response

REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
PROBES = frozenset({"/healthz", "/readyz", "/metrics"})
CLIENT_GONE = 499

log = logging.getLogger(__name__)


class Gate:
    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics) -> None:
        self._app = app
        self._access = access
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = time.perf_counter()
        headers = Headers(scope=scope)
        offered_id = headers.get("x-request-id", "")
        request_id = offered_id if REQUEST_ID.fullmatch(offered_id) else os.urandom(8).hex()
        notes = scope["notes"] = {"request_id": request_id}  # routes add the job's id
        status = None

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = [(b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message["headers"], *marks]
            await send(message)

        try:
            scope["owner"] = self._access.owner(scope["path"], headers)
            await self._app(scope, receive, send_marked)
        except ClientDisconnect:
            pass
        except Exception as error:
            problem = problem_for(error)
            notes["code"] = problem.code
            if problem.code == "internal_error" or isinstance(error, redis.ResponseError):
                log.exception("request_crashed", extra=notes)
            if status is None:
                own_headers = error.headers if isinstance(error, HTTPException) else None
                await problem_response(problem, own_headers)(scope, receive, send_marked)
        self._record(scope, status or CLIENT_GONE, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's template, never the path or query: those hold the user's words.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._metrics.observe(method, route, status, seconds)
        facts = {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 2)}
        level = logging.DEBUG if route in PROBES else logging.INFO
        log.log(level, "request", extra={**scope["notes"], "owner": scope.get("owner"), **facts})
