#!/usr/bin/env python3
"""Times the named NUFFTs on real values, beside our own complex transforms at the same points.

It fails unless both agree.
"""

import argparse
import statistics
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gridwave as gw
from cases import Case, read_rows
from peers.problems import points_of
from peers.timing import time_ms
from results import RECORDED, machine_of, write_figures
from run import HOSTS

HEADER = ["case", "t1 ms", "complex", "ratio", "t2 ms", "complex", "ratio"]
ROUNDS = 3
"""The transforms take turns, and each one's median counts."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--output", type=Path, default=RECORDED, help="the folder to write to")
    arguments = parser.parse_args()
    device, host = gw.Device(arguments.backend), HOSTS[arguments.backend]
    lines, ratios = [HEADER], []
    for case in (row.case for row in read_rows(host, ["nufft"]) if row.ending == "t1"):
        figures = [(real, whole, whole / real) for real, whole in measure(case, device)]
        ratios.append([ratio for *_, ratio in figures])
        lines.append([case.name, *(f"{figure:#.3g}".rstrip(".") for figure in np.ravel(figures))])
    first, second = (f"{statistics.geometric_mean(own):.2f}" for own in zip(*ratios, strict=True))
    lines.append(["geometric mean", "", "", first, "", "", second])
    write_figures(f"{machine_of(host, device.product)}-real", lines, arguments.output)


def measure(case: Case, device: gw.Device) -> Any:
    """For each type, the milliseconds with real values and with complex ones."""
    random, real = np.random.RandomState(1), np.empty(0, case.dtype).real.dtype
    points = [gw.asarray(axis.astype(real), device=device) for axis in points_of(np, case, random)]
    values = gw.asarray(
        random.uniform(-1, 1, (case.batch, case.points)).astype(real), device=device
    )
    halved, whole = (
        gw.nufft.Plan(points, case.size, tolerance=case.tolerance, half=half)
        for half in (True, False)
    )
    widened = values.astype(case.dtype)
    half, modes, zero = halved.type1(values), whole.type1(widened), case.size[-1] // 2
    # Without the highest mode, both have the same ones from 0 up.
    half[..., zero] = 0
    require_close(case, half[..., :zero], modes[..., zero:])
    modes[..., :zero] = 0
    modes[..., zero + 1 :] *= 2
    require_close(case, halved.type2(half), whole.type2(modes).real)

    calls = [partial(halved.type1, values), partial(whole.type1, widened)]
    calls += [partial(halved.type2, half), partial(whole.type2, modes)]
    rounds = [[time_ms(call, device.synchronize, np.inf) for call in calls] for _ in range(ROUNDS)]
    return np.median(rounds, axis=0).reshape(2, 2)


def require_close(case: Case, ours: Any, other: Any) -> None:
    # Beyond their tolerance, long axes in f64 both have the floor of their phases.
    bound = 4 * (case.tolerance + 2e-16 * max(case.size))
    if not (error := float((ours - other).norm() / other.norm())) <= bound:
        sys.exit(f"FAILED: the transforms of {case.name} differ by {error:.1e}")


if __name__ == "__main__":
    main()
