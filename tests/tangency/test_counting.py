"""Every solver counts its work, and a limit on it either stops the solver or changes nothing."""

from dataclasses import replace

import pytest

from tangency import budget
from tangency.errors import InputError
from tangency.optimise.solve import solve
from tests.problems import random_problem

PLENTY = 1e14


def outcome(seed, family, most_assets, operations):
    """The weights' bits or the refusal, and the operations that it took."""
    problem = replace(random_problem(seed, family), max_assets=most_assets)
    with budget.limit(operations):
        try:
            answer = solve(problem).weights.tobytes()
        except InputError as error:
            answer = str(error)
        return answer, operations - budget.left()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("family", "most_assets"), [("all", None), ("quadratic", None), ("quadratic", 4)])
def test_a_limit_stops_a_solver_or_changes_nothing(seed, family, most_assets):
    answer, spent = outcome(seed, family, most_assets, PLENTY)
    assert spent > 0 or isinstance(answer, str)
    assert outcome(seed, family, most_assets, 2 * spent + 1e6)[0] == answer
    for share in (0.3, 0.9, 0.99) if spent else ():
        with pytest.raises(budget.OverBudget):
            outcome(seed, family, most_assets, share * spent)
