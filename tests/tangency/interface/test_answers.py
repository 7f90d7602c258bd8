"""Answers are labelled as their history was, and show themselves."""

import copy
import pickle

import pandas as pd
import polars as pl
import pytest

import tangency
from tangency.interface.answers import Record, Records
from tests.asking import by_name, market

FRAME = market(72, 4).tz_localize("Europe/London")

pytestmark = pytest.mark.filterwarnings("ignore::tangency.TangencyWarning")


@pytest.fixture(scope="module")
def backtest():
    return tangency.backtest(FRAME, strategies=["min-c", "robust"], with_weights=True, cost_bps=0)


def test_a_backtest_lines_up_with_the_callers_frame(backtest):
    raw = by_name(backtest.to_dict())
    assert backtest.returns["robust"].tolist() == raw["robust"]["returns"]
    by_year = {
        "returns_by_year": raw["min-c"]["metrics"]["returns_by_year"]
    }  # no single figure, so not a column
    assert backtest.metrics.loc["min-c"].to_dict() | by_year == raw["min-c"]["metrics"]
    held = backtest.strategies["min-c"].refits.weights.reindex(FRAME.index).shift()
    earned = (held * FRAME).dropna().sum(axis=1)
    pd.testing.assert_series_equal(
        earned, backtest.strategies[0].returns, check_names=False, check_freq=False
    )


def visit(shown, raw):
    """Every field of the JSON is there, and whatever is taken from it can be printed."""
    assert repr(shown)
    if isinstance(shown, Record):
        assert set(raw) <= set(dir(shown))
        for name in raw:
            visit(getattr(shown, name), raw[name])
    elif isinstance(shown, Records):
        assert shown.to_list() == raw
        assert len(shown.to_frame()) == len(raw)
        for name in raw[0] if raw else ():
            assert len(getattr(shown, name)) or not any(one[name] for one in raw)
        for pair in list(zip(shown, raw, strict=True))[:2]:
            visit(*pair)
    elif isinstance(raw, list | dict):
        assert len(shown) == len(raw)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_every_field_of_every_kind_is_reached(library):
    history = (
        FRAME
        if library == "pandas"
        else pl.DataFrame({"day": list(FRAME.index.date), **FRAME.to_dict("list")})
    )
    answers = [
        tangency.weights(history, current_weights={"A00": 1}),
        tangency.weights(history, strategy={"type": "resampled", "base": "min", "draws": 9}),
        tangency.instruments(history),
        tangency.backtest(history, strategies=["robust"], with_weights=True),
        tangency.frontier(history, points=3, draws=5, portfolio={"A00": 1}),
    ]
    for answer in answers:
        visit(answer, answer.to_dict())
        assert "<table>" in answer._repr_html_()
    assert type(answers[2].weights).__module__.startswith(library)
    assert list(answers[2].weights["ew"]) == [0.25] * 4
    with pytest.raises(AttributeError, match="sample, resampled"):
        answers[4].weights  # noqa: B018


def test_an_answer_can_be_stored_and_copied(backtest):
    for again in (pickle.loads(pickle.dumps(backtest)), copy.deepcopy(backtest)):
        assert again.returns.equals(backtest.returns)


def test_names_stay_text_and_warnings_are_seen():
    frame = FRAME.assign(twin=FRAME["A00"]).rename(columns={"twin": "<img src=x>\x1b[2J"})
    with pytest.warns(tangency.TangencyWarning, match="identical_assets") as caught:
        answer = tangency.weights(frame, strategy={"rule": "min-c", "name": "<script>"})
    assert caught[0].filename == __file__
    page, text = answer._repr_html_(), repr(answer)
    assert "identical_assets" in page
    assert "identical_assets" in text
    assert "&lt;img src=x&gt;" in page
    assert not any(mark in page for mark in ("<img", "<script", "\x1b"))
    assert "\x1b" not in text + str(caught[0].message)
