"""The Elastic-Net aggregation as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic_core import to_json
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from api_schemas.strategies import ElasticNetSpec
from tangency.arrays import Floats
from tangency.errors import refusal
from tangency.intake.documents import parse
from tangency.interface.threads import one_thread
from tangency.plans.presets import TUNING, tuning
from tangency.plans.strategies import aggregate_of
from tangency.strategies.aggregation import Aggregate, combine, sharpe_ratios
from tangency.strategies.records import FEWEST_ROWS


class ElasticNetAggregator(BaseEstimator):  # type: ignore[misc]
    """Weigh K streams of returns by Li's (2018) Elastic Net, with its penalty chosen by leave-one-out.

    With `z` the (n, K) excess returns over their standard deviations, each fit minimises

        |1 - z phi|^2 / (2n) + lambda (alpha |phi|_1 + (1 - alpha) |phi|^2 / 2)

    and a grid point's score is the certainty equivalent of its held-out returns. The parameters are the fields of
    an `elastic-net` strategy whose `instruments` are `assets`, and those left unset follow the `preset`:
    `robust` gives a convex mix, shrunk towards the plain average, and `paper` is the method as printed.

    Attributes
    ----------
    coef_ : (K,) each stream's share of capital. They sum to 1; with `paper`, to 1 or -1.
    alphas_, lambda_shares_ : (A,) and (L,) the grid. A share is of the penalty that zeroes every coefficient.
    cv_cer_ : (A, L) the held-out certainty equivalent per period; NaN where a point is unusable.
    alpha_, penalty_ : the best point; NaN where no point is usable, and the streams get equal parts.
    elastic_net_share_ : the fit's share of `coef_`; the rest is the plain average.

    Examples
    --------
    >>> streams = np.random.default_rng(0).normal(0.01, 0.04, (120, 3))
    >>> ElasticNetAggregator().fit(streams).coef_.shape
    (3,)
    """

    def __init__(
        self,
        preset: str = "robust",
        *,
        alphas: int | Sequence[float] | None = None,
        lambdas: int | None = None,
        lambda_high: float | None = None,
        lambda_low: float | None = None,
        cv_gamma: float | None = None,
        best_points: int | None = None,
        shrinkage: float | None = None,
    ) -> None:
        self.preset, self.alphas, self.lambdas = preset, alphas, lambdas
        self.lambda_high, self.lambda_low = lambda_high, lambda_low
        self.cv_gamma, self.best_points, self.shrinkage = cv_gamma, best_points, shrinkage

    def fit(self, X: Any, y: object = None) -> Self:
        """`X` is (n, K) excess returns as decimals, a row a period. There is no `y`."""
        aggregate = self._aggregate()
        returns = validate_data(self, X, dtype=np.float64, order="C", ensure_min_samples=FEWEST_ROWS)
        if len(constant := np.flatnonzero(np.ptp(returns, axis=0) < 1e-12)):
            message = f"The returns in column {constant[0]} are constant, so they have no risk. Leave it out."
            raise refusal("constant_returns", message, "X")
        count, grid = returns.shape[1], aggregate.grid
        assert grid is not None
        with one_thread():
            mix = combine(aggregate, returns, np.ones(count, np.bool_))
        tuned = mix.tuned
        self.coef_ = mix.coefficients if tuned else np.full(count, 1 / count)
        self.alphas_, self.lambda_shares_ = np.array(grid.alphas), grid.shares
        self.cv_cer_ = tuned.scores if tuned else np.full((len(grid.alphas), grid.lambdas), np.nan)
        self.alpha_, self.penalty_ = (float(tuned.alpha), float(tuned.penalty)) if tuned else (np.nan, np.nan)
        self.elastic_net_share_ = float(tuned is not None) if np.isnan(mix.share) else mix.share
        return self

    def predict(self, X: Any) -> Floats:
        """The (n,) returns of the mix."""
        check_is_fitted(self)
        returns: Floats = validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_
        return returns

    def score(self, X: Any, y: object = None) -> float:
        """The mix's Sharpe ratio per period. No parameter enters it, so a search can compare any of them."""
        return float(sharpe_ratios(self.predict(X)[:, None])[0])

    def _aggregate(self) -> Aggregate:
        given = {
            name: np.asarray(value).tolist() for name, value in self.get_params().items() if value is not None
        }
        defaults = tuning(self.preset, streams=True) if self.preset in TUNING else {}
        fields: dict[str, Any] = defaults | given | {"type": "elastic-net", "min_history": FEWEST_ROWS}
        spec = parse(ElasticNetSpec, to_json(fields))
        if fields["lambda_low"] >= fields["lambda_high"]:
            raise refusal("conflicting_fields", "`lambda_low` must be below `lambda_high`.", "lambda_low")
        if spec.preset == "paper" and spec.shrinkage is not None:
            raise refusal(
                "option_not_applicable", "`shrinkage` does not apply to `paper`. Remove it.", "shrinkage"
            )
        return aggregate_of(spec)
