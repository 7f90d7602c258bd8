"""`tangency serve`: the API, the workers and Redis as the children of one process."""

from tangency.errors import TangencyError


class LaunchError(TangencyError):
    """The service cannot start. The message says what to change."""
