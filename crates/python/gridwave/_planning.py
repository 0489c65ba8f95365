"""What the NUFFT's calls and plans share: their options, compiled plans and callbacks."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from gridwave import _core
from gridwave._arguments import count, optional, real, several
from gridwave._call import Call
from gridwave._core import NufftPlan, Site, Tensor
from gridwave._expr import Trace, watching
from gridwave._held import Held, Kept
from gridwave._points import unstacked
from gridwave._promotion import as_complex, check_precisions, coerce, inexact, unify
from gridwave._types import COMPLEX_OF, PRECISION, AnyArray, Value, cast, evaluated

ModeOrder: TypeAlias = Literal["centred", "centered", "fft"]
Period: TypeAlias = float | Sequence[float] | None

#: A lower tolerance is refused in single precision.
LEAST_SINGLE_TOLERANCE = 1e-7


def options(
    tolerance: float | None,
    deterministic: bool,
    batch: int | None,
    mode_order: ModeOrder = "centred",
    periods: list[float] | None = None,
    half: bool = False,
) -> dict[str, Any]:
    return {
        "tolerance": optional(real, "tolerance", tolerance),
        "deterministic": bool(deterministic),
        "batch": optional(count, "batch", batch),
        "mode_order": str(mode_order),
        "periods": periods,
        "half": bool(half),
    }


def periods_of(period: Period, rank: int) -> list[float] | None:
    return None if period is None else several(real, "period", period, rank)


def options_of(job: Mapping[str, Any], rank: int) -> dict[str, Any]:
    """The checked options among a call's arguments."""
    periods = periods_of(job.get("period"), rank)
    order, half = job.get("mode_order", "centred"), job.get("half", False)
    return options(job["tolerance"], job["deterministic"], job.get("batch"), order, periods, half)


def modes_of(shape: Sequence[int], rank: int, half: bool = False) -> Sequence[int]:
    """The modes of a type 2, from the shape of its coefficients."""
    if len(shape) < rank:
        raise ValueError(
            f"the points have {rank} coordinates but the coefficients have the shape "
            f"{tuple(shape)}; give them an axis for each, or transpose the points with .T"
        )
    if half and shape[-1] < 2:
        raise ValueError(
            "fewer than two coefficients do not tell the last axis's length; give modes"
        )
    return (*shape[-rank:-1], 2 * (shape[-1] - 1)) if half else shape[-rank:]


def check_half(dtype: str, from_points: bool, callbacks: Mapping[str, Any]) -> None:
    """Refuses what a transform between real values and half of the modes cannot take."""
    if any(callback is not None for callback in callbacks.values()):
        raise TypeError("half=True takes no callbacks; apply them to the arrays")
    if from_points and "complex" in dtype:
        raise TypeError(f"half=True takes real values, not {dtype}; leave it out, or take .real")


def complex_input(call: Call, values: AnyArray, precision: str) -> Value:
    """Values to transform. Plain data gets the `precision` of the points or of the plan."""
    return as_complex(inexact(call, values, precision))


