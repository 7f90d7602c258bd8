"""Accounts as brokers export them."""

import pytest
import xlsxwriter

from tangency.errors import InputError
from tests.accounts import rebalanced
from tests.asking import market

FRAME = market(80, 3).set_axis(["SPY", "IEF", "NA"], axis=1)
HOLDINGS = {"007": ({"SPY": 1200, "NA": 2.5}, 1500.5), "b": ({"IEF": 40}, 0)}
CLEAN = "account,asset,quantity\n007,SPY,1200\n007,NA,2.5\n007,CASH,1500.5\nb,IEF,40\n"


def answer(path, content=None, **fields):
    if content is not None:
        path.write_text(content)
    return rebalanced(
        FRAME, strategy="ew", prices={"SPY": 500, "IEF": 100, "NA": 20}, accounts=path, **fields
    )


def holdings(result):
    return {
        one["id"]: (one["positions"], one["cash"])
        for one in result["settings"]["accounts"]
        if not one["unread"]
    }


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("007", "\uff10\uff10\uff17", 1),
        "Positions as of 2024-06-28\n\nAccount Number,Account Name,Symbol,Qty (Quantity),Last Price,Market Value\n"
        '007,Ann,SPY,"1,200",$500.00,"$600,000.00"\n007,Ann,NA,2.5,$20.00,$50.00\n'
        '007,Ann,Cash & Cash Investments,--,--,"$1,500.50"\n007,Ann,Account Total,--,--,"$601,550.50"\n\n'
        "b,Bo,IEF,40,$100.00,$4000.00\nThis statement is not advice.\n",
        "Depot;Ticker;Stück;Cash\n007;SPY;1.200;1.500,50\n;NA;2,5;\nb;IEF;40;0\n",
    ],
)
def test_each_export_gives_the_same_accounts(content, tmp_path):
    assert holdings(answer(tmp_path / "positions.csv", content)) == HOLDINGS


def test_a_workbook_is_read(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "positions.xlsx") as book:
        sheet = book.add_worksheet()
        for number, (account, asset, quantity) in enumerate(line.split(",") for line in CLEAN.split()):
            sheet.write_row(number + 2, 1, [account, asset, float(quantity) if number else quantity])
    assert holdings(answer(tmp_path / "positions.xlsx")) == HOLDINGS


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("c,SPY,ten\n", "line 6 has 'ten'"),
        ("c,SPY,1,200\n", "more cells"),
        ("c,SPY,1\nc,SPY,2\n", "repeated_rows"),
    ],
)
def test_a_bad_row_spoils_only_its_account(rows, words, tmp_path):
    result = answer(tmp_path / "positions.csv", CLEAN + rows)
    assert holdings(result) == HOLDINGS
    assert words in result["accounts"][-1]["error"]["message"]


def test_an_asset_of_the_history_is_never_taken_for_a_total(tmp_path):
    (path := tmp_path / "mine.csv").write_text("Symbol,Quantity\nTOTAL,7\nAccount total,7\n")
    frame = FRAME.rename(columns={"NA": "TOTAL"})
    result = rebalanced(frame, strategy="ew", prices=dict.fromkeys(frame, 10), accounts=path)
    assert holdings(result) == {"mine": ({"TOTAL": 7}, 0)}


def test_an_account_spelt_in_two_ways_gets_no_orders_unless_each_is_whole(tmp_path):
    rows = "Smith,SPY,10\nSMITH.,IEF,5\nSmith,CASH,100\n"
    result = answer(tmp_path / "positions.csv", CLEAN + rows)
    assert holdings(result) == HOLDINGS
    assert all("'Smith', 'SMITH.'" in one["error"]["message"] for one in result["accounts"][2:])
    assert len(holdings(answer(tmp_path / "positions.csv", CLEAN + rows + "SMITH.,CASH,0\n"))) == 4


@pytest.mark.parametrize(
    ("content", "field", "value"),
    [
        ("Symbol,Shares,Units\nSPY,3,5\n", "quantity_column", "Shares"),
        ("Paper,Shares\nSPY,3\n", "symbol_column", "Paper"),
    ],
)
def test_a_doubt_names_the_field_that_settles_it(content, field, value, tmp_path):
    with pytest.raises(InputError, match=field):
        answer(tmp_path / "mine.csv", content)
    assert holdings(answer(tmp_path / "mine.csv", content, **{field: value})) == {"mine": ({"SPY": 3}, 0)}
