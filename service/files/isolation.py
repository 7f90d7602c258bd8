"""Read binary files in a child process with capped memory.

A few bytes of xlsx or Parquet can ask for any amount of memory, and the libraries that read them
abort the process when it is not there. The child is kept for the next file, and ends with its parent.
"""

import atexit
import os
import resource
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

import polars as pl

from service.files.grid import Grid
from service.files.layouts import grid_table
from service.files.reading import Reading, quoted
from tangency.errors import Fault, InputError, TooLargeError, refusal
from workers.limits import MIB, Limits
from workers.table import Table

GridReader = Callable[[bytes, Reading], Grid]

CHILDREN = 2
SECONDS_ALLOWED = 120
TOO_LARGE = Fault(
    "body_too_large",
    "The file is damaged, or expands past what TANGENCY_MAX_BODY_BYTES and TANGENCY_MAX_CELLS allow. "
    "Save it again with only the table, or as CSV.",
)


class Child:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"},
            )
        self.connection.recv()  # a child that cannot start is our fault, not a file's

    def stop(self) -> None:
        self.connection.close()
        self.process.kill()
        self.process.wait()


_idle: list[Child] = []
_turns = threading.BoundedSemaphore(CHILDREN)


def read_isolated(read_grid: GridReader, content: bytes, reading: Reading) -> Table:
    with _turns:
        child = _take_child()
        answer = None
        with suppress(EOFError, OSError):
            child.connection.send((read_grid, content, reading))
            if child.connection.poll(SECONDS_ALLOWED):
                answer = child.connection.recv()
        if answer is None:
            child.stop()
            raise TooLargeError(TOO_LARGE)
        _idle.append(child)
    if isinstance(answer, Table):
        return answer
    error, arguments = answer
    raise error(*arguments)


@atexit.register
def _stop_children() -> None:
    while _idle:
        _idle.pop().stop()


def _take_child() -> Child:
    with suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.stop()
        return child
    return Child()


def serve(descriptor: int) -> None:
    """The child's life: answer each file with its table or its faults."""
    connection = Connection(descriptor)
    pl.DataFrame({"warm": [0]}).lazy().sum().collect()  # start the threads, whose stacks count as memory
    at_rest = memory_in_use()
    connection.send(None)
    while True:
        read_grid, content, reading = connection.recv()
        _cap_memory(at_rest + _memory_allowed(reading.limits))
        try:
            connection.send(grid_table(_grid(read_grid, content, reading), reading))
        except InputError as error:
            connection.send((type(error), error.faults))
        except MemoryError:
            return
        except Exception:
            connection.send((RuntimeError, [traceback.format_exc()]))


def _grid(read_grid: GridReader, content: bytes, reading: Reading) -> Grid:
    try:
        return read_grid(content, reading)
    except (InputError, MemoryError):
        raise
    except BaseException as error:  # a panic in Rust is not an Exception
        message = f"The file is damaged: {quoted(str(error), 120)}. Save or download it again."
        raise refusal("unreadable_file", message) from error


def _memory_allowed(limits: Limits) -> int:
    return 512 * MIB + 6 * limits.max_body_bytes


def memory_in_use() -> int:
    """The bytes that count against RLIMIT_DATA, where the system tells."""
    status = Path("/proc/self/statm")
    return int(status.read_text().split()[5]) * resource.getpagesize() if status.exists() else 0


def _cap_memory(size: int) -> None:
    with suppress(ValueError):  # a lower hard limit is in force, or the system has none to set
        resource.setrlimit(resource.RLIMIT_DATA, (size, resource.getrlimit(resource.RLIMIT_DATA)[1]))
