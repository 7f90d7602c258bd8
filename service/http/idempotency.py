"""The `Idempotency-Key` of a request that stores something."""

from starlette.requests import Request

from service.http.backend import backend_of
from service.http.bodies import Upload
from service.http.openapi import LONGEST_IDEMPOTENCY_KEY
from tangency.errors import refusal
from workers.storage import Idempotency


async def idempotency_of(request: Request, route: str, upload: Upload) -> Idempotency | None:
    if (key := request.headers.get("idempotency-key")) is None:
        return None
    if not 1 <= len(key) <= LONGEST_IDEMPOTENCY_KEY:
        message = f"An Idempotency-Key must have 1 to {LONGEST_IDEMPOTENCY_KEY} characters."
        raise refusal("invalid_field", message, "Idempotency-Key")
    backend = backend_of(request)
    limits = backend.settings.limits
    return Idempotency(key, await backend.in_thread(lambda: upload.material(limits).fingerprint(route)))
