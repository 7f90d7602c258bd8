"""A synthetic history to try the service on, and the lines that show how."""

import shlex
from pathlib import Path

SAMPLE = Path(__file__).with_name("sample.csv")


def welcome(url: str, keyed: bool) -> str:
    key = ' -H "Authorization: Bearer $KEY"' if keyed else ""
    return (
        f"Tangency is ready at {url}, with its documentation at {url}/docs\n"
        "Try it on a synthetic sample:\n\n"
        f"  curl --data-binary @{shlex.quote(str(SAMPLE))} -H 'Content-Type: text/csv'{key} "
        f"-H 'Prefer: wait=60' '{url}/v1/weights?long_only=true'\n"
    )
