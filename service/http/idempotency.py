"""The `Idempotency-Key` of a request that stores something."""

import asyncio
from typing import Annotated

from fastapi import Header

from tangency.intake import Material
from workers.storage import Idempotency

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Makes the request safe to repeat: the same key and request give the same job or dataset. "
        "With a key, even quick work becomes a job, unless `Prefer` has `respond-quick`.",
    ),
]


async def idempotency_of(key: str | None, route: str, material: Material) -> Idempotency | None:
    return None if key is None else Idempotency(key, await asyncio.to_thread(material.fingerprint, route))
