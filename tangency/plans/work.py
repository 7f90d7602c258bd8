"""A plan: a checked request, whose work can be done here at once or by many workers in parts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise
from math import ceil
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from pydantic_core import to_json

from api_schemas.kinds import KINDS
from tangency import budget
from tangency.data.history import History
from tangency.errors import refuse_if_any
from tangency.limits import Limits
from tangency.packing import pack_sparse, unpack_sparse

Arrays = dict[str, NDArray[Any]]

# A part is long enough to dwarf the cost of sending it, and short enough not to hold up other jobs.
SHORTEST_PART, LONGEST_PART = 0.06, 0.6
PARTS_WANTED = 8
# A chain's parts are shorter: each is all that a lost worker or a cancelled job wastes, even if it runs long.
LONGEST_LINK = 0.2


@dataclass(eq=False)
class Work:
    """Independent items. Any slice of them gives arrays that join along their first axis."""

    count: int
    seconds_each: float
    compute: Callable[[slice], Arrays]
    output: Arrays = field(init=False, repr=False)  # there once every item is done
    _pieces: dict[range, Arrays] = field(default_factory=dict, init=False, repr=False)

    def run(self, items: slice) -> Arrays:
        budget.spend((items.stop - items.start) * self.seconds_each * budget.OPERATIONS_PER_SECOND)
        return self._computed(items)

    def _computed(self, items: slice) -> Arrays:
        return self.compute(items)

    def keep(self, items: slice, piece: Arrays) -> None:
        self._pieces[range(items.start, items.stop)] = piece
        if sum(map(len, self._pieces)) < self.count:
            return
        pieces = [self._pieces.pop(done) for done in sorted(self._pieces, key=lambda done: done.start)]
        if len(pieces) > 1:  # name by name, so that only one array is ever held twice
            piece = {name: np.concatenate([one.pop(name) for one in pieces]) for name in list(piece)}
        self.output = piece


@dataclass(eq=False)
class Chain(Work):
    """Items in order. `compute` is also given the piece that ends where its slice starts, if there is one."""

    compute: Callable[[slice, Arrays | None], Arrays]  # type: ignore[assignment]

    def _computed(self, items: slice) -> Arrays:
        before = [piece for done, piece in self._pieces.items() if done.stop == items.start]
        return self.compute(items, before[0] if items.start else None)


Part = list[tuple[Work, slice]]


class Plan(ABC):
    """The cut into parts depends on the request alone, so any number of workers gives the same numbers."""

    kind: ClassVar[str]
    settings_model: ClassVar[type[BaseModel]]

    def __init__(self, settings: Any, history: History) -> None:
        self.settings, self.history = settings, history
        self.max_result_bytes: int | None = None
        self._received = 0
        self._is_checked = False

    def check(self) -> None:  # noqa: B027
        """Refuse what only a solver can tell. It may prove long, so a worker may be left to do it.

        Nothing else that `prepare` does, `stages` and the estimates included, may run a solver.
        """

    def check_once(self) -> None:
        if not self._is_checked:
            self.check()
            self._is_checked = True

    @classmethod
    @abstractmethod
    def checked(cls, request: Any, history: History, limits: Limits) -> "Plan":
        """The plan of a request, with every default resolved and every fault found that needs no computing."""

    @abstractmethod
    def stages(self) -> list[list[Work]]:
        """Work in stages. Each may use the outputs of those before it."""

    @abstractmethod
    def result(self) -> BaseModel:
        """The answer, once all the work is done."""

    def encoded(self) -> bytes:
        result = self.result()
        return result.__pydantic_serializer__.to_json(result)

    @property
    @abstractmethod
    def closing_seconds(self) -> float:
        """About how long `result` takes."""

    @property
    @abstractmethod
    def numbers(self) -> int:
        """About how many numbers the work and the result hold."""

    @property
    def portfolios_shown(self) -> int:
        """How many times the result gives a weight for every asset by name."""
        return 1

    @property
    def size(self) -> int:
        """About how many bytes the work or the result takes, whichever is more."""
        return max(
            8 * self.numbers, self.portfolios_shown * len(to_json(dict.fromkeys(self.history.assets, 0.0)))
        )

    @cached_property
    def seconds(self) -> float:
        return self.closing_seconds + sum(
            work.count * work.seconds_each for stage in self.stages() for work in stage
        )

    @property
    def parts(self) -> tuple[int, ...]:
        return (*(len(stage) for stage in self._cut[: self._shared]), 1)

    def run(self) -> bytes:
        self.check_once()
        return self._finish(self._cut)

    def run_part(self, stage: int, index: int, earlier: Callable[[int], Sequence[bytes]]) -> bytes:
        if stage == 0:
            self.check_once()
        for number in range(self._received, stage):
            for part, packed in zip(self._cut[number], earlier(number), strict=True):
                _receive(part, packed)
            self._received = number + 1
        if stage == self._shared:
            return self._finish(self._cut[stage:])
        pieces = enumerate(work.run(items) for work, items in self._cut[stage][index])
        return pack_sparse(
            {f"{place}/{name}": array for place, piece in pieces for name, array in piece.items()}
        )

    @cached_property
    def _cut(self) -> list[list[Part]]:
        seconds = min(max(self.seconds / PARTS_WANTED, SHORTEST_PART), LONGEST_PART)
        return [parts for stage in self.stages() for parts in _rounds(stage, seconds) if parts]

    @cached_property
    def _shared(self) -> int:
        """How many stages go to the workers in parts. The rest are one part each, of whole works, and join the last."""
        return max((number + 1 for number, stage in enumerate(self._cut) if _is_split(stage)), default=0)

    def _finish(self, stages: Iterable[list[Part]]) -> bytes:
        for work, items in (piece for stage in stages for part in stage for piece in part):
            work.keep(items, work.run(items))
        budget.spend(self.closing_seconds * budget.OPERATIONS_PER_SECOND)
        answer = self.encoded()
        if self.max_result_bytes is not None:
            limits = Limits(max_result_bytes=self.max_result_bytes)
            refuse_if_any(limits.excess("max_result_bytes", len(answer), "bytes of result"))
        return answer


@cache
def plan_class(kind: str) -> type[Plan]:
    """A kind's plan, which is loaded when it is first needed."""
    plan: type[Plan] = resolve_name(f"{__package__}.{KINDS[kind].plan}")
    return plan


