"""The same calls and answers as in process, from a running service."""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from api_schemas.datasets import Dataset, DatasetList, DatasetRequest, PeriodsRequest
from api_schemas.kinds import KINDS, Kind
from tangency.interface.answers import Answer
from tangency.interface.arguments import question_of
from tangency.interface.calls import Progress, ask, described
from tangency.interface.remote import Connection

DATASETS = "/v1/datasets"


class Client:
    """A service's `weights`, `backtest` and so on, and its datasets. Threads may share one client.

    `url` is by default TANGENCY_URL, or else this machine's port 8000; `key` is by default TANGENCY_API_KEY.
    `patience` is how many seconds the service may stay away or busy before `UnavailableError` is raised: by
    default 120, or 2 if it has never answered. Other keywords, such as `verify`, go to `httpx.Client`.

    Besides the request's fields, each call takes `timeout`, the seconds after which its job is given up, and
    `idempotency_key`, with which a later run of the program finds the same job.
    """

    def __init__(
        self, url: str | None = None, key: str | None = None, *, patience: float | None = None, **options: Any
    ) -> None:
        url = url or os.environ.get("TANGENCY_URL") or "http://localhost:8000"
        self._connection = Connection(url, key, patience, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def store(self, history: Any, **fields: Any) -> Dataset:
        """Keep a history, with its `kind`, `unit` and so on. Give the dataset to any call as its history."""
        question, _ = question_of(DatasetRequest, history, fields)
        return Dataset.model_validate_json(self._connection.send("POST", DATASETS, question).content)

    def append(self, dataset: Dataset | str, periods: Any, **fields: Any) -> Dataset:
        """A new dataset with these periods added. The old one stays as it is."""
        question, _ = question_of(PeriodsRequest, periods, fields)
        response = self._connection.send("POST", f"{_path(dataset)}/periods", question)
        return Dataset.model_validate_json(response.content)

    def dataset(self, dataset: Dataset | str) -> Dataset:
        """A stored history by its id, and how it was read."""
        return Dataset.model_validate_json(self._connection.send("GET", _path(dataset)).content)

    def datasets(self) -> list[Dataset]:
        """All of the caller's, newest first."""
        page = DatasetList(datasets=[], next=DATASETS)
        found = []
        while page.next:
            path = "?".join(
                [DATASETS, *page.next.split("?")[1:]]
            )  # `next` repeats any prefix that the URL has
            page = DatasetList.model_validate_json(self._connection.send("GET", path).content)
            found += page.datasets
        return found

    def delete(self, dataset: Dataset | str) -> None:
        self._connection.send("DELETE", _path(dataset))

    if TYPE_CHECKING:  # the calls are added below

        def __getattr__(self, name: str) -> Callable[..., Answer]: ...


def _path(dataset: Dataset | str) -> str:
    return f"{DATASETS}/{quote(dataset.id if isinstance(dataset, Dataset) else dataset, safe='')}"


def _method(kind: Kind) -> Callable[..., Answer]:
    def call(
        self: Client,
        history: Any = None,
        *,
        progress: Progress = None,
        timeout: float | None = None,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Answer:
        answerer = partial(self._connection.answer, idempotency_key=idempotency_key, timeout=timeout)
        return ask(kind, answerer, history, progress, fields)

    return described(call, kind, "Client.")


for _kind in KINDS.values():
    setattr(Client, _kind.call, _method(_kind))
