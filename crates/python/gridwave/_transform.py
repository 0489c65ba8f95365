"""From the arguments of an FFT to a compiled plan with its callbacks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from gridwave import _core
from gridwave._arguments import Axes, axes_of, count, integer, several
from gridwave._call import Call
from gridwave._expr import Callback, Trace
from gridwave._promotion import check_precisions, coerce, convert, unify
from gridwave._types import COMPLEX, COMPLEX_OF, KIND, PRECISION, AnyArray, Value

FUNCTIONS = ("fftn", "ifftn", "rfftn", "irfftn", "hfftn", "ihfftn", "filter")
_FROM_REAL = ("rfftn", "ihfftn")


class Request(NamedTuple):
    function: str
    s: Sequence[int] | None = None
    axes: Axes = None
    norm: str | None = None
    load: Callback | None = None
    store: Callback | None = None
    response: Any = None


def resolve(request: Request, shape: tuple[int, ...]) -> tuple[list[int] | None, list[int], str]:
    """The lengths if they are given, the axes and the norm."""
    axes = axes_of(request.axes, len(shape))
    norm = "backward" if request.norm is None else str(request.norm)
    if request.s is None:
        return None, axes, norm
    lengths = several(integer, "the length", request.s)
    if request.axes is None:
        axes = axes_of(range(-len(lengths), 0), len(shape))
    if len(lengths) != len(axes):
        raise ValueError(
            f"there are {len(lengths)} lengths for {len(axes)} axes; give one for each"
        )
    whole = [shape[axis] if n == -1 else n for n, axis in zip(lengths, axes, strict=True)]
    return several(count, "the length", whole), axes, norm


def _bare_plan(request: Request, like: _core.Tensor, dtype: str) -> _core.FftPlan:
    """For values of `dtype`, and without callbacks."""
    function, is_complex, shape = request.function, KIND[dtype] == COMPLEX, like.shape
    if is_complex and function in _FROM_REAL:
        raise TypeError(f"the input is {dtype} but the transform is of real values; use fftn")
    if function == "filter" and not is_complex:
        function = "real_filter"
    is_double = PRECISION.get(dtype) != "float32"
    return _core.FftPlan(function, is_double, shape, like.device, resolve(request, shape))


def plan_for(call: Call, request: Request, like: _core.Tensor, *, lasts: bool) -> _core.FftPlan:
    """A plan for input such as `like`. One that `lasts` copies what its callbacks read."""
    dtype = like.dtype
    if request.load is None:
        plan = _bare_plan(request, like, dtype)
    else:
        # Only the callback's result says which plan is needed. Every device has this one.
        site = _bare_plan(request, like, "float32").site("load", dtype)
        trace = Trace(call, PRECISION.get(dtype, "float64"), lasts)
        given = trace.run(request.load, site, "load")
        loaded = unify(trace, [given])[0]
        check_precisions(dtype, loaded.dtype)
        dtype = loaded.dtype if loaded.dtype in PRECISION else trace.real
        plan = _bare_plan(request, like, dtype)
        plan = plan.with_callback(site, coerce(loaded, plan.input_dtype, "load's result"))
    real = PRECISION.get(dtype, "float64")
    if request.function == "filter":
        site, trace = plan.site("response", COMPLEX_OF[real]), Trace(call, real, lasts)
        response = request.response
        callback = response if callable(response) else lambda spectrum, _: spectrum * response
        given = trace.run(callback, site, "the response")
        plan = plan.with_callback(site, convert(trace, given, COMPLEX_OF[real], "the response"))
    if request.store is not None:
        site, trace = plan.site("store", plan.output_dtype), Trace(call, real, lasts)
        plan = plan.with_callback(site, unify(trace, [trace.run(request.store, site, "store")])[0])
    return plan


def run(call: Call, plan: _core.FftPlan, x: Value, out: AnyArray) -> AnyArray:
    if out is None:
        return call.give(plan.run(x))
    plan.run_into(x, call.destination(out, plan.output_dtype))
    return out


def transform(request: Request, x: AnyArray, out: AnyArray) -> AnyArray:
    with Call(x, out) as call:
        tensor = call.take(x)
        plan = plan_for(call, request, tensor, lasts=False)
        return run(call, plan, coerce(tensor, plan.input_dtype, "the input"), out)
