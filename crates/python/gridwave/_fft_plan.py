"""The FFT's plan, which `gridwave.fft` exports."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from gridwave._arguments import Axes, Shape
from gridwave._attached import Traced
from gridwave._call import Call
from gridwave._core import Tensor
from gridwave._described import Described, stored, stored_sample
from gridwave._expr import Callback, Step, replay
from gridwave._frameworks import framework_of, is_compiling, named
from gridwave._held import Kept
from gridwave._libraries import BY_TYPE, library_of
from gridwave._promotion import convert
from gridwave._transform import (
    FUNCTIONS,
    TRIGONOMETRIC,
    Norm,
    Planner,
    Request,
    resolve,
    result_type,
    run,
    take_stored,
    variant,
)
from gridwave._types import STORED, AnyArray, cast, computed_in, evaluated, name_of


def _with_array(step: Step, change: Callable[[Any], Any]) -> Step:
    return ("array", change(step[1])) if step[0] == "array" else step


class Plan(Described):
    """One transform with its callbacks, for input with the shape, type and device of `like`.

    `function` is "fftn", "ifftn", "rfftn", "irfftn", "hfftn", "ihfftn" or "filter"; or "dctn",
    "idctn", "dstn" or "idstn", which also take a `type` and `orthogonalize`. The callbacks are
    traced here, and the arrays that they read are copied. Threads may share a plan.

    >>> power = gw.fft.Plan("rfftn", np.empty(4), store=lambda value, at: abs(value) ** 2)
    >>> power.run([1, 1, 1, 1])
    array([16.,  0.,  0.])
    """

    __module__ = "gridwave.fft"
    __slots__ = (
        "_callbacks",
        "_dtype",
        "_framework",
        "_home",
        "_like",
        "_options",
        "_plan",
        "_stored",
    )

    def __init__(
        self,
        function: str,
        like: AnyArray,
        *,
        s: Sequence[int] | None = None,
        axes: Axes = None,
        norm: Norm = None,
        load: Callback | None = None,
        response: Callback | AnyArray = None,
        store: Callback | None = None,
        hermitian: bool | None = None,
        keep: Shape | None = None,
        type: int | None = None,
        orthogonalize: bool | None = None,
    ) -> None:
        if function in TRIGONOMETRIC:
            function = variant(function, 2 if type is None else type, norm, orthogonalize)
        elif function not in FUNCTIONS:
            known = ", ".join(FUNCTIONS + TRIGONOMETRIC)
            raise ValueError(f"function is {function!r}; use one of {known}")
        elif type is not None or orthogonalize is not None:
            raise ValueError("only a cosine or sine transform takes a type or orthogonalize")
        if (function == "filter") != (response is not None):
            raise ValueError("a filter needs a response, and no other function takes one")
        options = {"function": function, "s": s, "axes": axes, "norm": norm}
        self._options: dict[str, Any] = {**options, "hermitian": hermitian, "keep": keep}
        self._callbacks: dict[str, Any] = {"load": load, "response": response, "store": store}
        framework = framework_of(like)
        if (known := like if framework is None else framework.sample(like)) is not None:
            try:
                with Call(known, keeps=STORED) as call:
                    request = Request(**self._options, **self._callbacks)
                    self._prepare(call, request, take_stored(call, known))
                return
            except Traced as found:
                framework = named(found.framework)
        # Nothing can be planned yet, and each run calls the callbacks.
        self._framework: str | None = framework.NAME
        self._like = name_of(like.dtype, STORED), tuple(like.shape)

    def _prepare(self, call: Call, request: Request, like: Tensor) -> None:
        planner = Planner(call, like, lasts=True)
        self._plan = planner.plan(request)
        self._home, self._dtype = call.home, self._plan.input_dtype
        self._stored = result_type(call, request, self._plan, like.dtype)
        self._framework, self._like = None, (like.dtype, like.shape)
        self._callbacks = {
            stage: {
                "steps": [_with_array(step, lambda own: Kept(own, call)) for step in trace.steps],
                "shape": None,
            }
            for stage, trace in planner.traces.items()
        }
        axes_kept = resolve(request, like.shape)[1]
        self._options = {
            "function": request.function,
            **dict(zip(("s", "axes", "norm"), resolve(request, like.shape), strict=True)),
            "hermitian": not planner.is_complex,
            "keep": None
            if request.keep is None
            else [self._plan.output_shape[axis] for axis in axes_kept],
        }

    def _description(self) -> dict[str, Any]:
        if self._framework is not None:
            raise TypeError("a plan whose arrays are traced or learnt has no pickle; make it anew")

        def portable(step: Step) -> Step:
            return _with_array(step, lambda kept: stored(self._home, kept.tensor))

        return {
            "sample": stored_sample(self._home, computed_in(self._like[0])),
            "half": self._like[0] if self._like[0] in STORED else None,
            "shape": self._like[1],
            "callbacks": {
                stage: [*map(portable, own["steps"])] for stage, own in self._callbacks.items()
            },
            **self._options,
        }

    def _restore(
        self,
        sample: AnyArray,
        shape: Sequence[int],
        callbacks: dict[str, Any],
        half: str | None = None,
        **options: Any,
    ) -> None:
        options.update({stage: functools.partial(replay, at) for stage, at in callbacks.items()})
        with Call(sample) as call:
            like = call.take(sample)
            like = evaluated(cast(like, half) if half else like).broadcast_to(shape)
            self._prepare(call, Request(**options), like)

    def run(self, x: AnyArray, *, out: AnyArray = None) -> AnyArray:
        """The transform of `x`."""
        if out is None and self._framework is None and not is_compiling():
            result = self._plan.run_directly(BY_TYPE.get(type(x)), x, self._stored)
            if result is not None:
                return result
        if framework := named(self._framework) if self._framework else framework_of(x, out):
            return framework.call(
                "fft", x, out, {**self._options, "like": self._like}, self._callbacks
            )
        with Call(x, out, home=self._home, keeps=STORED) as call:
            is_array = library_of(x) is not None
            given = call.take(x) if is_array else convert(call, x, self._dtype, "the input")
            return run(call, self._plan, given, self._stored, out)
