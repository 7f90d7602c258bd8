"""The calls in process. What they must equal is the same request spelt out as JSON."""

import inspect
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import tangency
from api_schemas.base import Input
from api_schemas.kinds import KINDS
from api_schemas.requests import Request
from tangency.interface.arguments import question_of
from tests.asking import ask, external, market
from tests.running import environment

FRAME = market(60, 4)
NAMES = list(FRAME)
DATED = FRAME.rename_axis("when").reset_index()
POLARS = pl.DataFrame({"when": FRAME.index.to_numpy(), **{name: FRAME[name].to_numpy() for name in FRAME}})

pytestmark = pytest.mark.filterwarnings("ignore::tangency.TangencyWarning")


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_each_kind_has_a_call_with_a_keyword_for_each_field(kind):
    for call in (getattr(tangency, kind.call), getattr(tangency.Client, kind.call)):
        assert set(kind.request.model_fields) - {"constraints"} <= set(inspect.signature(call).parameters)
        assert "No weight is negative" in call.__doc__
    assert kind.call in dir(tangency)


@pytest.mark.parametrize(
    "history",
    [
        FRAME,
        FRAME.tz_localize("Asia/Tokyo"),  # whose midnight is the day before in UTC
        FRAME.set_axis(FRAME.index + pd.Timedelta(hours=23)).tz_localize("America/New_York"),
        FRAME.to_period("M"),
        FRAME.set_axis(FRAME.index.date),
        FRAME.set_axis(FRAME.index.astype(str)),
        FRAME.set_axis(FRAME.index.strftime("%Y%m").astype(int)),
        FRAME.set_axis(FRAME.index.strftime("%d %b %Y")),
        FRAME.astype("Float64"),
        FRAME.astype(object),
        DATED,
        DATED[[*NAMES, "when"]],
        DATED.assign(when=FRAME.index.to_period("M")),
        DATED.assign(when=FRAME.index.strftime("%Y%m%d").astype(int)),
        DATED.melt("when", var_name="ticker", value_name="return"),
        FRAME.rename_axis(index="date", columns="ticker").stack().rename("return"),
        POLARS,
        POLARS.with_columns(pl.col("when").dt.date()),
        POLARS.with_columns(pl.col("when").dt.replace_time_zone("Asia/Tokyo")),
        POLARS.with_columns(pl.col("when").dt.strftime("%Y-%m-%d")),
        {"assets": NAMES, "dates": FRAME.index, "values": FRAME.to_numpy()},
        {
            "assets": NAMES,
            "dates": FRAME.index.to_numpy().astype("datetime64[M]"),
            "values": FRAME.to_numpy(),
        },
        {"assets": NAMES, "dates": list(FRAME.index.date), "values": FRAME.to_numpy().tolist()},
    ],
    ids=lambda history: type(history).__name__,
)
def test_a_history_in_any_form_gives_the_same_bits(history):
    answer, expected = (
        tangency.weights(history, strategy="min").to_dict(),
        ask("weights", FRAME, strategy="min"),
    )
    assert [answer[key] for key in ("weights", "history")] == [
        expected[key] for key in ("weights", "history")
    ]


def test_files_take_their_options(tmp_path):
    (100 * FRAME).to_csv(file := tmp_path / "a.csv", sep=";", decimal=",", date_format="%d/%m/%Y")
    answer = tangency.weights(file, unit="percent", date_format="DD/MM/YYYY", exclude="A00", strategy="min")
    assert answer.weights.to_dict() == pytest.approx(
        ask("weights", FRAME[NAMES[1:]], strategy="min")["weights"]
    )


def test_a_frames_opens_and_volumes_are_no_assets():
    closes = 100 * (1 + FRAME).cumprod()
    bars = pd.concat(
        {"Open": closes.shift().bfill(), "Close": closes, "Volume": 1e4 * closes.round()}, axis=1
    )
    expected = tangency.weights(closes, kind="prices", strategy="min").weights.to_dict()
    for history in (bars, bars.set_axis([f"{asset}.{field}" for field, asset in bars], axis=1)):
        assert tangency.weights(history, kind="prices", strategy="min").weights.to_dict() == expected
    assert tangency.weights(bars.xs("A00", axis=1, level=1), kind="prices", strategy="ew").history.assets == 1