def transforms_per_set(sets: Sequence[int], shape: Sequence[int], rank: int) -> int:
    """The batch that each set of points serves, in values whose items have `rank` axes."""
    return max(1, math.prod(shape[:-rank]) // max(1, math.prod(sets)))


def compiled(
    sides: Sequence[list[Tensor]],
    kind: str,
    grid: Sequence[int],
    is_double: bool,
    options: Mapping[str, Any],
) -> NufftPlan:
    """Opposite the points lie a `grid` of "modes" or "cells", or "frequencies"."""
    if kind == "frequencies":
        return NufftPlan.type3(sides[0], sides[1], is_double, options)
    return NufftPlan.periodic(sides[0], grid, kind == "cells", is_double, options)


def hold(
    call: Call | None,
    sides: Sequence[Tensor],
    kind: str,
    grid: Sequence[int],
    options: Mapping[str, Any],
) -> Held:
    """For arrays of the shape (..., d, M) that nothing else has."""

    def make(is_double: bool) -> NufftPlan:
        return compiled([unstacked(side) for side in sides], kind, grid, is_double, options)

    return Held([Kept(side, call) for side in sides], make)


def hold_trajectory(call: Call | None, points: Tensor, scan: Mapping[str, Any]) -> Held:
    """Likewise. What it keeps has an axis for the coils."""
    points, own = (
        evaluated(cast(points, scan["dtype"])),
        options(scan["tolerance"], scan["deterministic"], None),
    )
    trajectory = _core.Trajectory(unstacked(points), scan["shape"], scan["dtype"] == "float64", own)
    side = points.reshape([*points.shape[:-2], 1, *points.shape[-2:]])
    held = Held([Kept(side, call)], lambda _: trajectory.plan())
    held.trajectory = trajectory
    return held


def run(
    call: Call, plan: NufftPlan, values: Value, job: Mapping[str, Any], out: AnyArray
) -> AnyArray:
    from_points, plus, precision = job["from_points"], job["plus"], PRECISION[values.dtype]
    values = values if job.get("half") and from_points else as_complex(values)
    dtype = precision if job.get("half") and not from_points else COMPLEX_OF[precision]
    if out is None:
        return call.give(plan.run(from_points, values, plus))
    plan.run_into(from_points, values, plus, call.destination(out, dtype))
    return out


def run_directly(
    held: Held, from_points: bool, library: Any, values: AnyArray, plus: bool
) -> AnyArray:
    for plan in list(held.compiled.values()):
        if (result := plan.run_directly(from_points, library, values, plus)) is not None:
            return result
    return None


class Ends:
    """The traced callbacks of a transform of values `like` these, whose sides have the `shapes`."""

    def __init__(
        self,
        call: Call,
        like: Tensor,
        shapes: Sequence[Sequence[int]],
        grid: Sequence[int],
        from_points: bool,
        options: Mapping[str, Any],
        callbacks: Mapping[str, Any],
    ) -> None:
        centred = len(grid) * (options["mode_order"] != "fft")
        ends = [((int(shapes[0][-1]),), 0), (tuple(map(int, grid or shapes[1][-1:])), centred)]
        (item, before), (other, after) = ends if from_points else ends[::-1]
        if like.shape[-len(item) :] != item:
            raise ValueError(
                f"the values have the shape {like.shape} where the last axes must be {item}"
            )
        self.batch = np.broadcast_shapes(
            like.shape[: -len(item)], *(tuple(map(int, shape[:-2])) for shape in shapes)
        )
        self.input_shape = (*self.batch, *item)
        self.traces: dict[str, Trace] = {}
        self._call, self._given = call, like.dtype
        self._sites = {"load": (self.input_shape, before), "store": ((*self.batch, *other), after)}
        with watching(self.traces):
            self._trace(callbacks)
        if any(trace.is_stale for trace in self.traces.values()):
            self._trace({stage: trace.recording for stage, trace in self.traces.items()})

    def _trace(self, callbacks: Mapping[str, Any]) -> None:
        #: The type that is transformed, and that of the result.
        self.dtype = self.stored = COMPLEX_OF[PRECISION.get(self._given, "float64")]
        #: Each callback's site and result.
        self.results: list[tuple[Site, Value] | None] = [None, None]
        if callbacks.get("load") is not None:
            site, loaded = self._run("load", self._given, callbacks["load"])
            check_precisions(self._given, loaded.dtype)
            self.dtype = self.stored = COMPLEX_OF[
                PRECISION.get(loaded.dtype, PRECISION[self.dtype])
            ]
            self.results[0] = site, coerce(loaded, self.dtype, "load's result")
        if callbacks.get("store") is not None:
            self.results[1] = site, result = self._run("store", self.dtype, callbacks["store"])
            self.stored = result.dtype

    def _run(self, stage: str, dtype: str, callback: Any) -> tuple[Site, Value]:
        shape, centred = self._sites[stage]
        trace = self.traces[stage] = Trace(
            self._call, Site(shape, dtype, centred), PRECISION.get(dtype, "float64"), False
        )
        return trace.site, unify(trace.scope, [trace.run(callback, stage)])[0]
