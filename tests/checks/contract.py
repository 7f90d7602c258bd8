"""Schemathesis on our OpenAPI document: no 5xx, and no answer outside the schema.

python -m tests.checks.contract --examples 300 --phases examples,coverage,fuzzing,stateful
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import schemathesis

from tests.checks.tour import TOUR
from tests.running import Server, environment
from tests.service.calls import PATIENT

KEY = "a-key-for-this-run-only"
HOOKS = {"SCHEMATHESIS_HOOKS": "tests.checks.contract_hooks"}
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def check_tour(server):
    """Random requests reach few strategies, so each one's answer is held to the schema too."""
    with server.client(KEY) as client:
        schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
        for route, body in TOUR:
            answer = client.post(route, json=body, headers=PATIENT).raise_for_status()
            schema[route]["POST"].validate_response(answer)
    print(f"The answers to the tour's {len(TOUR)} requests fit the schema.", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", default="300")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--phases", default="examples,coverage,fuzzing,stateful")
    parser.add_argument("--seconds", help="stop after this long, and until then repeat the random phases")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, api_keys=f"fuzz:{KEY}", max_work_seconds=5) as server,
    ):
        check_tour(server)
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/openapi.json",
            f"--header=Authorization: Bearer {KEY}",
            f"--checks={','.join(CHECKS)}",
            f"--max-examples={options.examples}",
            f"--seed={options.seed}",
            f"--phases={options.phases}",
            *([f"--max-time={options.seconds}"] if options.seconds else []),
            "--continue-on-failure",
            "--suppress-health-check=all",
        ]
        failed = subprocess.run(command, cwd=folder, env=environment() | HOOKS, check=False).returncode
        crashes = [line for line in server.log.splitlines() if '"level": "error"' in line]
    print(*crashes, sep="\n")
    return failed or bool(crashes)


if __name__ == "__main__":
    sys.exit(main())
