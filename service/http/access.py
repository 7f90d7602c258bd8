"""Who may come in: the holder of a key, or without keys, a program on this machine."""

import hashlib
import hmac
import re
from collections.abc import Mapping

from starlette.datastructures import Headers

from workers.errors import ServiceError

LOCAL_OWNER = "local"
ASSETS = "/static"
PUBLIC_PATHS = frozenset({"/", "/docs", "/openapi.json", "/healthz", "/readyz"})
LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


class UnauthorizedError(ServiceError):
    status = 401


class ForbiddenError(ServiceError):
    status = 403


def is_public(path: str) -> bool:
    return path in PUBLIC_PATHS or path.startswith(f"{ASSETS}/")


class Access:
    def __init__(self, owners_by_secret: Mapping[str, str]) -> None:
        self._keys = [(_digest(secret), owner) for secret, owner in owners_by_secret.items()]

    def owner(self, path: str, headers: Headers) -> str | None:
        """The caller, or None on a path that needs no key."""
        if not self._keys:
            _check_local(headers)
            return LOCAL_OWNER
        if is_public(path):
            return None
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        offered = _digest(secret.strip())
        # Every key is compared, as a digest, so the time tells nothing of any secret or its length.
        owners = [owner for digest, owner in self._keys if hmac.compare_digest(digest, offered)]
        if scheme.lower() != "bearer" or not owners:
            raise UnauthorizedError("unauthorized", "Send a valid key as `Authorization: Bearer <secret>`.")
        return owners[0]


def _check_local(headers: Headers) -> None:
    """Without keys, any web page that the user visits could reach the service through the browser."""
    host = headers.get("host", "")
    if not LOOPBACK_HOST.fullmatch(host):
        message = "Without keys the service answers only as localhost. Set TANGENCY_API_KEYS to use a name."
        raise ForbiddenError("foreign_host", message)
    if any(origin != f"http://{host}" for origin in headers.getlist("origin")):
        raise ForbiddenError("foreign_origin", "Without keys the service answers no other site's pages.")


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
