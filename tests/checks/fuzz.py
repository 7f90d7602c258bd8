"""Fuzz the parsers that we wrote: python -m tests.checks.fuzz [ROUNDS [SEED [PARSER...]]]

Each case is made from its right result. A finding is any other result, or any exception but a refusal.
"""

import json
import random
import sys
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from unittest import mock

import numpy as np
from starlette.requests import Request

from api_schemas.files import FileOptions
from api_schemas.rebalances import AccountsFileOptions
from service.csv_answers import prefers_csv
from service.http.answers import LONGEST_WAIT_SECONDS, preferred_wait, prefers_async
from tangency.errors import InputError
from tangency.files import File
from tangency.files.positions import read_statement
from tangency.intake import Material, read_request
from tangency.limits import Limits
from tests.tangency.files import test_fuzz
from tests.tangency.files.samples import days, read, workbook

DAYS = [str(date(2024, 1, 1) + timedelta(number)) for number in range(12)]
JUNK = ["#DIV/0!", "about 5", "1.5M", "1..2", "--3", "1-2", "1e", "0x1F", "1_000", "5 6", "(4", "1/2", "TRUE"]
SHOWN = 4


def same(got, expected, source):
    assert got == expected, f"{got!r:.300}\n  is not {expected!r:.300}\n  from {source!r:.600}"


def joined(rows, chance, separator=None):
    separator = separator or chance.choice(",;\t|")
    return "".join(
        separator.join(f'"{cell}"' if separator in cell else cell for cell in row) + "\n" for row in rows
    )


def spelt(value, chance, is_comma):
    """A number of two decimals, in one of the ways that people write it."""
    digits = chance.choice(["{:.2f}", "{:,.2f}"]).format(abs(value))
    digits = digits.replace(",", chance.choice([",", ",", " ", "'", "\N{NO-BREAK SPACE}"]))
    digits = digits.translate(str.maketrans(".,", ",.")) if is_comma else digits
    digits = chance.choice(["{}", "{}", "${}", "{} €", "CHF {}", " {} "]).format(digits)
    signs = ["-{}", "({})", "{}-", "\N{MINUS SIGN}{}"] if value < 0 else ["{}", "{}", "+{}"]
    return chance.choice(signs).format(digits)


def dates(chance):
    step = chance.choice([1, 1, 7, 30, 91])
    start = date(chance.randint(1960, 2015), chance.randint(1, 12), chance.randint(1, 28))
    own = [start + timedelta(step * number) for number in range(chance.choice([2, 3, 8, 30]))]
    pattern = chance.choice(
        ["%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%B-%d-%Y", "%Y-%b-%d", "%d-%b-%y"]
    )
    pattern = pattern.replace("-", chance.choice("-/. ")).replace("%", chance.choice(["%", "%-"]), 1)
    pattern = chance.choice([pattern, pattern, pattern, "%Y%m%d", "%d%m%Y", "%Y%m%d.0", "%d%b%Y"])
    pattern = chance.choice(["", "", "%a, ", "%A "]) + pattern
    pattern += chance.choice(["", "", " 00:00:00", "T16:00:00-05:00", " 4:00 PM", "T09:30:00.000Z"])
    rows = [[day.strftime(pattern), f"0.{number + 11}"] for number, day in enumerate(own)]
    text = joined([[chance.choice(["Date", "", "Datum"]), "A"], *rows[:: chance.choice([1, -1])]], chance)
    table = read(text, periods_per_year=12)
    same(table.dates is not None and days(table), list(map(str, own)), text)


def numbers(chance):
    scale, is_comma = 10 ** chance.randint(0, 7), chance.random() < 0.5
    values = [[round(chance.uniform(-scale, scale), 2) for _ in "AB"] for _ in DAYS[: chance.randint(2, 12)]]
    cells = [[spelt(value, chance, is_comma) for value in row] for row in values]
    if is_spoilt := chance.random() < 0.3:
        chance.choice(cells)[chance.randrange(2)] = chance.choice(JUNK)
    text = joined([["Date", "A", "B"], *([day, *row] for day, row in zip(DAYS, cells, strict=False))], chance)
    same(read(text).values.tolist(), "a refusal" if is_spoilt else values, text)


