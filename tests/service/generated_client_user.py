"""A program written against a client that was generated as `tangency_client`. It prints what it read."""

import json
import sys
from pathlib import Path

from tangency_client import Client, models
from tangency_client.api.computing import compute_frontier, compute_instruments, compute_weights, run_backtest
from tangency_client.api.datasets import create_dataset
from tangency_client.api.jobs import get_job_report, get_job_result
from tangency_client.types import File

client, sample = Client(sys.argv[1]), Path(sys.argv[2])


def read(answer):
    return {"type": type(answer).__name__, "content": answer.to_dict()}


def through_a_job(route, body, **fields):
    job = route.sync(client=client, body=body, prefer="respond-async", **fields)
    return {"job": job.id, **read(get_job_result.sync(job.id, client=client, prefer="wait=120"))}


with sample.open("rb") as file:
    history = models.History(dataset=create_dataset.sync(client=client, body=File(file)).id)
bagged = models.ResampledSpec(type_="resampled", base=models.RuleSpec.from_dict({"rule": "min"}), draws=5)
with sample.open("rb") as file:
    upload = models.ComputeWeightsFilesBody(files=[File(file, sample.name)], request='{"window": 60}')
    jobs = [
        through_a_job(compute_weights, upload, long_only=True),
        through_a_job(compute_weights, models.WeightsRequest(history, strategy=bagged)),
        through_a_job(compute_instruments, models.InstrumentsRequest(history)),
        through_a_job(run_backtest, models.BacktestRequest(history, refit_every=36, with_weights=True)),
        through_a_job(compute_frontier, models.FrontierRequest(history, points=3, draws=5)),
    ]
refusal = compute_weights.sync(client=client, body=models.WeightsRequest(history, window=5000))
report = get_job_report.sync(jobs[1]["job"], client=client)
print(json.dumps({"jobs": jobs, "refusal": read(refusal), "report": report}))
