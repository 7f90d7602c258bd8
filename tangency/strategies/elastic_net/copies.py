"""Columns that are copies of one another, or exact negatives.

The ridge splits a coefficient evenly among copies, but a small ridge does so to few digits. The fitted values
do not depend on the split. So the solver's split is ignored, and the even one is put in its place.
"""

import numpy as np

from tangency.arrays import Floats
from tangency.strategies.elastic_net.solver import Regression

SAME = 1e-13
"""Relative to a column's size. It allows for the rounding in scaling a levered copy."""


def evened(values: Floats, z: Floats, problem: Regression) -> Floats:
    """(..., K) `values`, averaged over each set of copies among the columns of `z`, with their signs.

    This is an orthogonal projection. It makes a fit's split even, and gives `1/sd` the product with any split
    that it has with the even one.
    """
    size = z.shape[1]
    gram, scale = problem.gram[:, :size], problem.scale[:size]
    alike = (gram if problem.positive else np.abs(gram)) > (1 - 1e-12) * scale * scale[:, None]
    if np.count_nonzero(alike) <= size:
        return values
    values, free = values.copy(), np.ones(size, np.bool_)
    for first in np.flatnonzero(alike.sum(axis=1) > 1):
        if not free[first]:
            continue
        others = np.flatnonzero(alike[first] & free)
        gaps = np.abs(z[:, others] * np.sign(gram[first, others]) - z[:, [first]]).max(axis=0)
        copies = others[gaps <= SAME * scale[first]]
        signs = np.sign(gram[first, copies])
        values[..., copies] = (values[..., copies] * signs).mean(axis=-1, keepdims=True) * signs
        free[copies] = False
    return values
