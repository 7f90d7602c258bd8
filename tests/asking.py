"""Made-up histories, and requests answered in this process by the code that the workers run."""

import json

import numpy as np
import pandas as pd
import pytest

from api_schemas.kinds import REQUESTS
from tangency.errors import InputError
from tangency.intake.inline import inline_table
from tangency.limits import Limits
from tangency.plans import prepare
from tests.shared_data import SHARED


def market(periods=120, assets=6, seed=0, freq="ME"):
    """Returns with one common factor, and unequal means and risks."""
    rng = np.random.default_rng(seed)
    scale = {"ME": 1.0, "W": 0.5}.get(freq, 0.22)
    common = rng.normal(0, 0.04, (periods, 1)) * rng.uniform(0.5, 1.5, assets)
    own = rng.normal(0, 1, (periods, assets)) * rng.uniform(0.02, 0.06, assets)
    values = (common + own) * scale + rng.uniform(0.002, 0.016, assets) * scale**2
    dates = pd.date_range("1990-01-01", periods=periods, freq=freq)
    return pd.DataFrame(values, dates, [f"A{number:02}" for number in range(assets)])


def shared_frame(path):
    return pd.read_csv(SHARED / "data" / path, index_col=0, parse_dates=True)


def history_of(frame, **fields):
    values = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return {
        "assets": list(frame),
        "dates": [str(day.date()) for day in frame.index],
        "values": values,
        **fields,
    }


def plan_of(kind, frame, history=None, limits=None, **fields):
    body = json.dumps({"history": history_of(frame, **history or {}), **fields})
    request, limits = REQUESTS[kind].model_validate_json(body), limits or Limits()
    return prepare(request, inline_table(request.history, limits), limits)


def ask(kind, frame, **fields):
    return json.loads(plan_of(kind, frame, **fields).run())


def weights_of(frame, strategy="robust", **fields):
    return pd.Series(ask("weights", frame, strategy=strategy, **fields)["weights"])


def refused(kind, frame, **fields):
    """The faults of a request that must be refused, as {code: message}."""
    with pytest.raises(InputError) as caught:
        ask(kind, frame, **fields)
    return {fault.code: fault.message for fault in caught.value.faults}


def warnings_of(result):
    return {warning["code"]: warning for warning in result["warnings"] + result["notes"]}


def by_name(result, key="strategies"):
    return {entry["name"]: entry for entry in result[key]}


def external(frame, seed=0, every=1, name="model"):
    """A made-up external model on the frame's dates."""
    dates = frame.index[::every]
    weights = np.random.default_rng(seed).dirichlet(np.ones(frame.shape[1]), len(dates))
    days = [str(day.date()) for day in dates]
    return {
        "type": "external",
        "name": name,
        "assets": list(frame),
        "dates": days,
        "weights": weights.tolist(),
    }
