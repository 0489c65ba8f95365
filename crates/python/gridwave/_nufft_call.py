"""One NUFFT on arrays that are known, with a plan or without."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gridwave import _planning
from gridwave._arguments import count, length_of, several
from gridwave._attached import zero_filled
from gridwave._call import Call, Home
from gridwave._core import NufftPlan
from gridwave._held import Held
from gridwave._libraries import BY_TYPE, PLAIN
from gridwave._points import library_of_points, sides_of
from gridwave._promotion import as_complex, inexact
from gridwave._types import COMPLEX_OF, PRECISION, AnyArray, evaluated


def once_directly(values: AnyArray, points: Any, job: Mapping[str, Any]) -> AnyArray:
    """The result of a usual type 1 or 2 with no plan, and else None."""
    library, grid = BY_TYPE.get(type(values)), job["grid"]
    is_usual = job["kind"] == "modes" and job["period"] is None and not job["half"]
    if not is_usual or library is not library_of_points(points):
        return None
    if job["from_points"] == (grid is None):
        return None
    options = _planning.options(job["tolerance"], job["deterministic"], None, job["mode_order"])
    return NufftPlan.once_directly(library, points, values, grid, job["plus"], options)


def transform(
    values: AnyArray,
    points: Any,
    out: AnyArray,
    job: Mapping[str, Any],
    callbacks: Mapping[str, Any],
    home: Home | None = None,
) -> AnyArray:
    """The `points` are a plan's, or else a tuple with the points and any frequencies."""
    kind, from_points, grid, load = job["kind"], job["from_points"], job["grid"], callbacks["load"]
    if load is None and (from_points or kind == "frequencies"):
        values = zero_filled(values)
    with Call(values, *points, out) if home is None else Call(values, out, home=home) as call:
        if isinstance(points, Held):
            sides, shapes, real = [], [side.shape for side in points.tensors], job["precision"]
        else:
            sides = sides_of(call, points, None if grid is None else length_of(grid))
            shapes = [(*axes[0].shape[:-1], len(axes), *axes[0].shape[-1:]) for axes in sides]
            real = sides[0][0].dtype
        keeps_type = load is not None and not isinstance(values, PLAIN)
        value = call.take(values) if keeps_type else inexact(call, values, real)
        if half := bool(job.get("half")):
            _planning.check_half(value.dtype, from_points, callbacks)
        if isinstance(points, Held) and load is None and callbacks["store"] is None:
            return _planning.run(call, points.plan(value.dtype), value, job, out)
        rank = len(sides[0]) if sides else shapes[0][-2]
        if kind == "frequencies":
            grid = []
        else:
            grid = several(
                count,
                kind,
                _planning.modes_of(value.shape, rank, half) if grid is None else grid,
                rank,
            )
        options, ends = _planning.options_of(job, rank), None
        if load is not None or callbacks["store"] is not None:
            ends = _planning.Ends(
                call, evaluated(value), shapes, grid, from_points, options, callbacks
            )
            value = evaluated(value).broadcast_to(ends.input_shape)
            value = value if load is not None else as_complex(value)
        dtype = COMPLEX_OF[PRECISION[value.dtype]] if ends is None else ends.dtype
        if isinstance(points, Held):
            plan = points.plan(dtype)
        else:
            item = 1 if from_points else rank
            options["batch"] = _planning.transforms_per_set(shapes[0][:-2], value.shape, item)
            plan = _planning.compiled(sides, kind, grid, dtype == "complex128", options)
        if ends is None:
            return _planning.run(call, plan, value, job, out)
        result = plan.run_through(from_points, job["plus"], value, ends.batch, ends.results)
        if out is None:
            return call.give(result)
        if (target := call.destination(out, result.dtype)).shape != result.shape:
            raise ValueError(
                f"the destination has shape {target.shape} but the result {result.shape}"
            )
        target.assign(result)
        return out
