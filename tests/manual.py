"""The manual's pages and examples, and the files that those need."""

import re

import xlsxwriter

from tests.asking import market
from tests.running import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def python_script(page, url):
    """A page's Python examples, each of which may use those before it."""
    return "\n".join(blocks(page, "python")).replace("http://localhost:8000", url)


def write_example_files(folder):
    """Made-up files with the names that the examples use."""
    returns = market(480, 4).rename_axis("Date")
    prices = (100 * (1 + returns).cumprod()).set_axis(["AAPL", "MSFT", "KO", "PG"], axis=1)
    returns.to_csv(folder / "returns.csv")
    (100 * returns).to_csv(folder / "percent.csv")
    prices[:-1].to_csv(folder / "prices.csv")
    prices[-1:].to_csv(folder / "today.csv")
    rows = ["a-17,AAPL,310,", "a-17,Cash,25000,", "b-02,OLDCO,50,12.40", "b-02,KO,2000,"]
    (folder / "positions.csv").write_text("\n".join(["Account,Symbol,Quantity,Price", *rows]))
    for ticker in ("AAPL", "MSFT"):
        prices[ticker].rename("Close").to_csv(folder / f"{ticker}.csv")
    titled = "Made-up industries\n\n" + (100 * returns).rename_axis("").to_csv(
        date_format="%Y%m", float_format="%7.2f"
    )
    (folder / "10_Industry_Portfolios.csv").write_text(titled)
    factors = (100 * market(480, 3, seed=1)).set_axis(["Mkt-RF", "SMB", "HML"], axis=1).rename_axis("")
    factors["RF"] = [0.1 + month / 2000 for month in range(480)]
    factors.to_csv(folder / "F-F_Research_Data_Factors.csv", date_format="%Y%m", float_format="%7.2f")
    with xlsxwriter.Workbook(folder / "returns.xlsx") as book:
        sheet = book.add_worksheet("Net")
        for number, row in enumerate(
            [["Date", *returns], *returns.reset_index().astype({"Date": str}).to_numpy()]
        ):
            sheet.write_row(number, 0, row)
