"""Arrays and their JSON description as bytes. Nothing is pickled."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

DESCRIPTION = "description"


def pack(description: Any, arrays: Mapping[str, NDArray[Any]]) -> bytes:
    text = np.frombuffer(json.dumps(description).encode(), np.uint8)
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.numpy.save({**contiguous, DESCRIPTION: text})


def unpack(packed: bytes) -> tuple[Any, dict[str, NDArray[Any]]]:
    arrays = safetensors.numpy.load(packed)
    return json.loads(arrays.pop(DESCRIPTION).tobytes()), arrays