def layouts(chance):
    """A long file, with its columns and rows in any order, and perhaps one cell spoilt or empty."""
    names = chance.sample(["A", "a.", "NA", "7203", "BRK B", "x;y", "May", "TRUE", "1E5", "Total"], 3)
    values = {(day, name): round(chance.gauss(0, 0.05), 4) for day in DAYS[:5] for name in names}
    rows = [[day, name, str(value)] for (day, name), value in values.items()]
    if chance.random() < 0.5:
        chance.shuffle(rows)
    row, fate = rows[chance.choice([0, 0, 1, 7, -1])], chance.choice(["kept", "empty", "junk", "undated"])
    if fate == "empty":
        row[2] = chance.choice(["", "NA", "#N/A"])
        del values[row[0], row[1]]
    elif fate != "kept":
        row[2 if fate == "junk" else 0] = chance.choice(
            JUNK[:4] if fate == "junk" else ["", "2024-13-45", "n/a"]
        )
    order = chance.sample(range(3), 3)
    titles = chance.choice([[], [["Returns"], [""]]])
    text = joined(titles + [[row[at] for at in order] for row in [["date", "ticker", "ret"], *rows]], chance)
    table = read(text)
    found = {
        (day, name): value
        for day, row in zip(days(table), table.values.tolist(), strict=True)
        for name, value in zip(table.assets, row, strict=True)
        if value == value
    }
    same(found, values if fate in ("kept", "empty") else "a refusal", text)


def excel_formats(chance):
    """Under `unit=percent`, a cell that a format shows times 100 is read as it is shown."""
    pieces = ['"%"', "\\%", "_%", '" pct"', "_)", "\\ ", "[Red]", '"a;b"', "[$%-409]", "*%", '"&<"', '"\\"']
    is_percent = chance.random() < 0.5
    code = chance.choice(["0", "0.00", "#,##0.0"]) + "".join(
        chance.sample(chance.choices(pieces, k=2) + ["%"] * is_percent, 2 + is_percent)
    )
    code += chance.choice(["", f";-{code}", f';({code});"-"'])
    values = [0.5, -0.25, 0.125]
    book = workbook(
        Data=[["Date", "A"], *([day, [value, code]] for day, value in zip(DAYS, values, strict=False))]
    )
    same(
        read(book, unit="percent").values[:, 0].tolist(), [value * 100**is_percent for value in values], code
    )


def account_files(chance):
    """A spoilt row gives its account an error, and the others are read."""
    is_comma, names = chance.random() < 0.4, ["SPY", "NA", "7203", "BRK B", "TOTAL", "Cash"]
    books = {
        owner: {
            name: round(chance.uniform(-50, 5000), 2) for name in chance.sample(names, chance.randint(1, 4))
        }
        for owner in chance.sample(["007", "a-17", "Smith, J", "Joint 2", "1E5"], 3)
    }
    rows = [
        [owner, name, spelt(held, chance, is_comma), "1"]
        for owner in books
        for name, held in books[owner].items()
    ]
    if chance.random() < 0.3:
        chance.shuffle(rows)
    if chance.random() < 0.4:
        row = chance.choice(rows)
        row[2], books[row[0]] = chance.choice([*JUNK, ""]), "an error"
    order = chance.sample(range(4), 4)
    rows = [[row[at] for at in order] for row in [["Account", "Symbol", "Quantity", "Price"], *rows]]
    text = joined(
        chance.choice([[], [["Positions"], [""]]]) + rows + chance.choice([[], [["Not advice."]]]), chance
    )
    file = File("positions.csv", text.encode())
    accounts = read_statement(file, AccountsFileOptions(), FileOptions(), names[:-1], Limits()).accounts
    sound = {owner: one.positions | one.cash_rows for owner, one in accounts.items() if not one.unread}
    same(sound, {owner: book for owner, book in books.items() if book != "an error"}, text)


