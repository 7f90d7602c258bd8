"""The names that a request gives, against those that its history has."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache, partial

from tangency.errors import Fault

MOST_NAMED = 10
NEIGHBOURS = 6
LONGEST_COMPARED = 40  # characters


def unknown_names(names: Iterable[str], known: Sequence[str], field: str) -> list[Fault]:
    """A fault for each of the first few unknown names. The nearest known name is sought only if it is shown."""
    members, faults = set(known), []
    for name in [name for name in dict.fromkeys(names) if name not in members][:MOST_NAMED]:
        message = f"`{field}` names {name!r}, which is not an asset of the history."
        faults.append(Fault("unknown_asset", message, field, hint=partial(_nearest, name, known)))
    return faults


def _nearest(name: str, known: Sequence[str]) -> str:
    """A slip leaves a name's start or its end intact, so only its neighbours in those two orders are compared."""
    folded, candidates = name.casefold(), []
    for step, order in zip((1, -1), _orders(tuple(known)), strict=True):
        for key in (folded[::step], folded[::step][:-1]):
            place = bisect(order, (key,))
            candidates += [other for _, other in order[max(0, place - NEIGHBOURS) : place + NEIGHBOURS]]
    matcher = SequenceMatcher(b=folded[:LONGEST_COMPARED])

    def likeness(other: str) -> float:
        matcher.set_seq1(other.casefold()[:LONGEST_COMPARED])
        return matcher.ratio() + (other.casefold() == folded)

    return f"The nearest name is {max(dict.fromkeys(candidates), key=likeness)!r}."


@lru_cache(maxsize=2)
def _orders(known: tuple[str, ...]) -> list[list[tuple[str, str]]]:
    return [sorted((name.casefold()[::step], name) for name in known) for step in (1, -1)]
