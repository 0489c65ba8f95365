"""FFTs, filters and convolutions."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from gridwave import _core
from gridwave._arguments import Axes, axes_of, integer, several
from gridwave._core import Routine
from gridwave._promotion import check_precisions
from gridwave._traced.callbacks import Replay, StandIns, callables
from gridwave._traced.framework import Array, Framework, Lengths, Spec, broadcast, is_plain
from gridwave._traced.linear import Linear, chain, resize, scale
from gridwave._traced.operation import Operation
from gridwave._transform import FROM_REAL, Planner, Request, check_real, resolve
from gridwave._types import COMPLEX, COMPLEX_OF, KIND, PRECISION, STORED, computed_in, stored_as

_TO_REAL = ("irfftn", "hfftn")
_INVERSE = {"fftn": "ifftn", "rfftn": "irfftn", "hfftn": "ihfftn"}
_INVERSE |= {"dctn": "idctn", "dstn": "idstn"}
_INVERSE |= {inverse: function for function, inverse in _INVERSE.items()}
_OTHER_NORM = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Fft(Operation):
    """An FFT, or a cosine or sine transform, with its `lengths` on negative `axes`."""

    function: str
    axes: tuple[int, ...]
    norm: str = "backward"
    #: The type of the result, if that is a half.
    stored: str | None = None

    def computed(self, dtype: str) -> str:
        """The type in which the result for an input of `dtype` is computed."""
        real = PRECISION[computed_in(dtype)]
        if "/" in self.function:
            return computed_in(dtype)
        return real if self.function in _TO_REAL else COMPLEX_OF[real]

    def result(self, *inputs: Spec) -> Spec:
        shape = list(inputs[0].shape)
        for axis, length in zip(self.axes, self.lengths, strict=True):
            shape[axis] = length
        if self.function in FROM_REAL:
            shape[self.axes[-1]] = self.lengths[-1] // 2 + 1
        return Spec(tuple(shape), self.stored or self.computed(inputs[0].dtype))

    def cores(self, *inputs: Spec) -> tuple[Sequence[int], int]:
        core = -min(self.axes, default=0)
        return [core], core

    def routine(self, dtype: str) -> Routine:
        return Routine.fft(self.function, (self.lengths, self.axes, self.norm, None), self.stored)

    def run_directly(self, library: Any, first: Array, *others: Array) -> Array | None:
        if self.stored is not None:
            return None
        options = self.lengths, self.axes, self.norm
        return _core.fft_directly(self.function, library, first, *options, keeps_halves=False)

    def adjoint(self, fw: Framework, cotangent: Array, *others: Array) -> Array:
        function, *variant = self.function.split("/")
        # The weights at the edges of a cosine transform change sides.
        variant[1:] = [str(2 - int(power)) for power in variant[1:]]
        function = "/".join([_INVERSE[function], *variant])
        inverse = self.but(function=function, norm=_OTHER_NORM[self.norm], stored=None)
        if self.function not in (*FROM_REAL, *_TO_REAL):
            return fw.bind(inverse, cotangent)
        cotangent = _widened(fw, cotangent)
        # Most bins of a half spectrum also stand for their opposites.
        length, real = self.lengths[-1], PRECISION[fw.dtype(cotangent)]
        bins = fw.along(fw.arange(length // 2 + 1, "int32"), self.axes[-1])
        shares = fw.cast((bins > 0) & (2 * bins < length), real) + 1
        if self.function in FROM_REAL:
            return fw.bind(inverse, cotangent / shares)
        return fw.bind(inverse, cotangent) * shares

    def derivative(
        self, fw: Framework, number: int, inputs: Sequence[Array], result: Array
    ) -> Linear | None:
        forward, adjoint = self.linear(fw)
        lengths = [inputs[0].shape[axis] for axis in self.axes]
        # The transform crops and pads its input by itself.
        restored = resize(fw, self.axes, lengths, lengths).adjoint
        return Linear(forward, lambda cotangent: restored(adjoint(cotangent)))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Filter(Operation):
    """The data, padded to the `lengths`, with its spectrum multiplied by the other inputs."""

    axes: tuple[int, ...]
    conjugates: bool = False

    def result(self, *inputs: Spec) -> Spec:
        def batch(shape: Lengths) -> list[int]:
            return [1 if a in self.axes else shape[a] for a in range(-len(shape), 0)]

        shape = list(broadcast(*(batch(array.shape) for array in inputs)))
        for axis in self.axes:
            shape[axis] = inputs[0].shape[axis]
        return Spec(tuple(shape), inputs[0].dtype)

    def cores(self, *inputs: Spec) -> tuple[Sequence[int], int]:
        core = -min(self.axes, default=0)
        return [core] * len(inputs), core

    def routine(self, dtype: str) -> Routine:
        return Routine.filter(self.axes, self.lengths, self.conjugates)

    def adjoint(self, fw: Framework, cotangent: Array, *others: Array) -> Array:
        return fw.bind(self.but(conjugates=not self.conjugates), cotangent, *others)

    def derivative(
        self, fw: Framework, number: int, inputs: Sequence[Array], result: Array
    ) -> Linear | None:
        if number == 0:
            return self.linear(fw, *inputs[1:])
        data, (there, back) = inputs[0], self.halves(fw.dtype(inputs[0]))
        spectrum = fw.bind(there, data)
        for other in (*inputs[1:number], *inputs[number + 1 :]):
            spectrum = spectrum * (fw.conj(other) if self.conjugates else other)
        crop = resize(fw, self.axes, self.lengths, [data.shape[axis] for axis in self.axes])
        first = [Linear(fw.conj, fw.conj)] * self.conjugates
        narrow = Linear(lambda own: fw.cast(own, fw.dtype(data)), lambda own: _widened(fw, own))
        return chain(*first, scale(fw, spectrum), back.linear(fw), crop, narrow)

    def halves(self, dtype: str, norm: str = "backward") -> tuple[Fft, Fft]:
        function = "fftn" if KIND[computed_in(dtype)] == COMPLEX else "rfftn"
        there = Fft(function=function, axes=self.axes, lengths=self.lengths, norm=norm)
        return there, there.but(function=_INVERSE[function])


def _widened(fw: Framework, array: Array) -> Array:
    return fw.cast(array, computed_in(fw.dtype(array)))


def _filtered(fw: Framework, operation: Filter, data: Array, factors: Sequence[Array]) -> Array:
    if len(factors) > 2:
        return _filtered(fw, operation, data, [factors[0] * factors[1], *factors[2:]])
    return fw.bind(operation, data, *factors)


def _described(fw: Framework, request: Request, shape: Lengths) -> tuple[Any, Lengths, str]:
    """The negative axes, their lengths and the norm."""
    lengths, axes, norm = resolve(request, shape, fw.length)
    if lengths is None:
        lengths = [shape[axis] for axis in axes]
        if request.function in _TO_REAL and axes:
            lengths[-1] = 2 * (lengths[-1] - 1)
    if norm not in _OTHER_NORM:
        raise ValueError(f"norm is {norm!r}; use one of {', '.join(_OTHER_NORM)}")
    if len(set(axes)) < len(axes) or any(length < 1 for length in lengths):
        raise ValueError(
            f"the lengths are {lengths} on axes {axes}; list each axis once, with a length from 1"
        )
    if request.function.removeprefix("i").startswith("dctn/1") and any(n < 2 for n in lengths):
        raise ValueError(f"the lengths are {lengths}; a cosine transform of type 1 needs 2")
    if not axes and request.function in (*FROM_REAL, *_TO_REAL):
        raise ValueError("a real transform has no axis to halve; give one")
    return tuple(axis - len(shape) for axis in axes), tuple(lengths), norm


def transform(
    fw: Framework, x: Any, out: Any, options: Mapping[str, Any], callbacks: Mapping[str, Any]
) -> Array:
    options = dict(options)
    due, data = options.pop("like", None), fw.take(x, STORED)
    given = fw.dtype(data)
    if due is not None:
        given, shape = due
        if computed_in(fw.dtype(data)) != (dtype := computed_in(given)):
            is_inexact = dtype in PRECISION
            data = fw.exactly(x, dtype, "the input") if is_inexact else fw.cast(data, dtype)
        if tuple(data.shape) != tuple(shape):
            raise ValueError(
                f"the input is of shape {tuple(data.shape)} but the plan needs {tuple(shape)}; "
                "change one to fit the other"
            )
    request = Request(**options, **callables(callbacks))
    axes, lengths, norm = _described(fw, request, tuple(data.shape))
    is_filter, replays = request.function == "filter", {}
    if is_filter or request.load is not None or request.store is not None:
        dtype = computed_in(fw.dtype(data))
        may_be_real = KIND[dtype] != COMPLEX or request.load is not None
        with StandIns(fw, data, axes[-1] if is_filter and axes and may_be_real else None) as call:
            planner = Planner(call, call.like(data, dtype), lasts=False)
            plan = planner.plan(request)
        replays = {stage: Replay(fw, trace, call) for stage, trace in planner.traces.items()}
        data = replays["load"](_widened(fw, data), planner.loaded) if "load" in replays else data
        if "store" in replays or computed_in(fw.dtype(data)) != planner.loaded:
            data = fw.cast(data, planner.loaded)
    elif fw.dtype(data) not in STORED:
        data = fw.inexact(data)

    def stored(dtype: str) -> str:
        return dtype if "store" in replays else stored_as(dtype, given, fw.has_complex32)

    if not is_filter:
        check_real(request.function, computed_in(fw.dtype(data)))
        operation = Fft(function=request.function, axes=axes, lengths=lengths, norm=norm)
        dtype = stored(operation.computed(fw.dtype(data)))
        data = fw.bind(operation.but(stored=dtype) if dtype in STORED else operation, data)
    elif (factors := replays["response"].factors()) is not None:
        data = _filtered(fw, Filter(axes=axes, lengths=lengths), data, factors)
    else:
        there, back = Filter(axes=axes, lengths=lengths).halves(fw.dtype(data), norm)
        spectrum = fw.bind(there, data)
        padded = fw.bind(back, replays["response"](spectrum, fw.dtype(spectrum)))
        data = resize(fw, axes, lengths, [data.shape[axis] for axis in axes]).forward(padded)
    data = fw.cast(data, stored(computed_in(fw.dtype(data))))
    if request.keep is not None:
        kept = several(fw.length, "keep", request.keep, len(axes))
        whole = [data.shape[axis] for axis in axes]
        if not all(1 <= count <= length for count, length in zip(kept, whole, strict=True)):
            raise ValueError(f"{kept} results are to be kept, of {whole}; give from 1 to all")
        data = resize(fw, axes, whole, kept).forward(data)
    return fw.write(replays["store"](data, plan.output_dtype) if "store" in replays else data, out)


def convolve(fw: Framework, a: Any, b: Any, mode: str, axes: Axes, correlates: bool) -> Array:
    typed = [fw.dtype(fw.take(given)) for given in (a, b) if not is_plain(given)]
    check_precisions(typed[0], typed[-1])
    real = next((PRECISION[name] for name in typed if name in PRECISION), fw.widest_real)
    pair = [fw.take(given) for given in (a, b)]
    is_complex = any(KIND[fw.dtype(array)] == COMPLEX for array in pair)
    rank, dtype = max(array.ndim for array in pair), COMPLEX_OF[real] if is_complex else real
    data, kernel = (fw.cast(array, dtype)[(None,) * (rank - array.ndim)] for array in pair)
    own = tuple(axis - rank for axis in axes_of(axes, rank))
    sizes = [(int(data.shape[axis]), int(kernel.shape[axis])) for axis in own]
    _check_convolution(mode, sizes)
    if correlates:
        kernel = fw.conj(fw.xp.flip(kernel, own))
    kept = [
        {
            "full": (0, n + m - 1),
            "same": ((m - 1) // 2, n),
            "valid": (min(n, m) - 1, abs(n - m) + 1),
        }[mode]
        for n, m in sizes
    ]
    # Nothing may wrap onto the entries that are kept.
    least = [
        max(n + m - 1 - start, start + count, n, m)
        for (n, m), (start, count) in zip(sizes, kept, strict=True)
    ]
    operation = Filter(
        axes=own, lengths=tuple(2 * _core.next_fast_len((n + 1) // 2) for n in least)
    )
    for axis, (start, count) in zip(own, kept, strict=True):
        data = fw.resized(data, axis, max(start + count, data.shape[axis]))
    result = fw.bind(operation, data, fw.bind(operation.halves(dtype)[0], kernel))
    for axis, (start, count) in zip(own, kept, strict=True):
        result = fw.resized(result, axis, count, start)
    types = {dtype if is_plain(given) else fw.dtype(fw.take(given, STORED)) for given in (a, b)}
    return fw.cast(result, types.pop()) if len(types) == 1 and types <= STORED.keys() else result


def _check_convolution(mode: str, sizes: Sequence[tuple[int, int]]) -> None:
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"mode is {mode!r}; use one of full, same, valid")
    if not sizes or min(map(min, sizes)) == 0:
        raise ValueError(f"the convolved axes have the lengths {sizes}; give some, and none of 0")
    larger = {n > m for n, m in sizes if n != m and min(n, m) > 1}
    if mode == "valid" and len(larger) > 1:
        raise ValueError(
            f"neither array covers the other, in the lengths {sizes}; use another mode"
        )


def roll(fw: Framework, x: Any, distances: Any, axes: Axes) -> Array:
    array = fw.take(x)
    if axes is None:
        return roll(fw, array.reshape(-1), sum(several(integer, "shift", distances)), 0).reshape(
            array.shape
        )
    own = axes_of(axes, array.ndim)
    return fw.xp.roll(array, tuple(several(integer, "shift", distances, len(own))), tuple(own))


def shift(fw: Framework, x: Any, axes: Axes, is_inverse: bool) -> Array:
    array = fw.take(x)
    own = tuple(axes_of(axes, array.ndim))
    distances = tuple(array.shape[axis] // 2 * (-1 if is_inverse else 1) for axis in own)
    return fw.xp.roll(array, distances, own) if own else array
