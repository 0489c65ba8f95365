"""The libraries that Gridwave is measured against, each at its best.

They run in a child process (`worker`), so that one which crashes costs only its own result.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from cases import FOLDER, Row
from peers.variants import Variant, variants

MARK = "peer result: "
"""Starts the worker's own lines, among whatever the peers print."""


@dataclass(frozen=True)
class Outcome:
    """What became of one variant on one row."""

    row: Row
    variant: Variant
    ms: float = float("inf")
    error: float = float("nan")
    failure: str = ""


def measure(host: str, rows: Sequence[Row]) -> list[Outcome]:
    """Times every variant of every row, with a new worker after each crash."""
    jobs = [(row, variant) for row in rows for variant in variants(host, row)]
    outcomes: list[Outcome] = []
    while len(outcomes) < len(jobs):
        command = [sys.executable, "-m", "peers.worker", host, str(len(outcomes))]
        command += [row.name for row in rows]
        has_started = is_between_jobs = False
        with subprocess.Popen(command, cwd=FOLDER, stdout=subprocess.PIPE, text=True) as worker:
            for line in worker.stdout or ():
                noise, _, message = line.partition(MARK)
                sys.stderr.write(noise)
                if message:
                    fields = json.loads(message)
                    has_started, is_between_jobs = True, bool(fields)
                    if is_between_jobs:
                        outcomes.append(Outcome(*jobs[len(outcomes)], **fields))
        if not is_between_jobs:
            # A worker that cannot even start would fail again for every other job.
            lost = jobs[len(outcomes) :][: 1 if has_started else None]
            failure = f"the peer's process ended with status {worker.returncode}"
            outcomes += [Outcome(row, variant, failure=failure) for row, variant in lost]
    return outcomes