@pytest.mark.parametrize(
    "library",
    [
        lambda frame: frame,
        lambda frame: pl.DataFrame({"date": frame.index.date.tolist(), **frame.to_dict("list")}),
    ],
)
def test_a_frames_sizes_are_judged_as_a_files_are(library):
    closes = (100 * (1 + FRAME).cumprod()).rename_axis("date")
    sizes, fields = 1e4 * closes["A00"].round(), {"kind": "prices", "strategy": "ew"}
    for extra in ({"A00 volume": sizes}, {"Year": closes.index.year}):
        with pytest.warns(Warning) as caught:
            assert tangency.weights(library(closes.assign(**extra)), **fields).history.assets == len(NAMES)
        assert any("skipped" in str(one.message) for one in caught)
    with pytest.raises(tangency.InputError, match="'Market cap' is a count or a size"):
        tangency.weights(library(closes.assign(**{"Market cap": sizes})), **fields)


def test_missing_values_are_missing_in_every_dtype():
    gappy = FRAME.mask((FRAME > 0.05) & (FRAME.columns == "A01"))
    expected = ask("weights", gappy, strategy="min")
    masked = {
        "assets": NAMES,
        "dates": FRAME.index,
        "values": np.ma.array(FRAME.to_numpy(), mask=gappy.isna()),
    }
    for history in (gappy, gappy.astype("Float64"), masked):
        assert tangency.weights(history, strategy="min").to_dict() == expected


def test_numbered_columns_keep_their_labels_and_order():
    wide = market(60, 12).set_axis(range(12, 0, -1), axis=1)
    held = pd.Series(1 / 11, wide.columns[1:])
    answer = tangency.weights(
        wide, strategy="min", exclude=[12], current_weights=held, max_weight_by_asset={3: 0}
    )
    assert list(answer.weights.index) == list(held.index)
    assert answer.weights[3] <= 0
    assert answer.turnover == pytest.approx((answer.weights - held).abs().sum())
    plain = tangency.weights(wide.to_numpy(), periods_per_year=12, strategy="min").weights
    assert plain.to_numpy() == pytest.approx(tangency.weights(wide, strategy="min").weights.to_numpy())


@pytest.mark.parametrize(
    "held",
    [
        pd.Series([0.4, 0.3, 0.2, 0.1], NAMES[::-1]),
        pd.DataFrame({"weight": [0.4, 0.3, 0.2, 0.1]}, NAMES[::-1]),
        pd.DataFrame([[0.1, 0.2, 0.3, 0.4]], FRAME.index[-1:], NAMES),
        pl.DataFrame({"asset": NAMES, "weight": [0.1, 0.2, 0.3, 0.4]}),
        np.array([0.1, 0.2, 0.3, 0.4]),
        dict(zip(NAMES, np.array([0.1, 0.2, 0.3, 0.4]), strict=True)),
    ],
    ids=lambda held: type(held).__name__,
)
def test_weights_by_asset_come_in_any_form(held):
    settings = tangency.weights(FRAME, strategy="ew", current_weights=held).settings
    assert settings["current_weights"] == {"A00": 0.1, "A01": 0.2, "A02": 0.3, "A03": 0.4}


def test_a_frame_of_weights_is_an_external_model():
    model = external(FRAME, name="external")
    frame = pd.DataFrame(model["weights"], FRAME.index, NAMES)
    expected = ask("backtests", FRAME, strategies=[model], window=24)
    for strategy in (frame, {"type": "external", "weights": frame.to_period("M")}):
        assert tangency.backtest(FRAME, strategies=[strategy], window=24).to_dict() == expected


def test_labelled_tables_are_aligned_by_name_for_fields_that_no_code_names():
    class Factors(Input):
        assets: list[str]
        factors: list[str] | None = None
        exposures: list[list[float]]
        factor_covariance: list[list[float]]
        specific: list[float]

    class Dense(Input):
        assets: list[str]
        covariance: list[list[float]]

    class Flags(Input):
        assets: list[str]
        dates: list[str]
        values: list[list[Literal[True, False]]]

    class Novel(Request):
        risk: Dense | Factors | None = None
        flags: Flags | None = None

    def sent(**fields):
        document = json.loads(question_of(Novel, FRAME, fields)[0].document)
        return document[next(iter(fields))]

    risk = {
        "specific": pd.Series({"B": 2.0, "A": 1.0}),
        "exposures": pd.DataFrame([[1, 2], [3, 4]], ["A", "B"], ["x", "y"]),
        "factor_covariance": pd.DataFrame([[9, 1], [1, 5]], ["y", "x"], ["y", "x"]),
    }
    assert sent(risk=risk) == {
        "assets": ["A", "B"],
        "factors": ["x", "y"],
        "exposures": [[1, 2], [3, 4]],
        "factor_covariance": [[5, 1], [1, 9]],
        "specific": [1, 2],
    }
    crossed = pd.DataFrame([[1, 9], [5, 1]], ["B", "A"], ["A", "B"])
    assert sent(risk=crossed) == {"assets": ["A", "B"], "covariance": [[5, 1], [1, 9]]}
    assert sent(flags=FRAME[:1] > 0)["values"] == (FRAME[:1] > 0).to_numpy().tolist()
    with pytest.raises(tangency.InputError, match="only one of the two has B, C"):
        sent(risk=risk | {"specific": pd.Series({"C": 2.0, "A": 1.0})})


