"""A small market, and the parts of an optimiser's request."""

import numpy as np
from sklearn.covariance import ledoit_wolf

from tests.asking import market

FRAME = market(120, 8, seed=2)
NAMES = list(FRAME)
BENCHMARK = dict(zip(NAMES, np.arange(1, 9) / 36, strict=True))
HOLDINGS = dict(zip(NAMES, np.arange(8, 0, -1) / 36, strict=True))
BETAS = dict(zip(NAMES, np.linspace(0.5, 1.5, 8), strict=True))


def optimal(objective="min-risk", **fields):
    return {"type": "optimal", "objective": objective, **fields}


def shrunk(frame):
    deviations = frame.std(ddof=0).to_numpy()
    return 12 * ledoit_wolf(frame / deviations)[0] * np.outer(deviations, deviations)


def vector(mapping):
    return np.array([mapping[name] for name in NAMES])
