import numpy as np
import pandas as pd
import pytest

from studies import robust
from tests.asking import ask, by_name, market


def test_the_tables_hold_what_backtests_give(tmp_path, monkeypatch):
    returns = market(200, 6)
    returns.to_csv(tmp_path / "returns.csv", index_label="date")
    whole = robust.Universe("one", "whole", "returns.csv", 100)
    halves = [
        robust.Universe("two", str(start), "returns.csv", 100, slice(start, None, 2)) for start in (0, 1)
    ]
    for name, value in {"CHOSEN_ON": [whole, *halves], "SET_ASIDE": [whole], "FACTORS": whole}.items():
        monkeypatch.setattr(robust, name, value)
    robust.study(tmp_path, tmp_path)
    found, families = (
        pd.read_csv(tmp_path / f"chosen_on_no_constraints{part}.csv", index_col=0)
        for part in ("", "_families")
    )

    direct = ask("backtests", returns.iloc[:, 1::2], window=100, strategies=["robust"])
    average = {"type": "blend", "instruments": direct["settings"]["strategies"][0]["instruments"]}
    mixed = ask("backtests", returns.iloc[:, 1::2], window=100, strategies=[average])
    expected = by_name(direct) | by_name(mixed)
    for name in ("robust", "average", "ew"):
        assert found.loc["two: 1", name] == pytest.approx(expected[name]["metrics"]["sharpe_annual"])
    assert families.loc["mean", "robust"] == pytest.approx(np.average(found["robust"], weights=[2, 1, 1]))
