"""Files as users save them give the right numbers through HTTP."""

import json
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.service.calls import CSV, problem, quick
from tests.shared_data import SHARED, needs_shared
from tests.tangency.files.samples import workbook

CASES = Path(__file__).parents[1] / "cases"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}  # curl's default
RETURNS = pd.read_csv(StringIO(CSV.decode()), index_col=0, parse_dates=True).tail(60)


def weights(client, query, content=None, **files):
    sent = (
        {"files": [("files", file) for file in files.items()]}
        if files
        else {"content": content, "headers": FORM}
    )
    answer = client.post(f"/v1/weights?{query}", **sent)
    assert answer.status_code == 200, answer.text
    return answer.json()


def case(name):
    return (CASES / name).read_bytes()


@pytest.mark.parametrize(
    ("name", "query", "periods", "expected"),
    [
        ("utc-midnight-a.csv", "strategy=min-c&risk_free_annual=0", 49, [0.458, 0.195, 0.347]),
        ("calendar-grid-a.csv", "strategy=inverse-vol", 144, [1]),
        ("adjusted-ignored-a.csv", "strategy=min", 35, [0.490, 0.280, 0.230]),
        (
            "percent-beside-prices-a.csv",
            "kind=prices&exclude=Inflation&strategy=min",
            35,
            [0.490, 0.280, 0.230],
        ),
        ("percent-beside-prices-a.csv", "kind=prices&strategy=min", 35, [0.490, 0.280, 0.230]),
        ("r-output-a.txt", "strategy=min", 12, [0.767, 0.203, 0.029]),
        ("bloomberg-a.csv", "strategy=min", 11, [0.808, 0.161, 0.031]),
        ("dates-unread-a.csv", "strategy=ew", 11, [1]),
        ("pandas-months.parquet", "strategy=ew", 3, [0.5, 0.5]),
        ("pandas-offset.parquet", "strategy=ew", 3, [0.5, 0.5]),
    ],
)
def test_cases(client, name, query, periods, expected):
    answer = weights(client, query, case(name))
    assert answer["history"]["periods"] == periods
    assert list(answer["weights"].values()) == pytest.approx(expected, abs=6e-4)


@pytest.mark.parametrize(
    ("name", "span"),
    [
        ("dates-unread-a.csv", ["2025-01-01", "2025-01-12"]),
        ("pandas-months.parquet", ["2024-01-31", "2024-03-31"]),
        ("pandas-offset.parquet", ["2024-01-31", "2024-03-31"]),
        ("pandas-json-a.json", ["2018-01-31", "2018-12-31"]),
    ],
)
def test_the_dates_of_cases(client, name, span):
    stored = client.post("/v1/datasets", content=case(name)).json()
    assert [stored["start"], stored["end"]] == span


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "table"])
def test_pandas_json_gives_the_weights_of_its_csv(client, orient):
    frame = RETURNS.reset_index() if orient == "records" else RETURNS
    answer = weights(client, "strategy=min", frame.to_json(orient=orient, date_format="iso"))
    assert answer["weights"] == weights(client, "strategy=min", RETURNS.to_csv())["weights"]


def test_other_json_is_refused_as_a_table_or_as_a_request(client):
    nested = {"Meta Data": {"1. Symbol": "X"}, "Series": {"2024-01-31": {"4. close": "1.5"}}}
    problem(client.post("/v1/weights", json=nested), 422, "unsupported_file")
    assert "`history`?" in client.post("/v1/weights", json={"histroy": quick()["history"]}).text


@pytest.mark.parametrize("query", ["", "?window=30"])
@pytest.mark.parametrize("twice", ['"strategy": "ew"', '"current_weights": {"A0": 0.5, "A\\u0030": 0.5}'])
def test_a_repeated_key_is_refused(client, query, twice):
    body = json.dumps(quick())[:-1] + f", {twice}}}"
    problem(client.post(f"/v1/weights{query}", content=body), 422, "repeated_field")


