"""A plan as it is stored with its job: with its history, or with the id of the dataset that gives it."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, TypeAdapter
from pydantic_core import to_jsonable_python

from api_schemas.history import History as Options
from tangency.data.cleaning import clean
from tangency.data.history import History
from tangency.data.table import Table
from tangency.notices import Notice
from tangency.packing import pack, unpack
from tangency.plans.work import Plan, plan_class
from workers.datasets import Datasets
from workers.jobs.store import Submission

FORMAT = 2
ARRAY = ""  # the key that marks an array's place in the description. No field or asset has this name


def submission(plan: Plan, options: Options) -> Submission:
    """`options` are the request's `history`, from which the plan's own was cleaned."""
    description = {"format": FORMAT, "kind": plan.kind, "settings": plan.settings.model_dump(mode="json")}
    description["max_result_bytes"] = plan.max_result_bytes  # of the API, whatever a worker's settings
    arrays: dict[str, NDArray[Any]] = {}
    if options.dataset:
        description["options"] = options.model_dump(mode="json", exclude_none=True)
        description["aside"] = list(plan.history.aside)
        description["notices"] = to_jsonable_python(plan.history.notices)  # some are the request's own
    else:
        description["history"] = _described(plan.history, arrays)
    return Submission(plan.kind, plan.seconds, plan.parts, pack(description, arrays), options.dataset)


class PlanLoader:
    """Makes plans of stored inputs, in one worker process."""

    def __init__(self, datasets: Datasets) -> None:
        self._datasets = datasets
        self._latest: Table | None = None  # kept for the next job, even if it is too large for the cache

    def load(self, stored: bytes) -> Plan:
        description, arrays = unpack(stored)
        if "format" not in description:
            history = _built(_from_format_1(description["history"], arrays))
        elif "history" in description:
            history = _built(_with_arrays(description["history"], arrays))
        else:
            history = self._cleaned(description)
        kind = plan_class(description["kind"])
        plan = kind(kind.settings_model.model_validate(description["settings"]), history)
        plan.max_result_bytes = description.get("max_result_bytes")
        return plan

    def _cleaned(self, description: dict[str, Any]) -> History:
        options = Options.model_validate(description["options"])
        self._latest = self._datasets.load_held(description["options"]["dataset"])
        history = clean(self._latest, options, description["aside"])
        notices = tuple(Notice(**notice) for notice in description["notices"])
        return history if notices == history.notices else replace(history, notices=notices)


def _described(value: object, arrays: dict[str, NDArray[Any]]) -> Any:
    """Every field of `value` as JSON, however nested. Its arrays go into `arrays`, and leave a mark."""

    def set_aside(array: NDArray[Any]) -> Any:
        if isinstance(array, np.generic):
            return array.item()
        name = str(len(arrays))
        arrays[name] = array.view(np.int64) if array.dtype.kind == "M" else array
        return {ARRAY: [name, array.dtype.str]}

    return to_jsonable_python(value, fallback=set_aside)


def _with_arrays(described: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    match described:
        case {"": [name, dtype]}:
            return arrays[name].view(dtype)
        case dict():
            return {key: _with_arrays(item, arrays) for key, item in described.items()}
        case list():
            return [_with_arrays(item, arrays) for item in described]
    return described


def _from_format_1(described: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> dict[str, Any]:
    dates = arrays.pop("days").astype("datetime64[D]") if "days" in arrays else None
    return described | arrays | {"dates": dates, "periods_per_year": described["summary"]["periods_per_year"]}


def _built(fields: dict[str, Any]) -> History:
    """A field that was added since the job was stored takes its default."""
    return _history_adapter().validate_python((fields,))[0]


@cache
def _history_adapter() -> TypeAdapter[tuple[History]]:
    # In a tuple, since pydantic takes no `config` for a bare dataclass.
    return TypeAdapter(tuple[History], config=ConfigDict(arbitrary_types_allowed=True))
