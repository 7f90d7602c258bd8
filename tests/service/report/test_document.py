"""The report shows the result's own figures, keeps names as text, and needs nothing else."""

import json
from bisect import bisect
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from bs4 import BeautifulSoup
from matplotlib.dates import date2num

import tangency
from service.report import POLICY, canvas, charts
from service.report.document import render_report
from tangency.summary.evidence import Evidence
from tangency.summary.tables import main_table
from tests.asking import ask, external, market
from tests.service.calls import PATIENT, backtest, problem, quick, submit
from tests.stored import FOLDER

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
    found, image = [], canvas.image
    monkeypatch.setattr(canvas, "image", lambda draw: image(lambda axes: (draw(axes), found.append(axes))))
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
    trades, weight, spread = rows(page, "Trade"), result["weights"]["A00"], result["spread"]["A00"]
    figures = [weight, spread["spread"], spread["low"], spread["high"]]
    assert list(rows(page, "Spread")["A00"].values()) == [f"{figure:.2%}" for figure in figures]
    assert list(trades["A00"].values()) == [f"{weight - 0.7:+.2%}", "70.00%", f"{weight:.2%}"]
    assert list(trades["A03"].values()) == ["-30.00%", "30.00%", "0.00%"]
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
        assert len(wealth.get_ydata()) <= canvas.MOST_POINTS + 2
        assert 10 ** wealth.get_ydata()[-1] == pytest.approx(1 + metrics["total_return"])
        assert fall.get_ydata().min() == pytest.approx(-metrics["max_drawdown"])
        assert table[strategy["name"]]["Sharpe"] == f"{metrics['sharpe_annual']:.2f}"
    for tick in drawn[0].get_yticklabels():
        assert float(tick.get_text().replace(",", "")) == pytest.approx(10 ** tick.get_position()[1])


def test_every_trade_comes_first_and_none_is_folded():
    frame = market(40, 200)
    held = ask("weights", frame, strategy="inverse-vol")["weights"]
    moves = {f"A{number:02}": 1e-5 * number * (-1) ** number for number in range(1, 61)}
    current = {name: weight - moves.get(name, 0) for name, weight in held.items()}
    result = ask("weights", frame, strategy="inverse-vol", current_weights=current)
    page = report(result)
    assert page.h1.text.endswith("30 purchases and 30 sales")
    assert [row.th.text for row in page.table.tbody("tr")] == [*reversed(moves)]
    assert not page.table.find_parent("details")
    assert rows(page, "Trade")["A01"]["Trade"] == "-0.001%"
    assert [row.name for row in main_table(result).rows[:60]] == [*reversed(moves)]


def test_weights_that_a_cap_holds_outside_their_intervals_say_why():
    fields = {"constraints": {"max_turnover": 0.02}, "current_weights": {"A00": 1}}
    result = ask(
        "weights", market(60, 4), strategy={"type": "resampled", "base": "min", "draws": 30}, **fields
    )
    page = report(result)
    assert result["weights"]["A00"] > result["spread"]["A00"]["high"]
    assert rows(page, "Wanted")["A00"]["Wanted"] == f"{result['target']['weights']['A00']:.2%}"
    assert "may lie far outside" in page.text
    assert "Max turnover 2%" in page.find("h2", string="Limits that bind").find_next("ul").text


def test_risk_and_views_are_the_results():
    view = {"assets": {"A01": 1, "A00": -1}, "return": 0.05, "confidence": 1}
    strategy = {"type": "optimal", "objective": "utility", "forecast": {"prior": "ew", "views": [view]}}
    limits = {"max_assets": 3, "groups": [{"name": "pair", "assets": ["A01", "A02"], "max": 0.5}]}
    result = ask("weights", market(60, 4), strategy=strategy, constraints=limits)
    page, prior = report(result), result["prior_returns"]
    shown = rows(page, "Your view")["A01 less A00"]
    assert list(shown.values()) == [f"{prior['A01'] - prior['A00']:.2%}", "5.00%", "100%", "5.00%"]
    assert (
        rows(page, "Share of risk")["A01"]["Share of risk"] == f"{result['risk']['contributions']['A01']:.1%}"
    )
    assert rows(page, "Group")["pair"]["Weight"] == "50.00%"
    assert "max assets 3" in page.header.text


def test_costs_by_kind_and_years_are_the_results():
    frame = market(66, 3)
    levered = {"type": "fixed", "weights": {"A00": 1.5, "A01": -0.3}}
    result = ask("backtests", frame, strategies=[levered], window=24, borrow_bps=100, refit_on="year-end")
    page, metrics = report(result), result["strategies"][0]["metrics"]
    paid, years = rows(page, "All costs")["fixed"], rows(page, "Year")
    assert paid["Short positions"] == f"{metrics['borrow_cost_annual']:.2%}"
    assert "Borrowed cash" not in paid
    assert list(years) == ["1995 (part)", "1994", "1993", "1992"]
    assert years["1993"]["fixed"] == f"{metrics['returns_by_year']['1993']:.1%}"


@pytest.mark.parametrize(
    ("kind", "fields"), [("frontiers", {"draws": 2}), ("instruments", {}), ("weights", {})]
)
def test_a_report_names_the_window_that_was_used(kind, fields):
    assert (
        "estimated on a window of 30 months" in report(ask(kind, market(), window=30, **fields)).header.text
    )


