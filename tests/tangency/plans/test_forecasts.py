"""Priors and views, as requests, against published and closed forms."""

import numpy as np
import pytest

import tangency
from tests.asking import ask, weights_of
from tests.optimal import FRAME, optimal, shrunk, vector

# He and Litterman (1999), tables 1 and 2 of the appendix.
COUNTRIES = ["Australia", "Canada", "France", "Germany", "Japan", "UK", "USA"]
VOLATILITIES = np.array([16.0, 20.3, 24.8, 27.1, 21.0, 20.0, 18.7]) / 100
CORRELATIONS = [
    [0.488],
    [0.478, 0.664],
    [0.515, 0.655, 0.861],
    [0.439, 0.310, 0.355, 0.354],
    [0.512, 0.608, 0.783, 0.777, 0.405],
    [0.491, 0.779, 0.668, 0.653, 0.306, 0.652],
]
MARKET = np.array([1.6, 2.2, 5.2, 5.5, 11.6, 12.4, 61.5]) / 100


def countries_model():
    matrix = np.eye(7)
    for row, values in enumerate(CORRELATIONS, 1):
        matrix[row, :row] = matrix[:row, row] = values
    return {"assets": COUNTRIES, "covariance": (matrix * np.outer(VOLATILITIES, VOLATILITIES)).tolist()}


def test_he_and_littermans_expected_returns_need_no_history():
    germany = {"assets": {"Germany": 1, "France": -5.2 / 17.6, "UK": -12.4 / 17.6}, "return": 0.05}
    canada = {"assets": {"Canada": 1, "USA": -1}, "return": 0.03}
    for views, published in [
        ([], [3.9, 6.9, 8.4, 9.0, 4.3, 6.8, 7.6]),
        ([germany], [4.3, 7.6, 9.3, 11.0, 4.5, 7.0, 8.1]),
        ([germany, canada], [4.4, 8.7, 9.5, 11.2, 4.6, 7.0, 7.5]),
    ]:
        forecast = {"prior": "benchmark", "risk_aversion": 2.5, "views": views}
        strategy = optimal("utility", risk_model=countries_model(), forecast=forecast)
        answer = tangency.weights(
            strategy=strategy, benchmark_weights=dict(zip(COUNTRIES, MARKET, strict=True))
        )
        found = [100 * answer.expected_returns[name] for name in COUNTRIES]
        assert found == pytest.approx(published, abs=0.051)  # they are printed to one decimal
        assert answer.weights["Japan"] == pytest.approx(0.116)  # no view names it


@pytest.mark.parametrize(
    "prior", ["robust", "hrp", "mv", {"type": "fixed", "weights": {"A00": 0.5, "A03": 0.3}}]
)
@pytest.mark.parametrize("constraints", [None, {"long_only": True, "max_weight": 0.5}])
def test_with_no_views_utility_gives_its_prior_back(prior, constraints):
    result = ask(
        "weights", FRAME, strategy=optimal("utility", forecast={"prior": prior}), constraints=constraints
    )
    wanted = weights_of(FRAME, prior, constraints=constraints)
    assert result["weights"] == pytest.approx(wanted.to_dict(), abs=1e-7)
    window = FRAME[-result["settings"]["window"] :]
    assert vector(result["prior_returns"]) == pytest.approx(3 * shrunk(window) @ wanted)


@pytest.mark.parametrize("confidence", [0, 0.3, 1])
def test_a_view_closes_the_share_of_its_gap_that_its_confidence_says(confidence):
    view = {"assets": {"A00": 1, "A01": -1}, "return": 0.04, "confidence": confidence}
    result = ask("weights", FRAME, strategy=optimal("utility", forecast={"views": [view]}))
    before, after = (result[key]["A00"] - result[key]["A01"] for key in ("prior_returns", "expected_returns"))
    assert after == pytest.approx(before + confidence * (0.04 - before))


def test_bayes_stein_means_are_jorions():
    (periods, assets), mean = FRAME.shape, FRAME.mean().to_numpy()
    inverse = np.linalg.inv(FRAME.cov() * (periods - 1) / (periods - assets - 2))
    gaps = mean - inverse.sum(axis=0) @ mean / inverse.sum()
    share = (assets + 2) / (assets + 2 + periods * gaps @ inverse @ gaps)
    result = ask("weights", FRAME, strategy=optimal("utility", forecast={"prior": "bayes-stein"}))
    assert vector(result["expected_returns"]) == pytest.approx(12 * (mean - share * gaps))