def _rounds(stage: Sequence[Work], seconds: float) -> Iterator[list[Part]]:
    """A stage's independent work, latest first, since later refits take longer. Then its chains, side by side."""
    independent = (work for work in stage if not isinstance(work, Chain))
    yield _gathered((piece for work in independent for piece in _sliced(work, seconds)[::-1]), seconds)
    seconds = min(seconds, LONGEST_LINK)
    chains = [_sliced(work, seconds) for work in stage if isinstance(work, Chain)]
    rounds: list[Part] = [[] for _ in range(max(map(len, chains), default=0))]
    for links in chains:
        for number, link in enumerate(links):  # a short chain is spread over the longest's rounds
            rounds[number * len(rounds) // len(links)].append(link)
    yield from (_gathered(links, seconds) for links in rounds)


def _sliced(work: Work, seconds: float) -> Part:
    slices = min(work.count, ceil(work.count * work.seconds_each / seconds)) or 1
    return [(work, slice(*ends)) for ends in pairwise(work.count * n // slices for n in range(slices + 1))]


def _gathered(pieces: Iterable[tuple[Work, slice]], seconds: float) -> list[Part]:
    parts: list[Part] = []
    room = 0.0
    for work, items in pieces:
        needed = (items.stop - items.start) * work.seconds_each
        if needed > room or not parts:
            parts.append([])
            room = seconds
        parts[-1].append((work, items))
        room -= needed
    return parts


def _is_split(stage: Sequence[Part]) -> bool:
    return len(stage) > 1 or any(items.stop - items.start < work.count for work, items in stage[0])


def _receive(part: Part, packed: bytes) -> None:
    pieces: list[Arrays] = [{} for _ in part]
    for key, array in unpack_sparse(packed).items():
        place, name = key.split("/", 1)
        pieces[int(place)][name] = array
    for (work, items), piece in zip(part, pieces, strict=True):
        work.keep(items, piece)
