"""From the arguments of an FFT to a compiled plan with its callbacks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from gridwave._arguments import Axes, Shape, axes_of, count, integer, several
from gridwave._call import Call
from gridwave._core import FftPlan, Tensor, fft_directly
from gridwave._expr import Callback, Trace, watching
from gridwave._frameworks import dispatch, is_compiling
from gridwave._libraries import BY_TYPE
from gridwave._promotion import check_precisions, coerce, convert, unify
from gridwave._types import (
    COMPLEX,
    COMPLEX_OF,
    KIND,
    PRECISION,
    STORED,
    AnyArray,
    Value,
    cast,
    computed_in,
)

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
FUNCTIONS = ("fftn", "ifftn", "rfftn", "irfftn", "hfftn", "ihfftn", "filter")
FROM_REAL = ("rfftn", "ihfftn")
TRIGONOMETRIC = ("dctn", "idctn", "dstn", "idstn")


class Request(NamedTuple):
    #: One of the `FUNCTIONS`, or a `variant`.
    function: str
    s: Sequence[int] | None = None
    axes: Axes = None
    norm: str | None = None
    load: Callback | None = None
    store: Callback | None = None
    response: Any = None
    #: Whether a filter of real data has a real result. With None its response decides.
    hermitian: bool | None = None
    #: How many results to keep on each of the axes.
    keep: Shape | None = None


def variant(function: str, kind: int, norm: str | None, orthogonalize: bool | None) -> str:
    """The full name of a cosine or sine transform of this type.

    It ends in the power of the root of 2 that weighs the entries at its edges.
    """
    if (number := integer("type", kind)) not in (1, 2, 3, 4):
        raise ValueError(f"type is {kind}; use 1, 2, 3 or 4")
    is_orthogonal = norm == "ortho" if orthogonalize is None else orthogonalize
    return f"{function}/{number}/{1 if is_orthogonal else 0}"


def resolve(
    request: Request, shape: tuple[int, ...], length: Callable[[str, Any], int] = count
) -> tuple[list[int] | None, list[int], str]:
    """The lengths if they are given, the axes and the norm."""
    axes = axes_of(request.axes, len(shape))
    norm = "backward" if request.norm is None else str(request.norm)
    if request.s is None:
        return None, axes, norm
    lengths = several(
        lambda name, n: -1 if isinstance(n, Integral) and n == -1 else length(name, n),
        "the length",
        request.s,
    )
    if request.axes is None:
        axes = axes_of(range(-len(lengths), 0), len(shape))
    if len(lengths) != len(axes):
        raise ValueError(
            f"there are {len(lengths)} lengths for {len(axes)} axes; give one for each"
        )
    whole = [shape[axis] if n == -1 else n for n, axis in zip(lengths, axes, strict=True)]
    return whole, axes, norm


def check_real(function: str, dtype: str) -> None:
    if KIND[dtype] == COMPLEX and function in FROM_REAL:
        raise TypeError(f"the input is {dtype} but the transform is of real values; use fftn")


def _bare_plan(request: Request, like: Tensor, dtype: str, lasts: bool) -> FftPlan:
    """For values of `dtype`, and without callbacks."""
    function, is_complex, shape = request.function, KIND[dtype] == COMPLEX, like.shape
    check_real(function, dtype)
    if function == "filter" and not is_complex and request.hermitian in (None, True):
        function = "real_filter"
    lengths, axes, norm = resolve(request, shape)
    kept = None if request.keep is None else several(count, "keep", request.keep, len(axes))
    return FftPlan(function, dtype, shape, like.device, (lengths, axes, norm, kept), lasts)


def _reads_whole_spectrum(trace: Trace, request: Request, shape: tuple[int, ...]) -> bool:
    """Whether a real filter's response reads an array with a bin for every frequency."""
    lengths, axes, _ = resolve(request, shape)
    length, from_end = lengths[-1] if lengths else shape[axes[-1]], axes[-1] - len(shape)
    shapes = (
        step[1].shape if step[0] == "array" else np.shape(step[1])
        for step in trace.steps
        if step[0] in ("array", "plain")
    )
    return length > 2 and any(len(own) >= -from_end and own[from_end] == length for own in shapes)