@pytest.mark.parametrize("query", ["", "window=50"])
def test_nan_is_missing_as_null_is(client, query):
    request = quick()
    request["history"]["values"][30][1] = float("nan")
    body = json.dumps(request)
    assert weights(client, query, body) == weights(client, query, body.replace("NaN", "null"))


def test_an_encoding_must_exist(client):
    assert (
        "`encoding`"
        in problem(client.post("/v1/weights?encoding=cp9999", content=CSV), 422, "invalid_field")["detail"]
    )
    weights(client, "strategy=ew&encoding=UTF-8", CSV)


def test_a_workbooks_percentages_are_divided_once(client):
    formats = ["0.00\\ %", "0.00_)%", '0.00" "%', "%0.00", "0.00%", "[Red]0.0 %"]
    rows = [
        [day.date(), *map(list, zip(row, formats, strict=False))]
        for day, *row in RETURNS.iloc[:, :6].itertuples()
    ]
    book = workbook(Data=[["date", *RETURNS.columns[:6]], *rows])
    query = "strategy=mv&risk_free_annual=0.02"
    expected = weights(client, query, RETURNS.iloc[:, :6].to_csv())["weights"]
    assert weights(client, f"{query}&unit=percent", book)["weights"] == pytest.approx(expected)


def test_the_rate_may_come_from_a_longer_file_of_factors_in_percent(client):
    months = pd.date_range(end=RETURNS.index[-1] + pd.offsets.MonthEnd(5), periods=100, freq="ME")
    factors = pd.DataFrame(np.random.default_rng(0).normal(0.5, 4, (100, 2)), months, ["Mkt-RF", "SMB"])
    factors["RF"] = np.linspace(0.1, 0.4, 100)
    excess = RETURNS.sub(factors["RF"][RETURNS.index] / 100, axis=0)
    files = {"a.csv": RETURNS.to_csv(), "f.csv": factors.to_csv(date_format="%Y%m")}
    answer = weights(client, "strategy=mv&risk_free_column=RF", **files)
    assert answer["weights"] == pytest.approx(weights(client, "strategy=mv", excess.to_csv())["weights"])
    assert "dates_differ" not in str(answer["warnings"])


def test_files_whose_months_end_on_different_days(client):
    business = RETURNS.iloc[:, 3:].set_axis(RETURNS.index.map(pd.offsets.BMonthEnd().rollback))
    answer = weights(
        client, "strategy=min", **{"a.csv": RETURNS.iloc[:, :3].to_csv(), "b.csv": business.to_csv()}
    )
    assert answer["weights"] == weights(client, "strategy=min", RETURNS.to_csv())["weights"]


def shared(*names):
    return {Path(name).name: (SHARED / "data" / name).read_bytes() for name in names}


@needs_shared
def test_frenchs_industries_in_excess_of_his_rate(client):
    files = shared("french/10_Industry_Portfolios.csv", "french/F-F_Research_Data_Factors.csv")
    query = "strategy=mv&start=1990-01-01&end=2016-12-31"
    answer = weights(client, f"{query}&unit=percent&risk_free_column=RF", **files)
    assert len(answer["weights"]) == 10
    query += f"&include={','.join(answer['weights'])}"
    assert answer["weights"] == pytest.approx(
        weights(client, query, **shared("li/industry.csv"))["weights"], abs=1e-6
    )


@needs_shared
@pytest.mark.parametrize("query", ["", "&value_column=Zamkniecie"])
def test_price_files_from_two_sources(client, query):
    files = shared("wild/stooq_ko_us_d.csv", "wild/stooq_nke_us_d.csv", "wild/yahoo_AAL.csv")
    answer = weights(client, f"strategy=inverse-vol&start=2016-01-05&end=2016-12-30{query}", **files)
    frames = [pd.read_csv(StringIO(file.decode()), index_col=0) for file in files.values()]
    prices = pd.concat(
        [frames[0]["Zamkniecie"], frames[1]["Zamkniecie"], frames[2]["Adj Close"]], axis=1, join="inner"
    )
    inverse = 1 / prices.loc["2016-01-04":].pct_change().std().to_numpy()
    assert list(answer["weights"].values()) == pytest.approx(inverse / inverse.sum())
