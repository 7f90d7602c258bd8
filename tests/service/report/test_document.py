"""The report shows the result's own figures, keeps names as text, and needs nothing else."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from bs4 import BeautifulSoup

from service.report import POLICY, charts
from service.report.document import render_report
from tangency.summary.evidence import Evidence
from tests.asking import ask, external, market
from tests.service.calls import PATIENT, backtest, problem, quick, submit

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ["<b>x</b>", "$x$ $\\frac$", "=1+1", "沪深300", '"><script>alert(1)</script>', "{{ 7 * 7 }}"]
ODD = market(100, len(NAMES)).set_axis(NAMES, axis=1)
REQUESTS = {
    "weights": {"strategy": {"type": "elastic-net", "name": NAMES[0]}},
    "instruments": {"strategies": [{"rule": "min", "name": name} for name in NAMES]},
    "backtests": {"strategies": [{"type": "blend", "name": NAMES[4]}], "window": 24, "with_weights": True},
    "frontiers": {"draws": 5, "points": 4, "portfolio": {NAMES[0]: 1}},
}


def report(result):
    return BeautifulSoup(render_report(json.dumps(result).encode()), "html.parser")


def rows(page, heading):
    """The rows of the tables with this heading, as {name: {heading: cell}}."""
    found = {}
    for table in page("table"):
        if heading in (headings := [cell.text for cell in table.thead("th")]):
            for row in table.tbody("tr"):
                cells = [cell.text for cell in row("td") if not cell.svg]
                found[row.th.text] = dict(zip(headings[1:], cells, strict=True))
    return found


@pytest.fixture
def drawn(monkeypatch):
    """The axes of each chart, as they were drawn."""
    found, image = [], charts._image
    monkeypatch.setattr(charts, "_image", lambda draw: image(lambda axes: (draw(axes), found.append(axes))))
    return found


@pytest.mark.parametrize("kind", REQUESTS)
def test_names_stay_text_and_nothing_is_fetched(kind):
    page = report(ask(kind, ODD, **REQUESTS[kind]))
    assert set(NAMES) <= {cell.text for cell in page.select("tbody th, .legend li")}
    assert not page(["b", "script", "a", "form", "iframe"])
    assert all((tag.get("src") or tag["href"]).startswith("data:") for tag in page.select("[src], [href]"))
    assert page.find("meta", {"http-equiv": "Content-Security-Policy"})["content"] == POLICY


def test_a_name_cannot_reverse_the_figures_after_it():
    page = report(ask("backtests", market(), strategies=[{"rule": "min", "name": "a\u202eb"}]))
    assert "\u202e" not in page.text
    assert "“a\\u202eb”" in page.h1.text


def test_weights_come_with_their_intervals_trades_and_warnings():
    fields = {"strategy": {"type": "resampled", "base": "min", "draws": 30}, "history": {"exclude": ["A03"]}}
    result = ask("weights", market(60, 4), current_weights={"A00": 0.7, "A03": 0.3}, **fields)
    page = report(result)
    table, weight, spread = rows(page, "Trade"), result["weights"]["A00"], result["spread"]["A00"]
    figures = [weight, spread["spread"], spread["low"], spread["high"], 0.7, weight - 0.7]
    assert list(table["A00"].values()) == [f"{figure:.2%}" for figure in figures]
    assert (table["A03"]["Weight"], table["A03"]["Trade"]) == ("0.00%", "-30.00%")
    assert "excluded_holdings_sold" in page.select_one(".caution").text


def test_all_of_500_assets_are_there_and_the_largest_come_first():
    result = ask("weights", market(40, 500), strategy="inverse-vol")
    page = report(result)
    assert list(rows(page, "Weight")) == sorted(result["weights"], key=result["weights"].get, reverse=True)
    assert len(page.table.tbody("tr")) == 30


def test_long_curves_are_thinned_but_agree_with_the_metrics(drawn):
    frame = market(15_000, 3, freq="B")
    rivals = [
        {"rule": "utility", "risk_aversion": 10 * number, "name": f"u{number}"} for number in range(1, 25)
    ]
    fields = {"refit_every": 2000, "history": {"risk_free_annual": 0.02}}
    result = ask("backtests", frame, strategies=rivals, **fields)
    table = rows(report(result), "Finding")
    for strategy, wealth, fall in zip(result["strategies"], drawn[0].lines, drawn[1].lines, strict=True):
        metrics = strategy["metrics"]
        assert len(wealth.get_ydata()) <= charts.MOST_POINTS + 2
        assert 10 ** wealth.get_ydata()[-1] == pytest.approx(1 + metrics["total_return"])
        assert fall.get_ydata().min() == pytest.approx(-metrics["max_drawdown"])
        assert table[strategy["name"]]["Sharpe"] == f"{metrics['sharpe_annual']:.2f}"
    for tick in drawn[0].get_yticklabels():
        assert float(tick.get_text().replace(",", "")) == pytest.approx(10 ** tick.get_position()[1])


def test_one_refit_of_high_leverage_survives_thinning(drawn):
    refits = [{"as_of": None, "period": period, "weights": {"A": 0.5, "B": 0.5}} for period in range(5000)]
    refits[1234]["weights"] = {"A": 9.0, "B": -8.0}
    charts.over_refits({"refits": refits}, "weights")
    assert drawn[0].dataLim.intervaly.tolist() == [-8, 9]


def test_a_ruined_strategy_falls_below_every_other(drawn):
    frame = market(80, 2)
    frame.iloc[60] = -0.3
    levered = external(frame) | {"weights": [[2.0, 2.0]] * 80}
    result = ask("backtests", frame, strategies=[levered], window=12)
    charts.wealth_and_drawdown(result, Evidence(result))
    cross, ruined, benchmark = drawn[0].lines
    assert cross.get_xdata()[0] == ruined.get_xdata()[-1] == np.datetime64(frame.index[60])
    assert ruined.get_ydata()[-1] < benchmark.get_ydata().min()


@pytest.mark.parametrize("history", [{}, {"dates": None, "periods_per_year": 7}])
@pytest.mark.parametrize("assets", [1, 3])
def test_the_least_that_can_be_computed_can_be_reported(history, assets):
    frame = market(24, assets)
    cash = external(frame) | {"weights": [[0.0] * assets] * 24}
    for kind, fields in [
        ("weights", {"strategy": "ew" if history else cash}),
        ("weights", {}),
        ("instruments", {}),
        ("frontiers", {"points": 2, "draws": 2}),
        ("backtests", {"strategies": ["ew" if history else cash], "window": 22, "with_weights": True}),
    ]:
        page = report(ask(kind, frame, history=history, **fields))
        assert page.h1.text
        assert not {"None", "nan", "nan%", "inf"} & set(page.main.get_text(" ").split())


def test_threads_get_the_same_file_as_one_alone():
    results = [json.dumps(ask(kind, ODD, **REQUESTS[kind])).encode() for kind in ("weights", "frontiers")]
    alone = [render_report(result) for result in results]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(render_report, results * 2)) == alone * 2


def test_the_route_gives_the_report_of_the_result(client):
    links = submit(client, "/v1/weights", quick())["links"]
    answer = client.get(links["report"], headers=PATIENT)
    assert answer.headers["content-type"] == "text/html; charset=utf-8"
    assert answer.headers["content-security-policy"].startswith(POLICY)
    assert answer.content == render_report(client.get(links["result"]).content)


def test_the_route_has_no_report_without_a_result(client):
    links = submit(client, "/v1/backtests", backtest())["links"]
    assert client.get(links["report"]).status_code == 202
    client.post(links["cancel"])
    problem(client.get(links["report"]), 409, "job_cancelled")
    problem(client.get("/v1/jobs/absent/report"), 404, "job_not_found")