class Planner:
    """Traces a request's callbacks. If its plan `lasts`, it copies the arrays that they read."""

    def __init__(self, call: Call, like: Tensor, *, lasts: bool) -> None:
        self._call, self._like, self._lasts = call, like, lasts
        #: The latest trace of each callback.
        self.traces: dict[str, Trace] = {}
        #: Whether it is a filter with a complex result, whatever its input.
        self.is_complex = False
        #: The type of the values that are transformed.
        self.loaded = ""

    def plan(self, request: Request) -> FftPlan:
        with watching(self.traces):
            plan = self._traced(request)
        if any(trace.is_stale for trace in self.traces.values()):
            return self.plan(self._recorded(request))
        return plan

    def _recorded(self, request: Request) -> Request:
        """The request with replays in place of the callbacks that have run."""
        replays: dict[str, Any] = {stage: trace.recording for stage, trace in self.traces.items()}
        return request._replace(**replays)

    def _trace(self, plan: FftPlan, stage: str, dtype: str, real: str) -> Trace:
        self.traces[stage] = Trace(self._call, plan.site(stage, dtype), real, self._lasts)
        return self.traces[stage]

    def _traced(self, request: Request) -> FftPlan:
        like, dtype = self._like, computed_in(self._like.dtype)
        if request.load is None:
            plan = _bare_plan(request, like, dtype, self._lasts)
            self.loaded = plan.input_dtype
        else:
            # Only the callback's result says which plan is needed. Every device has this one.
            any_plan = _bare_plan(request, like, "float32", False)
            trace = self._trace(any_plan, "load", dtype, PRECISION.get(dtype, "float64"))
            (loaded,) = unify(trace.scope, [trace.run(request.load, "load")])
            check_precisions(dtype, loaded.dtype)
            dtype = loaded.dtype if loaded.dtype in PRECISION else trace.real
            plan = _bare_plan(request, like, dtype, self._lasts)
            self.loaded = plan.input_dtype
            plan = plan.with_callback(trace.site, coerce(loaded, self.loaded, "load's result"))
        real = PRECISION.get(dtype, "float64")
        if request.function == "filter":
            response = request.response
            callback = response if callable(response) else lambda spectrum, _: spectrum * response
            trace = self._trace(plan, "response", COMPLEX_OF[real], real)
            given = trace.run(callback, "the response")
            result = convert(trace.scope, given, COMPLEX_OF[real], "the response")
            self.is_complex = plan.output_dtype != real
            if not self.is_complex and not self._stays_real(request, plan, trace, result):
                if trace.has_seen_shape:
                    # What it made of the half spectrum's shape may not hold for the whole.
                    del self.traces["response"]
                return self._traced(self._recorded(request)._replace(hermitian=False))
            plan = plan.with_callback(trace.site, result)
        if request.store is not None:
            trace = self._trace(plan, "store", plan.output_dtype, real)
            (result,) = unify(trace.scope, [trace.run(request.store, "store")])
            plan = plan.with_callback(trace.site, result)
        return plan

    def _stays_real(self, request: Request, plan: FftPlan, trace: Trace, result: Value) -> bool:
        if request.hermitian:
            return True
        if _reads_whole_spectrum(trace, request, self._like.shape):
            return False
        # A stale trace is judged when it is replayed.
        return trace.is_stale or plan.has_real_result(trace.site, result)


def take_stored(call: Call, x: AnyArray) -> Tensor:
    """The input of a `call` that keeps halves. Those that its callbacks read are widened."""
    tensor, call.keeps = call.take(x), ()
    return tensor


def result_type(call: Call, request: Request, plan: FftPlan, given: str) -> str:
    """That of a new result, for an input of the type `given`."""
    if request.store is not None:
        return plan.output_dtype
    return call.library.stored_as(plan.output_dtype, given)


def run(call: Call, plan: FftPlan, x: Value, stored: str, out: AnyArray) -> AnyArray:
    """The result is `stored` in that type, unless `out` has the plan's own."""
    x = coerce(cast(x, computed_in(x.dtype)), plan.input_dtype, "the input")
    if out is None:
        return call.give((plan.storing(stored) if stored in STORED else plan).run(x))
    call.keeps = (stored,)
    target = call.destination(out)
    if target.dtype not in (stored, plan.output_dtype):
        raise TypeError(f"the destination is {target.dtype} but the result is {stored}")
    (plan.storing(stored) if target.dtype in STORED else plan).run_into(x, target)
    return out


def transform(
    x: AnyArray, out: AnyArray, options: Mapping[str, Any], callbacks: Mapping[str, Any]
) -> AnyArray:
    request = Request(**options, **callbacks)
    with Call(x, out, keeps=STORED) as call:
        tensor = take_stored(call, x)
        if request.load is None and request.store is None and request.function != "filter":
            plan = _bare_plan(request, tensor, computed_in(tensor.dtype), False)
        else:
            plan = Planner(call, tensor, lasts=False).plan(request)
        return run(call, plan, tensor, result_type(call, request, plan, tensor.dtype), out)


def apply(
    function: str,
    x: AnyArray,
    s: Sequence[int] | None,
    axes: Axes,
    norm: str | None,
    out: AnyArray = None,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """One of NumPy's functions."""
    if out is None and load is None and store is None and keep is None and not is_compiling():
        result = fft_directly(function, BY_TYPE.get(type(x)), x, s, axes, norm, True)
        if result is not None:
            return result
    options = {"function": function, "s": s, "axes": axes, "norm": norm, "keep": keep}
    return dispatch(transform, "fft", x, out, options, {"load": load, "store": store})
