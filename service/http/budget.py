"""The memory that the requests under way may take together."""

import threading
from dataclasses import dataclass

from workers.errors import UnavailableError

EXPANSIONS = 2  # compressed uploads being read at once: each may grow to the largest body
EXPANSION_WAIT_SECONDS = 10


@dataclass
class Share:
    """What one request holds."""

    size: int = 0
    expanding: bool = False


class Budget:
    def __init__(self, max_bytes: int) -> None:
        self.in_flight = 0
        self._max_bytes = max_bytes
        self._lock = threading.Lock()
        self._expansions = threading.BoundedSemaphore(EXPANSIONS)

    def check(self, share: Share, size: int) -> None:
        """A request on its own is always let through, so that trying again can help."""
        if self.in_flight > share.size and self.in_flight + size > self._max_bytes:
            raise _too_busy()

    def take(self, share: Share, size: int) -> None:
        with self._lock:
            self.check(share, size)
            self.in_flight += size
            share.size += size

    def take_turn_to_expand(self, share: Share) -> None:
        """Blocks: call it off the event loop."""
        if not share.expanding and not self._expansions.acquire(timeout=EXPANSION_WAIT_SECONDS):
            raise _too_busy()
        share.expanding = True

    def give_back(self, share: Share) -> None:
        with self._lock:
            self.in_flight -= share.size
        if share.expanding:
            self._expansions.release()


def _too_busy() -> UnavailableError:
    message = "Too many large requests are under way. Try again, or raise TANGENCY_MAX_BYTES_IN_FLIGHT."
    return UnavailableError("too_much_in_flight", message)
