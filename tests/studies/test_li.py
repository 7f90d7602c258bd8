import numpy as np
import pandas as pd
import pytest

from studies.li.runs import THIRTEEN, read_samples
from tangency.errors import InputError
from tests.asking import ask, by_name, market

SMALL = {"window": 30, "min_history": 24, "grid": 12}
RIVALS = ["best-1", "best-2", "best-3", "average", "ols", "min-norm-1", "min-norm-2", "asset-net"]
SAMPLES = {
    "few": market(72, 3, seed=1).rename(columns={"A00": "Mkt-RF"}),
    "more": market(76, 5, seed=2).rename(columns={"A00": "Mkt-RF"}),
}


def backtest(sample, min_history=24, grid=12, cv_gamma=6, **fields):
    paper = {"type": "elastic-net", "preset": "paper", "alphas": grid, "lambdas": grid}
    strategies = [paper | {"min_history": min_history, "cv_gamma": cv_gamma}, "mv"]
    fields = {"factors": ["Mkt-RF"], "window": 30, "cost_bps": 0, "strategies": strategies} | fields
    return by_name(ask("backtests", SAMPLES[sample], **fields))


@pytest.fixture(scope="module")
def output(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for name, frame in SAMPLES.items():
        frame.to_csv(folder / f"{name}.csv", index_label="date")
    return study("li", folder, robustness=True, **SMALL)


def test_every_strategy_is_scored_from_the_month_after_the_minimum_history(output):
    sharpe, cer = output.table("sharpe"), output.table("cer")
    assert set(sharpe.index) == {*THIRTEEN, "robust", *RIVALS}
    assert sharpe.notna().all(axis=None)
    for name, frame in SAMPLES.items():
        equal = frame[54:].mean(axis=1)
        assert sharpe.loc["ew", name] == pytest.approx(equal.mean() / equal.std())
        assert cer.loc["ew", name] == pytest.approx(equal.mean() - 1.5 * equal.var())
    np.testing.assert_allclose(sharpe["mean"], sharpe[list(SAMPLES)].mean(axis=1))


def test_the_costs_are_those_that_the_service_would_charge(output):
    for name, charged in backtest("more", cost_bps=10).items():
        assert output.table("sharpe_after_10bp").loc[name, "more"] == pytest.approx(
            charged["metrics"]["sharpe"]
        )


def test_paper_is_tested_against_each_rule(output):
    versus = backtest("more", benchmark="mv")["paper"]["versus_benchmark"]
    for test in ("sharpe_p", "cer_p"):
        assert output.table(test).loc["mv", "more"] == pytest.approx(versus[test])

    rules, sharpe = list(THIRTEEN[2:]), output.table("sharpe")[list(SAMPLES)]
    significant, behind = output.table("sharpe_p").loc[rules] < 0.1, sharpe.loc[rules] < sharpe.loc["paper"]
    counts = output.table("significance").loc["Sharpe ratio"]
    assert significant.any(axis=None)
    assert counts["better at 10%"] == (significant & behind).sum(axis=None)
    assert counts["worse at 10%"] == (significant & ~behind).sum(axis=None)


@pytest.mark.parametrize("measure", ["sharpe", "cer"])
def test_relative_performance_is_among_the_thirteen_alone(output, measure):
    scores = output.table(measure).loc[list(THIRTEEN), list(SAMPLES)]
    expected = (scores - scores.min()) / (scores.max() - scores.min())
    pd.testing.assert_frame_equal(output.table(f"relative_{measure}")[list(SAMPLES)], expected)
    assert f"relative_{measure}" in output.plots()


def test_the_instruments_are_those_of_paper(output):
    roles = pd.DataFrame(backtest("few")["paper"]["instruments"]).set_index("name")
    for field in ("correlation", "mean_coefficient", "ols_mean_coefficient", "zero_share"):
        assert output.table(field)["few"].to_dict() == pytest.approx(roles[field].to_dict())


@pytest.mark.parametrize(
    ("row", "changed"),
    [
        ("grid 6", {"grid": 6}),
        ("grid 3, cv_gamma 8", {"grid": 3, "cv_gamma": 8}),
        ("grid 3, min_history 12", {"grid": 3, "min_history": 12}),
    ],
)
def test_a_robustness_run_is_what_its_name_says(output, row, changed):
    expected = backtest("more", **changed)["paper"]["metrics"]["sharpe"]
    assert output.table("robustness_sharpe").loc[row, "more"] == pytest.approx(expected)


def test_a_refusal_names_its_sample(study, tmp_path):
    SAMPLES["few"].to_csv(tmp_path / "brief.csv", index_label="date")
    with pytest.raises(SystemExit, match=r"brief: .*needs 362 periods"):
        study("li", tmp_path)


def test_a_folder_without_samples_is_refused(study, tmp_path):
    with pytest.raises(SystemExit, match="holds neither"):
        study("li", tmp_path)


def test_one_of_frenchs_files_is_not_taken_for_a_sample(tmp_path):
    (tmp_path / "F-F_Research_Data_Factors.CSV").write_text(",Mkt-RF\n192607,2.96\n")
    with pytest.raises(InputError, match="25_Portfolios_5x5"):
        read_samples(tmp_path)