def test_a_report_on_streams_names_their_whole_past_and_the_window_of_their_risk():
    streams = {"type": "elastic-net", "instruments": "assets", "min_history": 20}
    today = report(ask("weights", market(), strategy=streams)).header.text
    assert "on the whole history, with risk from a window of 20 months. The history" in today
    tested = report(ask("backtests", market(), strategies=[streams], window=30)).header.text
    assert "on all periods before each refit, with risk from a window of 20 months;" in tested
    assert "other strategies are estimated on a window of 30 months." in tested


@pytest.mark.parametrize("kind", ["weights", "frontiers"])
def test_an_answer_without_a_history_has_a_report(kind):
    own = {
        "forecast": {"expected_returns": {"A": 0.03, "B": 0.06}},
        "risk_model": {"assets": ["A", "B"], "covariance": [[0.01, 0], [0, 0.04]]},
    }
    if kind == "weights":
        answer = tangency.weights(None, strategy={"type": "optimal", "objective": "utility", **own})
    else:
        answer = tangency.frontier(None, **own)
    page = report(answer.to_dict())
    assert "with no history" in page.header.text
    assert "hindsight" not in page.h1.text


@pytest.mark.parametrize("sample", sorted(FOLDER.glob("*.json")), ids=lambda path: path.stem)
def test_what_a_release_stored_has_a_report(sample):
    answers = json.loads(sample.read_text())["answers"]
    results = [answer for path, answer in answers.items() if path.endswith("/result") and "kind" in answer]
    assert results
    assert all(report(result).h1.text for result in results if "settings" in result)


def test_each_of_many_refits_is_a_step_that_lasts_until_the_next(drawn):
    frame = market(800, 2)
    model = external(frame, every=2)
    result = ask("backtests", frame, strategies=[model], window=12, refit_every=2, with_weights=True)
    strategy = result["strategies"][0]
    chart = charts.weights_over_time(result, strategy)
    band, lowest = drawn[0].collections[0].get_paths()[0], chart.legend[0][0]
    assert len(strategy["refits"]) > 300
    starts = [refit["period"] for refit in strategy["refits"]]
    for period in range(801 - len(strategy["returns"]), 801):
        weight = strategy["refits"][bisect(starts, period) - 1]["weights"][lowest]
        middle = date2num(frame.index[period - 1]) - 14
        assert band.contains_points([(middle, weight * 0.999), (middle, weight * 1.001)]).tolist() == [
            True,
            False,
        ]


def test_a_spike_of_leverage_is_named_and_does_not_flatten_the_rest(drawn):
    refits = [{"period": period, "weights": {"A": 0.5, "B": 0.5}} for period in range(1, 501)]
    refits[123]["weights"] = {"A": 10_001.0, "B": -10_000.0}
    backtest = {"dates": None, "history": {"periods": 500}, "strategies": [{"returns": [0] * 500}]}
    assert "2,000,100%" in charts.weights_over_time(backtest, {"refits": refits}).remark
    assert drawn[0].get_ylim() == (-4, 4)
    assert canvas.as_percent(10_000.0) == "1,000,000%"


def test_equal_lines_both_show_and_every_name_is_explained(drawn):
    page = report(ask("backtests", market(), strategies=[{"rule": "ew", "name": "twin"}, "hrp"]))
    twin, _, equal = drawn[0].lines
    assert twin.zorder > equal.zorder
    assert twin.get_linewidth() < equal.get_linewidth()
    assert "“twin” and “ew” coincide" in page.text
    assert [name.text for name in page.select(".meanings dt")] == ["twin", "hrp", "ew"]


def test_an_aggregates_past_and_last_fit_are_shown_without_its_weights():
    frame = market(90, 3)
    strategy = {"type": "elastic-net", "window": 30, "min_history": 15}
    result = ask("backtests", frame, strategies=[strategy], with_weights=True)
    mix = result["strategies"][0]
    assert mix["refit_periods"] == [refit["period"] for refit in mix["refits"]]
    for one in mix["instruments"]:
        assert one["coefficients"] == [refit["coefficients"][one["name"]] for refit in mix["refits"]]
    then = ask("weights", frame[:-1], strategy=strategy)["tuning"]["surface"]["cv_cer"]
    assert np.array(mix["tuning"]["surface"]["cv_cer"], float) == pytest.approx(
        np.array(then, float), nan_ok=True
    )
    mix["refits"] = None
    titles = [title.text for title in report(result).select("figure h3")]
    assert titles[2:] == ["Coefficients over time", "Cross-validation score at the last refit"]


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


def test_a_browser_gets_a_page_while_there_is_no_report(client):
    def visit(path, status):
        answer = client.get(path, headers={"Accept": "text/html,application/xml;q=0.9,*/*;q=0.8"})
        assert (answer.status_code, answer.headers["content-type"]) == (status, "text/html; charset=utf-8")
        page = BeautifulSoup(answer.text, "html.parser")
        return page.h1.text, bool(page.find("meta", {"http-equiv": "refresh"}))

    links = submit(client, "/v1/backtests", backtest())["links"]
    assert visit(links["report"], 202) == ("The report is being computed", True)
    client.post(links["cancel"])
    assert visit(links["report"], 409) == ("The job was cancelled", False)
    client.delete(links["self"])
    assert visit(links["report"], 404) == ("There is no such report", False)
    problem(client.get(links["result"], headers={"Accept": "text/html"}), 404, "job_not_found")
