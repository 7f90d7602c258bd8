"""Who may come in: the holder of a key, or without keys, a program on this machine."""

import hashlib
import hmac
import re
from collections.abc import Mapping

from fastapi.security import HTTPBearer
from starlette.requests import HTTPConnection

from workers.errors import ServiceError

LOCAL_OWNER = "local"
ASSETS = "/static"
PUBLIC_PATHS = frozenset({"/", "/docs", "/openapi.json", "/healthz", "/readyz"})
BEARER = HTTPBearer(description="A secret from TANGENCY_API_KEYS, if it is set.", auto_error=False)
LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


class UnauthorizedError(ServiceError):
    status = 401


class ForbiddenError(ServiceError):
    status = 403


def is_public(path: str) -> bool:
    return path in PUBLIC_PATHS or path.startswith(f"{ASSETS}/")


class Access:
    """Asked by the gate, and not as a dependency, so that a route cannot be left open by omission."""

    def __init__(self, owners_by_secret: Mapping[str, str]) -> None:
        self._keys = [(_digest(secret), owner) for secret, owner in owners_by_secret.items()]

    async def owner(self, path: str, caller: HTTPConnection) -> str | None:
        """The caller, or None on a path that needs no key."""
        if not self._keys:
            _check_local(caller)
            return LOCAL_OWNER
        if is_public(path):
            return None
        bearer = await BEARER(caller)
        offered = _digest(bearer.credentials.strip() if bearer else "")
        # Every key is compared, as a digest, so the time tells nothing of any secret or its length.
        owners = [owner for digest, owner in self._keys if hmac.compare_digest(digest, offered)]
        if not owners:
            raise UnauthorizedError("unauthorized", "Send a valid key as `Authorization: Bearer <secret>`.")
        return owners[0]


def _check_local(caller: HTTPConnection) -> None:
    """Without keys, any web page that the user visits could reach the service through the browser."""
    host = caller.headers.get("host", "")
    if not LOOPBACK_HOST.fullmatch(host):
        message = "Without keys the service answers only as localhost. Set TANGENCY_API_KEYS to use a name."
        raise ForbiddenError("foreign_host", message)
    if any(origin != f"{caller.scope['scheme']}://{host}" for origin in caller.headers.getlist("origin")):
        raise ForbiddenError("foreign_origin", "Without keys the service answers no other site's pages.")


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
