"""An answer of weights as tables: its trades, weights, risk, limits and forecast."""

from collections import defaultdict

from tangency.summary import Json
from tangency.summary.text_tables import Bar, TextRow, TextTable
from tangency.summary.words import MISSING, counted, limit, number, percent, share

DUST = 1e-8  # of capital; a solver's rounding, and no trade or position
SPREADS = {"spread": "Spread", "low": "95% low", "high": "95% high"}


def changes(result: Json) -> dict[str, float]:
    """Each trade, the largest first. A holding that is not in the history has no weight, but is still a sale."""
    held, current = result["weights"], result["settings"]["current_weights"]
    if current is None:
        return {}
    every = {asset: held.get(asset, 0.0) - current.get(asset, 0.0) for asset in [*held, *current]}
    return {asset: every[asset] for asset in _by_size(every)}


def trades(result: Json) -> TextTable:
    held, current = result["weights"], result["settings"]["current_weights"]
    rows = [
        TextRow(
            asset,
            [share(change, sign="+"), share(current.get(asset, 0.0)), share(held.get(asset, 0.0))],
            Bar(change),
        )
        for asset, change in changes(result).items()
    ]
    return TextTable(["Asset", "Trade", "Held now", "Held after"], rows)


def weights(result: Json) -> TextTable:
    """The largest holding first, long or short, without the assets of which there is nothing to say."""
    held, columns = result["weights"], _beside_weights(result)
    sizes = {
        asset: abs(weight) or any(column[asset] for column in columns.values()) * DUST
        for asset, weight in held.items()
    }
    # An interval belongs to the weights that the draws gave, so it is not drawn over others.
    spreads = {} if result.get("target") else result["spread"] or {}
    rows = [
        TextRow(
            asset,
            [share(held[asset]), *(share(column[asset]) for column in columns.values())],
            Bar(held[asset], *(spreads.get(asset, {}).get(end) for end in ("low", "high"))),
        )
        for asset in _by_size(sizes)
    ]
    return TextTable(["Asset", "Weight", *columns], rows)


def overview(result: Json) -> TextTable:
    """Every asset in one table, with the trades first."""
    held, current, traded = result["weights"], result["settings"]["current_weights"], changes(result)
    columns = {"Weight": held, **_beside_weights(result)}
    if current is not None:
        columns |= {"Held now": current, "Trade": traded}
    rows = [
        TextRow(asset, [share(column.get(asset, 0.0)) for column in columns.values()])
        for asset in dict.fromkeys([*traded, *_by_size(held), *held])
    ]
    return TextTable(["Asset", *columns], rows)


def contributions(result: Json) -> TextTable:
    shares = result["risk"]["contributions"] or {}
    rows = [
        TextRow(asset, [percent(shares[asset]), share(result["weights"].get(asset, 0.0))], Bar(shares[asset]))
        for asset in _by_size(shares)
    ]
    return TextTable(["Asset", "Share of risk", "Weight"], rows)


def levels(result: Json) -> list[TextTable]:
    """The groups, exposures and factors that there are."""
    kinds = [
        ("groups", "weight", percent),
        ("exposures", "exposure", number),
        ("factors", "exposure", number),
    ]
    found = []
    for kind, figure, text in kinds:
        if not (entries := result["risk"][kind]):
            continue
        columns = {figure.capitalize(): [text(one[figure], 2) for one in entries]}
        if entries[0][f"active_{figure}"] is not None:
            columns["Less the benchmark's"] = [text(one[f"active_{figure}"], 2) for one in entries]
        if kind == "factors":
            columns["Share of risk"] = [percent(one["contribution"]) for one in entries]
        rows = [TextRow(one["name"], cells) for one, *cells in zip(entries, *columns.values(), strict=True)]
        found.append(TextTable([kind[:-1].capitalize(), *columns], rows))
    return found


def binding(result: Json) -> dict[str, list[str]]:
    """Each limit that the weights sit on, with the assets, groups or exposures on which they do."""
    constraints, found = result["settings"]["constraints"] or {}, defaultdict[str, list[str]](list)
    for one in result.get("binding", ()):
        name, subject = one["constraint"], one.get("asset") or one.get("name")
        value = constraints.get(name)
        found[limit(name, value if isinstance(value, int | float) else True)] += filter(None, [subject])
    return found


def views(result: Json) -> TextTable:
    """What each view's portfolio was expected to return, before the views and after them."""
    spec = result["settings"]["strategy"]
    forecast = (spec.get("base") or spec).get("forecast") or {}
    rows = []
    for view in forecast.get("views", ()):
        prior, used = (
            _expected(view["assets"], result[name]) for name in ("prior_returns", "expected_returns")
        )
        today = result["as_of"]
        in_force = not today or (view["from"] or today) <= today <= (view["until"] or today)
        confidence = percent(view["confidence"], 0) if in_force else "not in force"
        rows.append(TextRow(_terms(view["assets"]), [prior, percent(view["return"], 2), confidence, used]))
    return TextTable(["View on", "Prior", "Your view", "Confidence", "Used"], rows)


def forecast(result: Json) -> TextTable:
    """Those that the views moved most come first. With no views, the highest do."""
    prior, used = result["prior_returns"], result["expected_returns"]
    moves = {asset: used[asset] - prior[asset] for asset in used}
    if not (moved := _by_size(moves)):
        ranked = sorted(used, key=lambda asset: -used[asset])
        return TextTable(
            ["Asset", "Forecast"], [TextRow(one, [percent(used[one], 2)], Bar(used[one])) for one in ranked]
        )
    rows = [
        TextRow(one, [share(moves[one], "+"), percent(prior[one], 2), percent(used[one], 2)], Bar(moves[one]))
        for one in dict.fromkeys([*moved, *used])
    ]
    return TextTable(["Asset", "Moved by views", "Prior", "Used"], rows)


def coefficients(result: Json) -> TextTable:
    rows = [
        TextRow(
            one["name"],
            [number(one["coefficient"], 3), percent(one["gross_exposure"], 0)],
            Bar(one["coefficient"]),
        )
        for one in result["instruments"]
    ]
    return TextTable(["Instrument", "Coefficient", "Gross"], rows)


def _beside_weights(result: Json) -> dict[str, Json]:
    """What the strategy wanted before it was moved, and how that varies over the draws."""
    assets, spreads = result["weights"], result["spread"] or {}
    columns = {"Wanted": result["target"]["weights"]} if result.get("target") else {}
    for name, title in SPREADS.items():
        if any(spread[name] is not None for spread in spreads.values()):
            columns[title] = {asset: spread[name] for asset, spread in spreads.items()}
    return {title: dict.fromkeys(assets, 0.0) | column for title, column in columns.items()}


def _by_size(values: Json) -> list[str]:
    return sorted((name for name in values if abs(values[name]) >= DUST), key=lambda name: -abs(values[name]))


def _expected(portfolio: Json, returns: Json) -> str:
    if not portfolio.keys() <= returns.keys():
        return MISSING
    return percent(sum(weight * returns[asset] for asset, weight in portfolio.items()), 2)


def _terms(portfolio: Json) -> str:
    if len(portfolio) > 4:
        return counted(len(portfolio), "asset")
    terms = [
        f"{'less' if weight < 0 else 'plus'} {'' if abs(weight) == 1 else f'{abs(weight):g} of '}{asset}"
        for asset, weight in sorted(portfolio.items(), key=lambda item: item[1] < 0)
    ]
    return " ".join(terms).removeprefix("plus ")
