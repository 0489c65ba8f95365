"""Runs the variants of some rows, and prints an empty message before each and its outcome after.

Usage: python -m peers.worker HOST JOBS_TO_SKIP ROW...
"""

import dataclasses
import faulthandler
import functools
import importlib
import json
import math
import sys
from typing import Any

from cases import Case, read_rows
from peers import MARK
from peers.deposits import ScatterProblem, SphProblem
from peers.problems import Problem, error_bound
from peers.timing import time_ms
from peers.variants import variants

JOB_SECONDS = 180
"""After this long, a variant is taken to hang, and the process ends."""


def main(host: str, skipped: int, names: list[str]) -> None:
    side = importlib.import_module(f"peers.{host}")
    side.synchronize()
    jobs = [(row, variant) for row in read_rows(host, names) for variant in variants(host, row)]
    make_problem = functools.lru_cache(maxsize=2)(_problem)
    best_ms: dict[tuple[str, str], float] = {}
    for row, variant in jobs[skipped:]:
        _send()
        faulthandler.dump_traceback_later(JOB_SECONDS, exit=True)
        contest = (row.name, variant.contest)
        try:
            # Cases that differ only in their tolerance share their data and its direct sums.
            data = dataclasses.replace(row.case, name="", tolerance=0.0)
            problem = make_problem(side.xp, data, row.nufft_type)
            # The variant before must not answer for this one.
            problem.clear()
            call = getattr(side, variant.runner)(problem, row, **variant.options)
            ms = time_ms(call, side.synchronize, best_ms.get(contest, math.inf))
            del call
            error, bound = problem.error(), error_bound(row)
        except Exception as cause:  # noqa: BLE001 (each library raises its own kinds)
            _send(failure=f"{type(cause).__name__}: {cause}")
            # If the fault broke the device, this raises, and a new process takes over.
            side.synchronize()
            continue
        if error <= bound:
            best_ms[contest] = min(ms, best_ms.get(contest, math.inf))
            _send(ms=ms, error=error)
        else:
            _send(failure=f"its error of {error:.1e} is over {bound:.1e}, in {ms:.4g} ms")


def _problem(xp: Any, case: Case, nufft_type: int) -> Problem | ScatterProblem | SphProblem:
    if case.family == "scatter":
        return ScatterProblem(xp, case)
    return SphProblem(xp, case) if case.family == "sph" else Problem(xp, case, nufft_type)


def _send(**fields: float | str) -> None:
    print(MARK + json.dumps(fields), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3:])
