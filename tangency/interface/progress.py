"""A progress bar on one line of standard error, for terminals and notebooks alike."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tangency.interface.question import OnProgress

WIDTH = 24
REDRAW_SECONDS = 0.2


@contextmanager
def reporting(progress: bool | OnProgress | None, delay: float = 1) -> Iterator[OnProgress]:
    """Where progress goes: to the caller's function, or to a bar. None is a bar if someone is watching."""
    if callable(progress):
        yield progress
    elif progress or (progress is None and _is_watched()):
        with _bar(delay) as on_progress:
            yield on_progress
    else:
        yield lambda doing, share: None


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def _bar(delay: float) -> Iterator[OnProgress]:
    """It appears after `delay` seconds, so a quick call prints nothing, and it leaves no trace."""
    state, done, start = ("Starting", 0.0), threading.Event(), time.monotonic()

    def update(doing: str, share: float) -> None:
        nonlocal state
        state = doing, share

    def draw() -> None:
        longest = 0
        while not done.wait(REDRAW_SECONDS if longest else delay):
            doing, share = state
            line = f"{'━' * round(share * WIDTH):─<{WIDTH}} {share:4.0%} {time.monotonic() - start:3.0f} s  {doing}"
            longest = max(longest, len(line))
            print(f"\r{line:{longest}}", end="", file=sys.stderr, flush=True)
        if longest:
            print(f"\r{'':{longest}}\r", end="", file=sys.stderr, flush=True)

    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        yield update
    finally:
        done.set()
        drawer.join()
