"""The memory that the requests under way may take together."""

import asyncio
import threading

from workers.errors import UnavailableError

EXPANSIONS = 2  # compressed uploads being read at once: each may grow to the largest body
EXPANSION_WAIT_SECONDS = 10


class Memory:
    def __init__(self, max_bytes: int) -> None:
        self.in_flight = 0
        self.max_bytes = max_bytes
        self.lock = threading.Lock()
        self.expansions = asyncio.BoundedSemaphore(EXPANSIONS)


class Share:
    """What one request holds of the memory."""

    def __init__(self, memory: Memory) -> None:
        self.size = 0
        self._memory = memory
        self._is_expanding = False

    def check(self, size: int) -> None:
        """A request on its own is always let through, so that trying again can help."""
        in_flight = self._memory.in_flight
        if in_flight > self.size and in_flight + size > self._memory.max_bytes:
            raise _too_busy()

    def take(self, size: int) -> None:
        with self._memory.lock:
            self.check(size)
            self._memory.in_flight += size
            self.size += size

    async def take_turn_to_expand(self) -> None:
        if not self._is_expanding:
            try:
                async with asyncio.timeout(EXPANSION_WAIT_SECONDS):
                    self._is_expanding = await self._memory.expansions.acquire()
            except TimeoutError:
                raise _too_busy() from None

    def close(self) -> None:
        with self._memory.lock:
            self._memory.in_flight -= self.size
        if self._is_expanding:
            self._memory.expansions.release()


def _too_busy() -> UnavailableError:
    message = "Too many large requests are under way. Try again, or raise TANGENCY_MAX_BYTES_IN_FLIGHT."
    return UnavailableError("too_much_in_flight", message)