def test_a_dated_rate_is_matched_by_date():
    rates = pd.Series(np.linspace(0.001, 0.004, 72), market(72).index)
    expected = ask("weights", FRAME, history={"risk_free": rates[:60].tolist()}, strategy="mv")["weights"]
    assert tangency.weights(FRAME, risk_free=rates[::-1], strategy="mv").weights.to_dict() == expected
    for wrong in (rates[5:], rates.asfreq("D", method="ffill") / 30):
        with pytest.raises(tangency.InputError, match=r"risk.free"):
            tangency.weights(FRAME, risk_free=wrong, strategy="mv")


def test_constraints_are_flat_or_a_dict_and_settings_give_the_same_answer():
    answer = tangency.weights(FRAME, long_only=np.True_, constraints={"max_weight": 0.4}, window=np.int64(24))
    assert answer.to_dict() == ask(
        "weights", FRAME, constraints={"long_only": True, "max_weight": 0.4}, window=24
    )
    assert tangency.weights(FRAME, **answer.settings).weights.equals(answer.weights)


@pytest.mark.parametrize(
    ("history", "fields", "code"),
    [
        (FRAME, {"max_wieght": 0.5}, "unknown_field"),
        (FRAME, {"max_weight": 0.5, "constraints": {"max_weight": 0.6}}, "repeated_field"),
        (FRAME, {"max_weight": np.nan}, "invalid_field"),
        (FRAME, {"current_weights": pd.Series([1, np.nan], NAMES[:2])}, "invalid_field"),
        (FRAME, {"current_weights": pd.Series([0.5, 0.5], ["A00", "A00"])}, "invalid_field"),
        (FRAME, {"current_weights": [0.5, 0.5]}, "invalid_field"),
        (FRAME, {"strategy": object()}, "invalid_field"),
        (FRAME, {"dataset": "x"}, "conflicting_history"),
        (FRAME.set_axis([1, "1", 2, 3], axis=1), {}, "repeated_asset"),
        (FRAME.set_axis([pd.NaT, *FRAME.index[1:]]), {}, "bad_date"),
        (FRAME.replace(FRAME.iloc[3, 1], np.inf), {}, "bad_value"),
        (FRAME[:0], {}, "empty_history"),
        (FRAME.to_numpy(), {}, "unknown_frequency"),
        (FRAME.to_numpy(), {"assets": ["A"], "periods_per_year": 12}, "ragged_rows"),
        (FRAME.to_numpy(), {"dates": FRAME.index[1:]}, "ragged_rows"),
        (3, {}, "invalid_field"),
    ],
)
def test_bad_input_is_refused_with_its_code(history, fields, code):
    with pytest.raises(tangency.InputError) as caught:
        tangency.weights(history, **fields)
    assert pickle.loads(pickle.dumps(caught.value)).code == code


def test_the_limits_are_the_services(monkeypatch):
    monkeypatch.setenv("TANGENCY_MAX_ASSETS", "3")
    with pytest.raises(tangency.InputError, match="past the limit of 3"):
        tangency.weights(FRAME)


def test_blas_has_one_thread_only_during_calls():
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    tangency.weights(FRAME, strategy="min")
    during = []

    def call(strategy):
        return tangency.weights(FRAME, strategy=strategy, progress=lambda *_: during.append(threads()))

    with threadpool_limits(2), ThreadPoolExecutor(3) as pool:
        before = threads()  # a peer may bring a BLAS that has only one
        list(pool.map(call, ["min"] * 6))
        with pytest.raises(tangency.InputError):
            call("none")
        assert threads() == before >= {2}
    assert set().union(*during) == {1}


def test_a_script_needs_neither_pandas_nor_a_main_guard(tmp_path):
    POLARS.write_parquet(tmp_path / "returns.parquet")  # which a child process reads
    (tmp_path / "script.py").write_text(
        "import sys, tangency\n"
        "print({'numpy', 'pydantic'} & set(sys.modules))\n"
        "sys.modules['pandas'] = None\n"
        "print(tangency.weights('returns.parquet', strategy='ew').weights)\n"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=environment(), capture_output=True, text=True
    )
    assert done.stdout.splitlines() == ["set()", str(dict.fromkeys(NAMES, 0.25))], done.stderr