def json_values(chance):
    """The matrix that is parsed apart gives Python's own floats, and the very errors of the request's model."""
    cells = ["0", "-0", "-0.0", "null", "NaN", "1E+2", "5e-324", "1e999", "9" * 19, "9" * 25, "9" * 400]
    cells += [repr(chance.gauss(0, 1) * 10.0 ** chance.randint(-20, 20)) for _ in range(20)]
    cells += [f"{Decimal(chance.random()):.{chance.randint(15, 60)}f}" for _ in range(20)]
    gap = chance.choice(["", " ", "\n\t"])
    rows = [f"[{gap}{f',{gap}'.join(chance.choices(cells, k=2))}]" for _ in range(chance.randint(1, 4))]
    text = f'{{"history":{{"assets":["A","B"],"values":{gap}[{f"{gap},".join(rows)}{gap}]}},"window":2}}'
    for _ in range(chance.choice([0, 1, 1, 2])):
        at = chance.randrange(len(text))
        piece = chance.choice([*'[],"{}+.-e0 \f', "", "true", "[]", "],[", "Infinity", '"values":[[1,2]],'])
        text = text[:at] + piece + text[at + chance.choice([0, 1]) :]

    def outcome():
        try:
            material = Material(text.encode(), fields=fields)
            return read_request("weights", material, Limits(), None)[1].values.tobytes()
        except InputError as error:
            return str(error)

    fields = chance.choice([(), [("periods_per_year", "12")]])
    with mock.patch("tangency.intake.matrices.PIECE", chance.choice([1, 30, 1000])):
        got = outcome()
    with mock.patch("tangency.intake.lifted", return_value=None):
        same(got, outcome(), text)
    if isinstance(got, str):
        raise InputError
    with suppress(KeyError):  # it was read as a table
        same(got, np.array(json.loads(text)["history"]["values"], np.float64).tobytes(), text)


def headers(chance):
    def sent(items):
        text = chance.choice([",", ", ", " ,\t"]).join(chance.sample(items, len(items)))
        return chance.choice([str, str.upper])(text)

    wait, is_async = chance.choice([None, 0, 7, 10**30]), chance.random() < 0.5
    others = ["return=minimal", 'note="a, wait=3, respond-async, b"', "await=2", "x; wait=9", ""]
    wanted = [chance.choice(["wait={}", 'wait = "{}"', "wait={}; x=1"]).format(wait)] * (wait is not None)
    prefer = sent(wanted + ["respond-async"] * is_async + chance.sample(others, 2))
    request = Request({"type": "http", "headers": [(b"prefer", prefer.encode())]})
    expected = -1 if wait is None else min(wait, LONGEST_WAIT_SECONDS)
    same((preferred_wait(request, -1), prefers_async(request)), (expected, is_async), prefer)

    ranks = chance.sample(["0", "0.2", "0.9", "1"], 2)
    offers = [
        f"text/csv{chance.choice(['', ';charset=utf-8'])};q={ranks[0]}",
        f"application/json; q={ranks[1]}",
    ]
    accept = sent(offers + chance.sample(["text/html", "*/*;q=0.1", "", "image/*"], 2))
    same(prefers_csv(accept), float(ranks[0]) > float(ranks[1]), accept)
    noise = "".join(chance.choices([*'*/;=,"q 1.-é', "text/csv", "q=", "nan", "wait="], k=8))
    assert prefers_csv(noise) in (True, False)
    assert preferred_wait(Request({"type": "http", "headers": [(b"prefer", noise.encode())]})) >= 0


def damaged_files(chance):
    test_fuzz.fuzz(1, chance.random())


def styled_files(chance):
    test_fuzz.restyle(1, chance.random())


PARSERS = [
    dates,
    numbers,
    layouts,
    excel_formats,
    account_files,
    json_values,
    headers,
    damaged_files,
    styled_files,
]


def fuzz(parser, rounds, seed=0):
    """How often each outcome came, and the findings."""
    outcomes, findings = Counter(), []
    for number in range(rounds):
        try:
            parser(random.Random(f"{seed}/{number}"))
            outcomes["right"] += 1
        except InputError:
            outcomes["refused"] += 1
        except Exception as error:
            findings.append(f"round {number}: {type(error).__name__}: {error}")
    return outcomes, findings


def main(rounds=1000, seed=0, *names):
    is_clean = True
    for parser in (one for one in PARSERS if one.__name__ in names or not names):
        outcomes, findings = fuzz(parser, int(rounds), seed)
        print(f"{parser.__name__}: {dict(outcomes)}, {len(findings)} findings", *findings[:SHOWN], sep="\n")
        is_clean = is_clean and not findings
    return not is_clean


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
