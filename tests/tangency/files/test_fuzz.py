"""Seeded fuzzing. For a longer run: `python -m tests.tangency.files.test_fuzz 20000`."""

import gzip
import random
import sys
from collections import Counter
from datetime import date, timedelta

import numpy as np

from tangency.errors import InputError
from tests.tangency.files import test_binary, test_layouts, test_text
from tests.tangency.files.samples import CLEAN, assert_table, members, parquet, read, workbook, zipped

PIECES = [
    *(bytes([code]) for code in b',;\t|\n\r" .-%()0\0\xff'),
    *(
        text.encode()
        for text in ("NA", "inf", "1e999", "Close", "date", "2024-01-31", "1/2/03", "€", "9" * 30)
    ),
]
FIELDS = [
    *[{}] * 10,
    *({option: name} for option in ("asset_column", "value_column", "date_column") for name in ("A", "date")),
    *({"date_format": "DD/MM/YYYY"}, {"decimal_mark": "comma"}, {"layout": "wide"}, {"unit": "percent"}),
]


def seed_files():
    texts = [*test_text.SAME.values(), *(case[0] for case in test_text.SAME_WITH_WARNING.values())]
    texts += [
        test_layouts.csv("Date,Open,High,Low,Close,Volume", *test_layouts.BARS),
        test_layouts.csv("Dato,O,H,L,C,V", *test_layouts.BARS),
        test_layouts.csv("Price,Close,Close,Low\nTicker,X,Y,X\nDate,,,", *test_layouts.BARS[:3]),
        "date,ticker,A\n31JAN2024,X,1.5%\n31JAN2024,Y,C\n29FEB2024,X,(2%)\n",
        "A,B\n0.1,0.2\n0.3,0.4\n",
    ]
    binary = [workbook(Data=test_binary.TABLE), parquet(test_binary.FRAME, compression="uncompressed")]
    return [text.encode() if isinstance(text, str) else text for text in texts] + binary * 4


def mutated(content, chance):
    if content.startswith(b"PK") and chance.random() < 0.9:  # reach past the archive's checksums
        parts = members(content)
        name = chance.choice([name for name in parts if "sheet" in name or "String" in name] or list(parts))
        return zipped(parts | {name: mutated(parts[name], chance)})
    content = bytearray(content)
    for _ in range(chance.randint(1, 4)):
        at = chance.randint(0, len(content))
        piece = chance.choice(
            [chance.choice(PIECES), chance.randbytes(1), content[at // 2 : at // 2 + 20], b""]
        )
        content[
            at : at + (len(piece) if content.startswith(b"PAR1") else chance.choice([0, 1, 1, 5, 30]))
        ] = piece
    return bytes(content)


def fuzz(rounds, seed=0):
    """How often each outcome came. Any exception but a refusal escapes."""
    chance, files, outcomes = random.Random(seed), seed_files(), Counter()
    for _ in range(rounds):
        sent = {"A.csv": mutated(chance.choice(files), chance)}
        if chance.random() < 0.05:
            sent["B.csv"] = CLEAN.replace("A,B", "C,D")
        try:
            table = read(sent, **chance.choice(FIELDS))
        except InputError as error:
            outcomes[error.faults[0].code] += 1
        except BaseException as error:
            error.add_note(f"from {sent}")
            raise
        else:
            assert table.values.shape[1] == len(set(table.assets)) and not np.isinf(table.values).any()
            assert table.dates is None or (np.diff(table.dates).astype(int) > 0).all()
            outcomes["read"] += 1
    return outcomes


def restyled(chance):
    """A random table, and a file of it in a random mix of the styles that files have."""
    step = chance.choice([1, 7, 30])
    days = [date(chance.randint(1950, 2020), 1, 13)]
    days += [days[0] + timedelta(step * number) for number in range(1, chance.randint(25, 40))]
    names = chance.sample(
        ["A", "B b", "LOW", "Mkt-RF", "NA", "7203", "é €", "x,y", "10 Year"], chance.randint(1, 5)
    )
    are_prices = chance.random() < 0.5
    draw = (lambda: chance.uniform(500, 3000)) if are_prices else (lambda: chance.gauss(0, 0.05))
    values = [
        [round(draw(), 2 if are_prices else 4) if chance.random() > 0.03 else None for _ in names]
        for _ in days
    ]
    separator, comma = chance.choice(",;\t"), chance.random() < 0.4
    missing = chance.choice(["", "NA", "#N/A", "-"])
    styles = (
        ["{}", "{:,.2f}", "${:,.2f}", "{:,.2f} €"] if are_prices else ["{}", "{:.2%}", "{:+.4f}", "{:.4E}"]
    )
    style, brackets = chance.choice(styles), chance.random() < 0.2

    def number(value):
        text = missing if value is None else style.format(value)
        text = f"({text[1:]})" if brackets and value and value < 0 else text
        return text.translate(str.maketrans(".,", ",.")) if comma else text

    pattern = chance.choice(
        ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d", "%b %d, %Y", "%d-%b-%y"]
    )
    rows = [[day.strftime(pattern), *map(number, row)] for day, row in zip(days, values, strict=True)]
    rows = [[chance.choice(["Date", "", "Datum"]), *names], *rows[:: chance.choice([1, -1])]]
    rows.insert(chance.randint(1, len(rows)), chance.choice([[], [""] * len(rows[0])]))
    rows = chance.choice([[], [["Report"], []], [["Source: a bank"]]]) + rows + chance.choice([[], [["End"]]])
    quote_all, pad, end = chance.random() < 0.2, chance.choice(["", "", " "]), chance.choice(["\n", "\r\n"])
    text = end.join(
        (separator + pad).join(f'"{cell}"' if quote_all or separator in cell else cell for cell in row)
        for row in rows
    )
    content = text.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return chance.choice([bytes, gzip.compress])(content), (names, list(map(str, days)), values)


def restyle(rounds, seed=0):
    chance = random.Random(seed)
    for _ in range(rounds):
        content, expected = restyled(chance)
        try:
            assert_table(read(content), *expected)
        except BaseException as error:
            error.add_note(f"from {content}")
            raise


def test_damaged_files_give_a_table_or_a_refusal():
    outcomes = fuzz(600)
    assert outcomes["read"] > 50 and len(outcomes) > 8


def test_any_mix_of_styles_reads_as_the_clean_table():
    restyle(200)


if __name__ == "__main__":
    print(fuzz(int(sys.argv[1]), seed=1))
    restyle(int(sys.argv[1]), seed=1)
