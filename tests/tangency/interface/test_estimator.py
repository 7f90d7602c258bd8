import numpy as np
import pytest
from sklearn.linear_model import ElasticNet
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import tangency
from tests.asking import ask, by_name, market

STREAMS = market(80, 4)


def test_it_passes_scikit_learns_checks():
    check_estimator(tangency.ElasticNetAggregator(), on_skip=None)
    check_dataframe_column_names_consistency("aggregator", tangency.ElasticNetAggregator())


def test_the_surface_and_the_fit_are_those_of_scikit_learns_elastic_net():
    returns = STREAMS.to_numpy()[:30]
    fitted = tangency.ElasticNetAggregator("paper", alphas=np.array([0.2, 0.9]), lambdas=4).fit(returns)
    deviations = returns.std(axis=0, ddof=1)

    def coefficients(rows):
        model = ElasticNet(
            fitted.penalty_, l1_ratio=fitted.alpha_, fit_intercept=False, tol=1e-13, max_iter=10**5
        )
        raw = model.fit(rows / deviations, np.ones(len(rows))).coef_ / deviations
        return raw / abs(raw.sum())

    held_out = np.array([row @ coefficients(np.delete(returns, t, 0)) for t, row in enumerate(returns)])
    assert fitted.coef_ == pytest.approx(coefficients(returns), abs=1e-8)
    assert fitted.cv_cer_.shape == (2, 4)
    assert np.nanmax(fitted.cv_cer_) == pytest.approx(held_out.mean() - 3 * held_out.var(ddof=1), abs=1e-9)


def test_it_weighs_streams_as_the_service_weighs_instruments():
    frame, rules = market(140, 5), ["ew", "min", "utility"]
    streams = by_name(ask("backtests", frame, strategies=rules, window=40, cost_bps=0))
    answer = ask("weights", frame, strategy={"type": "elastic-net", "instruments": rules}, window=40)
    estimator, strategy = tangency.ElasticNetAggregator(), answer["settings"]["strategy"]
    estimator.set_params(**{name: strategy[name] for name in estimator.get_params()})
    fitted = estimator.fit(np.transpose([streams[rule]["returns"] for rule in rules]))
    assert fitted.coef_ == pytest.approx([one["coefficient"] for one in answer["instruments"]])
    assert fitted.penalty_ == pytest.approx(answer["tuning"]["penalty"])


def test_a_search_scores_it_by_sharpe_ratio():
    search = GridSearchCV(
        tangency.ElasticNetAggregator(), {"shrinkage": [0, 1e6]}, cv=TimeSeriesSplit(2)
    ).fit(STREAMS)
    average = STREAMS[-26:].mean(axis=1)
    assert search.cv_results_["split1_test_score"][1] == pytest.approx(average.mean() / average.std())


@pytest.mark.parametrize("parameters", [{"preset": "x"}, {"alphas": [2]}, {"lambda_low": 0.99}])
def test_wrong_parameters_are_named(parameters):
    with pytest.raises(tangency.InputError, match=next(iter(parameters))):
        tangency.ElasticNetAggregator(**parameters).fit(STREAMS)
