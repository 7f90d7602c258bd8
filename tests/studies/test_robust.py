import pytest

from tests.asking import ask, by_name, market


def test_the_tables_hold_what_backtests_give(study, tmp_path):
    returns = market(120, 5)
    returns.to_csv(path := tmp_path / "returns.csv", index_label="date")
    found = study("robust", path, seeds=1).table("sharpe_after_costs").loc["returns.csv"]
    direct = ask("backtests", returns)
    average = {"type": "blend", "instruments": direct["settings"]["strategies"][0]["instruments"]}
    expected = by_name(direct) | by_name(ask("backtests", returns, strategies=[average]))
    assert found.to_dict() == pytest.approx(
        {name: expected[name]["metrics"]["sharpe"] for name in found.index}
    )
