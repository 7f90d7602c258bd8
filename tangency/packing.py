"""Arrays and their JSON description as bytes. Nothing is pickled."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

DESCRIPTION = "description"
PLACES = " places"
FEWEST_SPARSE = 10_000  # numbers


def pack(description: Any, arrays: Mapping[str, NDArray[Any]]) -> bytes:
    text = np.frombuffer(json.dumps(description).encode(), np.uint8)
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.numpy.save({**contiguous, DESCRIPTION: text})


def unpack(packed: bytes) -> tuple[Any, dict[str, NDArray[Any]]]:
    arrays = safetensors.numpy.load(packed)
    return json.loads(arrays.pop(DESCRIPTION).tobytes()), arrays


def pack_sparse(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """Large arrays that are mostly 0, as long-only weights are, keep only their other numbers and their places."""
    kept, shapes = dict(arrays), {}
    for name, array in arrays.items():
        if array.dtype == np.float64 and array.size >= FEWEST_SPARSE:
            is_kept = array.view(np.int64) != 0  # which keeps the sign of -0.0
            if 2 * np.count_nonzero(is_kept) < array.size:
                kept[name], kept[name + PLACES], shapes[name] = (
                    array[is_kept],
                    np.packbits(is_kept),
                    array.shape,
                )
    return pack(shapes, kept)


def unpack_sparse(packed: bytes) -> dict[str, NDArray[Any]]:
    shapes, arrays = unpack(packed)
    for name in shapes or ():
        values, arrays[name] = arrays[name], np.zeros(shapes[name])
        is_kept = np.unpackbits(arrays.pop(name + PLACES), count=arrays[name].size).view(np.bool_)
        arrays[name].ravel()[is_kept] = values
    return arrays
