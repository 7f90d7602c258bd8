"""The one middleware. It names, admits, logs and counts each request, and answers for every error."""

import logging
import os
import re
import time
from http import HTTPMethod

import redis
from fastapi.routing import iter_route_contexts
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.http.access import Access
from service.http.metrics import Metrics
from service.http.problems import problem_for, problem_response
from service.report.status import problem_page, wants_page

REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
PROBES = frozenset({"/healthz", "/readyz", "/metrics"})
CLIENT_GONE = 499
MARKS = [(b"x-content-type-options", b"nosniff"), (b"vary", b"Accept, Prefer")]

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
        path = _route_path(scope)
        scope["path"] = scope["root_path"] + path
        caller = HTTPConnection(scope)
        offered_id = caller.headers.get("x-request-id", "")
        request_id = offered_id if REQUEST_ID.fullmatch(offered_id) else os.urandom(8).hex()
        notes = scope["notes"] = {"request_id": request_id}  # routes add the job's id
        status = None

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode()), *MARKS]
            await send(message)

        try:
            scope["owner"] = await self._access.owner(path, caller)
            await self._app(scope, receive, send_marked)
        except ClientDisconnect:
            pass
        except Exception as error:
            problem = problem_for(error)
            notes["code"] = problem.code
            if problem.code == "internal_error" or isinstance(error, redis.ResponseError):
                log.exception("request_crashed", extra=notes)
            if status is None:
                allowed = {"Allow": _allowed(scope)} if problem.status == 405 else None
                answer = problem_page(problem) if wants_page(caller) else problem_response(problem, allowed)
                await answer(scope, receive, send_marked)
        self._record(scope, status or CLIENT_GONE, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's template, never the path or query: those hold the user's words.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._metrics.observe(method, route, status, seconds)
        facts = {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 2)}
        facts["client"] = scope["client"] and scope["client"][0]
        level = logging.DEBUG if route in PROBES else logging.INFO
        log.log(level, "request", extra={**scope["notes"], "owner": scope.get("owner"), **facts})


def _route_path(scope: Scope) -> str:
    """Without the prefix, whether or not a proxy took it off, and without a last slash.

    Nothing is redirected: behind a proxy, a guess at the public address could send a history in the clear.
    """
    path: str = scope["path"].removeprefix(scope["root_path"])  # uvicorn always adds it
    return "/" + f"{path}/".removeprefix(scope["root_path"] + "/").strip("/")


def _allowed(scope: Scope) -> str:
    """Every method of the path. The router names only those of the first route that has it."""
    path = scope["path"].removeprefix(scope["root_path"])
    routes = [route for route in iter_route_contexts(scope["app"].routes) if route.path_regex.match(path)]
    methods = {method for route in routes for method in route.methods or ()} or {"GET"}
    return ", ".join(sorted(methods | ({"HEAD"} if "GET" in methods else set())))
