"""Random numbers as a function of (seed, draw, key), with no state.

A draw is then the same whichever worker makes it, and an asset keeps its luck when others come and go.
"""

import hashlib
from collections.abc import Iterable

import numpy as np

from tangency.arrays import Floats, Ints, compiled, inner


def name_keys(names: Iterable[str]) -> Ints:
    digests = (hashlib.blake2b(name.encode(errors="replace"), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<i8").copy()


@compiled
def uniforms(seed: int, draws: Ints, keys: Ints) -> Floats:
    """A number strictly between 0 and 1 for each draw and key."""
    numbers = np.empty((len(draws), len(keys)))
    for row in range(len(draws)):
        stream = _mix(_mix(np.uint64(seed)) ^ np.uint64(draws[row]))
        for column in range(len(keys)):
            bits = _mix(stream + np.uint64(keys[column]) * np.uint64(0x9E3779B97F4A7C15))
            numbers[row, column] = (np.int64(bits >> np.uint64(12)) + 0.5) * 2.0**-52
    return numbers


@inner
def _mix(bits: np.uint64) -> np.uint64:
    """One step of SplitMix64."""
    bits += np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
