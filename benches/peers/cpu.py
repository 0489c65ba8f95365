"""ducc0, FINUFFT, MKL and swiftsimio on every core, and NumPy. Each is imported where used."""

import functools
from typing import Any

import numpy as xp

from cases import Row
from peers.deposits import ScatterProblem, SphProblem
from peers.guru import guru_call
from peers.problems import Call, Problem

ALL_CORES = 0


def synchronize() -> None:
    """A call on the CPU has ended when it returns."""


def finufft_nufft(problem: Problem, row: Row, **options: float) -> Call:
    import finufft

    # It would refuse a tolerance that its rounding may miss. Its error is measured instead.
    lenient = {"allow_tol_too_small": 1, "showwarn": 0}
    return guru_call(finufft.Plan, problem, row, options | lenient)


def ducc_nufft(problem: Problem, row: Row, planned: bool) -> Call:
    from ducc0 import nufft

    source, out = problem.input, problem.output
    if row.case.batch == 1:
        source, out = source[0], out[0]
    settings: dict[str, Any] = {
        "coord": xp.stack(problem.points, axis=1),
        "epsilon": row.case.tolerance,
        "nthreads": ALL_CORES,
    }
    if not planned:
        return lambda: nufft.nu2u(points=source, forward=False, out=out, **settings)
    make_plan = functools.partial(
        nufft.plan, nu2u=row.nufft_type == 1, grid_shape=row.case.size, **settings
    )
    if row.is_cold:
        return lambda: make_plan().nu2u(forward=False, points=source, out=out)
    plan = make_plan()
    if row.nufft_type == 1:
        return lambda: plan.nu2u(forward=False, points=source, out=out)
    return lambda: plan.u2nu(forward=True, grid=source, out=out)


def ducc_type3(problem: Problem, row: Row) -> Call:
    from ducc0 import nufft

    plan = nufft.experimental.plan3(
        coord_in=xp.stack(problem.points, axis=1),
        coord_out=xp.stack(problem.frequencies, axis=1),
        epsilon=row.case.tolerance,
        nthreads=ALL_CORES,
    )
    return lambda: plan.exec(forward=False, points_in=problem.input, points_out=problem.output)


def ducc_transform(problem: Problem, row: Row) -> Call:
    from ducc0 import fft

    transform = fft.r2c if row.case.dtype == problem.real else fft.c2c
    axes = row.case.axes
    return lambda: transform(problem.input, axes, out=problem.output, nthreads=ALL_CORES)


def mkl_transform(problem: Problem, row: Row) -> Call:
    import mkl_fft

    transform = mkl_fft.rfftn if row.case.dtype == problem.real else mkl_fft.fftn
    source, out, axes = problem.input, problem.output, row.case.axes
    if len(axes) == 1:
        transform = mkl_fft.rfft if row.case.dtype == problem.real else mkl_fft.fft
        return lambda: transform(source, out=out)
    return lambda: transform(source, axes=axes, out=out)


def scatter(problem: ScatterProblem, row: Row, bincount: bool) -> Call:
    """Both ways are deterministic."""

    def count() -> None:
        problem.output = xp.bincount(problem.index, problem.values, problem.bins)

    def add() -> None:
        problem.output.fill(0)
        xp.add.at(problem.output, problem.index, problem.values)

    return count if bincount else add


def nested(problem: SphProblem, row: Row) -> Call:
    from swiftsimio.visualisation.projection_backends import backends_parallel

    project = backends_parallel["nested"]
    # It would convert them in every call.
    x, y = problem.x.astype("float64"), problem.y.astype("float64")

    def call() -> None:
        problem.output = project(x, y, problem.masses, problem.smoothing, problem.side, 1.0, 1.0)

    return call
