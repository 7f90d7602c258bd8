"""Tangency from Python: the top of the library, which nothing else in it imports.

    arguments -> a `Question` -> `local` or `remote` -> the result's JSON -> an `Answer`

There is a call for each entry of `api_schemas.kinds.KINDS`, and a keyword for each field of its request.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

HOMES = {
    "Answer": "tangency.interface.answers",
    "Client": "tangency.interface.client",
    "ElasticNetAggregator": "tangency.interface.estimator",
    "TangencyError": "tangency.errors",
    "InputError": "tangency.errors",
    "TooLargeError": "tangency.errors",
    "ServiceError": "tangency.interface.errors",
    "UnauthorizedError": "tangency.interface.errors",
    "NotFoundError": "tangency.interface.errors",
    "UnavailableError": "tangency.interface.errors",
    "TangencyWarning": "tangency.interface.errors",
}


def names() -> list[str]:
    from tangency.interface.calls import CALLS

    return [*CALLS, *HOMES]


def exported(name: str) -> Any:
    """What `tangency.<name>` is."""
    if name in HOMES:
        return getattr(import_module(HOMES[name]), name)
    if name == "__all__":
        return names()
    # `from tangency import linalg` asks here first, and must not load the calls.
    if name.isidentifier() and not name.startswith("_") and not find_spec(f"tangency.{name}"):
        from tangency.interface.calls import CALLS

        if name in CALLS:
            return CALLS[name]
    raise AttributeError(f"module 'tangency' has no attribute {name!r}")
