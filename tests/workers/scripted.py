"""A real worker whose jobs do what a test tells them to, such as hang or kill their process."""

import ctypes
import json
import os
import signal
import sys
import time

from service.logs import set_up_logs
from tangency.errors import refusal
from workers.jobs.store import Submission
from workers.jobs.timing import Timing
from workers.jobs.worker import run_worker

TIMING = Timing(lease_seconds=1, max_part_seconds=3)


def scripted(parts=(1,), act="count", seconds=1.0):
    return Submission("weights", seconds, parts, json.dumps({"parts": parts, "act": act}).encode())


class Script:
    def __init__(self, stored):
        script = json.loads(stored)
        self.parts, self.act = tuple(script["parts"]), script["act"]

    def run_part(self, stage, index, earlier):
        match self.act:
            case "refuse":
                raise refusal("too_short", "The history is too short.", "window")
            case "crash":
                raise ValueError("SECRET_ASSET is upset")
            case "die":
                os.kill(os.getpid(), signal.SIGKILL)
            case "hang":
                time.sleep(600)
            case "hang_in_compiled_code":
                signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
                os.write(2, b"hanging\n")
                ctypes.CDLL(None).sleep(600)
            case "gush":
                return bytes(1_100_000)
            case "dawdle":
                time.sleep(0.05)
        before = [[json.loads(output)["part"] for output in earlier(done)] for done in range(stage)]
        return json.dumps({"part": [stage, index], "before": before, "pid": os.getpid()}).encode()


if __name__ == "__main__":
    set_up_logs("worker", "info")
    sys.exit(run_worker(sys.argv[1], 2, TIMING, Script))
