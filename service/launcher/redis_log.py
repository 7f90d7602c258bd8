"""Noticing that the end of Redis's append-only log is missing. Redis itself drops a torn end, and goes on."""

import logging
import mmap
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import hiredis

COMMITTED = b"*1\r\n$4\r\nEXEC\r\n"
PULSE = b"tangency:pulse\r\n$4\r\nlast\r\n"  # workers write the time twice a second
RECORD = re.compile(rb"tangency:(dataset|job):([0-9a-f]{32})")

log = logging.getLogger(__name__)


def note_length(folder: Path) -> None:
    """Once Redis has stopped, so that a cut between two records shows too."""
    with suppress(OSError):
        if path := _newest_file(folder):
            (folder / "length").write_text(f"{path.name} {path.stat().st_size}")


def report_loss(folder: Path) -> None:
    """Before Redis starts: say what it will drop, and keep a copy of those bytes."""
    if (path := _newest_file(folder)) is None:
        return
    size, expected = path.stat().st_size, _noted_length(folder, path)
    torn, last_time = _torn_end(path) if size else (b"", None)
    if not torn and size >= expected:
        return
    lost = max(size, expected) - size + len(torn)
    names = list(dict.fromkeys(b" ".join(found).decode() for found in RECORD.findall(torn)))
    message = f"DATA MAY BE LOST: the end of {path} is cut off, and at least {lost:,} bytes are dropped. "
    message += f"They held a write to {', '.join(names)}. " if names else ""
    message += f"Check what was stored after {last_time or 'the log was last rewritten'}, and send it again. "
    message += "If Redis was killed in mid-write, that write had not been acknowledged."
    if torn:
        with suppress(OSError):
            (copy := folder / f"dropped-{datetime.now(UTC):%Y%m%dT%H%M%S}.aof").write_bytes(torn)
            message += f" What remains of them is in {copy}."
    log.error("redis_log_cut_off", extra={"dropped_bytes": lost, "records": names, "detail": message})
    print(message, flush=True)


def _newest_file(folder: Path) -> Path | None:
    files = folder.glob("appendonlydir/appendonly.aof.*.incr.aof")
    return max(files, key=lambda path: int(path.name.split(".")[2]), default=None)


def _noted_length(folder: Path, path: Path) -> int:
    with suppress(OSError, ValueError):
        name, length = (folder / "length").read_text().split()
        (folder / "length").unlink()
        return int(length) if name == path.name else 0
    return 0


def _torn_end(path: Path) -> tuple[bytes, str | None]:
    """What follows the last whole command or transaction, and the last time written before it."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        end = found + len(COMMITTED) if (found := content.rfind(COMMITTED)) >= 0 else 0
        reader = hiredis.Reader()
        reader.feed(content[end:])
        with suppress(hiredis.ProtocolError):
            while isinstance(command := reader.gets(), list) and command != [b"MULTI"]:
                end += len(hiredis.pack_command(tuple(command)))
        pulse = content.rfind(PULSE, 0, end)
        seconds = pulse >= 0 and re.search(rb"\n(\d+)", content[pulse + len(PULSE) : pulse + len(PULSE) + 32])
        time = f"{datetime.fromtimestamp(int(seconds[1]), UTC):%Y-%m-%d %H:%M:%S} UTC" if seconds else None
        return content[end:], time
