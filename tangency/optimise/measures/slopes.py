"""The gradient of any measure of risk."""

from dataclasses import replace

import numpy as np

from tangency import budget
from tangency.arrays import Floats
from tangency.optimise.measures.base import Measure, ScenarioMeasure
from tangency.optimise.measures.variance import Variance


def slopes(measure: Measure, weights: Floats, step: float) -> Floats:
    """The (N,) slopes of its `value`. Over scenarios they are taken across `step` each way, which smooths corners."""
    if isinstance(measure, Variance):
        return 2 * measure.risk.times(weights if measure.reference is None else weights - measure.reference)
    assert isinstance(measure, ScenarioMeasure)
    budget.spend(measure.scenarios.size * 30 + 3e4 * len(weights))
    returns, up, down = measure.scenarios @ weights, np.array([1, step]), np.array([1, -step])
    pairs = (replace(measure, scenarios=np.array([returns, own]).T) for own in measure.scenarios.T)
    return np.array([(pair.value(up) - pair.value(down)) / (2 * step) for pair in pairs])
