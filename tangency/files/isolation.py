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
from typing import Any, TypeVar

import polars as pl

from tangency.errors import Fault, InputError, TooLargeError, refusal
from tangency.files.context import ReadContext, quoted
from tangency.files.sheet import Sheet
from tangency.limits import MIB

SheetReader = Callable[[bytes, ReadContext], Sheet]
Read = TypeVar("Read")
Interpreter = Callable[[Sheet, ReadContext], Read]  # it must be picklable, and give no tuple
Failure = tuple[type[Exception], Any]  # an error and its arguments

CHILDREN = 2
SECONDS_ALLOWED = 120
SPARE_MEMORY = 384 * MIB  # beyond what a file's size explains; a child that keeps more is replaced
ENVIRONMENT = {
    "POLARS_MAX_THREADS": "2",
    "OPENBLAS_NUM_THREADS": "1",
    "POLARS_IGNORE_TIMEZONE_PARSE_ERROR": "1",  # lets `parquet` apply an offset such as +05:30
}
TOO_LARGE = Fault(
    "limit_exceeded",
    "The file is damaged, or takes far more memory or time to read than a table of its size. "
    "Save it again with only the table, or as CSV.",
)


class ReaderProcess:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | ENVIRONMENT,
            )
        self.connection.recv()  # a child that cannot start is our fault, not a file's

    def stop(self) -> None:
        self.connection.close()
        self.process.kill()
        self.process.wait()


_idle: list[ReaderProcess] = []
_turns = threading.BoundedSemaphore(CHILDREN)


def read_isolated(
    read_sheet: SheetReader, interpret: Interpreter[Read], content: bytes, context: ReadContext, memory: int
) -> Read:
    """What the file holds, if it can be read in about `memory` bytes."""
    answer: Read | Failure = (TooLargeError, [TOO_LARGE])
    is_reusable = False
    with _turns:
        child = _take_child()
        with suppress(EOFError, OSError):
            child.connection.send((read_sheet, interpret, content, context, memory))
            if child.connection.poll(SECONDS_ALLOWED):
                answer, is_reusable = child.connection.recv()
        if is_reusable:
            _idle.append(child)
        else:
            child.stop()
    if not isinstance(answer, tuple):
        return answer
    error, arguments = answer
    raise error(*arguments)


@atexit.register
def _stop_children() -> None:
    while _idle:
        _idle.pop().stop()


def _take_child() -> ReaderProcess:
    with suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.stop()
        return child
    return ReaderProcess()


def serve(descriptor: int) -> None:
    """The child's life: answer each file, and say whether it can take another."""
    connection = Connection(descriptor)
    pl.DataFrame({"warm": [0]}).lazy().sum().collect()  # start the threads, whose stacks count as memory
    at_rest = memory_in_use()
    connection.send(None)
    while True:
        _cap_memory(sys.maxsize)
        read_sheet, interpret, content, context, memory = connection.recv()
        _cap_memory(memory_in_use() + SPARE_MEMORY + memory)
        answer = _answer(read_sheet, interpret, content, context)
        connection.send((answer, memory_in_use() < at_rest + SPARE_MEMORY))


def _answer(
    read_sheet: SheetReader, interpret: Interpreter[Read], content: bytes, context: ReadContext
) -> Read | Failure:
    try:
        return interpret(_sheet(read_sheet, content, context), context)
    except InputError as error:
        return type(error), error.faults
    except MemoryError:
        return TooLargeError, [TOO_LARGE]
    except Exception:
        return RuntimeError, [traceback.format_exc()]


def _sheet(read_sheet: SheetReader, content: bytes, context: ReadContext) -> Sheet:
    try:
        return read_sheet(content, context)
    except (InputError, MemoryError):
        raise
    except BaseException as error:  # a panic in Rust is not an Exception
        message = f"The file is damaged or too large: {quoted(str(error), 120)}. Save or download it again."
        raise refusal("unreadable_file", message) from error


def memory_in_use() -> int:
    """The bytes that count against RLIMIT_DATA, where the system tells."""
    status = Path("/proc/self/statm")
    return int(status.read_text().split()[5]) * resource.getpagesize() if status.exists() else 0


def _cap_memory(size: int) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError):  # not every system takes this limit
        resource.setrlimit(
            resource.RLIMIT_DATA, (size if hard == resource.RLIM_INFINITY else min(size, hard), hard)
        )
