"""Callbacks in a framework's own operations, which it can differentiate and fuse.

A callback is first traced as in a plain call, which checks it and gives each step its type. The
steps are then taken again on arrays.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from gridwave import _core
from gridwave._call import Call
from gridwave._core import Tensor
from gridwave._elementwise import FUNCTIONS
from gridwave._expr import Expr, Position, Trace, replay
from gridwave._frameworks import framework_of
from gridwave._held import Kept
from gridwave._libraries import PLAIN
from gridwave._traced.framework import Array, Framework
from gridwave._types import BOOL, COMPLEX, COMPLEX_OF, INTEGER, KIND, PRECISION


def callables(callbacks: Mapping[str, Any]) -> dict[str, Any]:
    """The callbacks, of which some may have come as their steps, with the shape that they saw."""

    def recorded(value: Expr, at: Position, steps: Any, shape: Any) -> Any:
        if shape is not None and tuple(shape) != at.shape:
            raise TypeError(
                "the response reads at.shape and gives a complex result; under torch.compile, "
                "say so with hermitian=False"
            )
        return replay(steps, value, at)

    return {
        stage: functools.partial(recorded, **given) if isinstance(given, dict) else given
        for stage, given in callbacks.items()
    }


class StandIns(Call):
    """A call in which an array of the right shape and type stands for each that cannot be read."""

    def __init__(self, fw: Framework, data: Array, halved: int | None = None) -> None:
        """A filter of real data has a `halved` axis."""
        known = fw.sample(data)
        super().__init__(known)
        self._fw, self._halved, self._is_blind = fw, halved, known is None
        #: What the callbacks have read.
        self.originals: dict[Tensor, Any] = {}

    def like(self, array: Array, dtype: str | None = None) -> Tensor:
        one = _core.scalar(1, dtype or self._fw.dtype(array))
        return _core.full([], one, self.device).broadcast_to([int(n) for n in array.shape])

    def take(self, array: Any) -> Tensor:
        if type(array) is Tensor:
            return array
        known = array if framework_of(array) is None else self._fw.sample(array)
        if known is None:
            tensor = self._stand_in(self._fw.take(array))
        else:
            tensor = known.tensor if isinstance(known, Kept) else super().take(known)
            if self._is_blind and tensor.device != self.device:
                tensor = tensor.copy(self.device)
        self.originals[tensor] = array
        return tensor

    def _stand_in(self, array: Array) -> Tensor:
        """An array for the half spectrum is taken to be Hermitian, and any other not to be."""
        shape, dtype, axis = [int(n) for n in array.shape], self._fw.dtype(array), self._halved
        if axis is None or (len(shape) >= -axis and shape[axis] > 1):
            return self.like(array)
        parts = np.random.default_rng(0).uniform(0, 3, (2, *shape))
        values = parts[0] + 1j * parts[1] if KIND[dtype] == COMPLEX else np.floor(parts[0] * 9) % 7
        return self.upload(np.asarray(values).astype(dtype))


class Replay:
    """A traced callback, on arrays."""

    def __init__(self, fw: Framework, trace: Trace, call: StandIns) -> None:
        self._fw, self._trace, self._originals = fw, trace, call.originals
        self._done: dict[int, Any] = {}

    def __call__(self, value: Array, dtype: str) -> Array:
        """The callback's result, in the shape of its site."""
        self._done[0] = value
        result = self._typed(self._result(len(self._trace.steps) - 1), dtype)
        return self._fw.xp.broadcast_to(self._array(result), self._trace.site.shape)

    def factors(self) -> list[Array] | None:
        """What the value is multiplied by, if the callback does nothing else."""
        steps, reads = self._trace.steps, [True]
        for name, *arguments in steps[1:]:
            reads.append(name in FUNCTIONS and any(reads[step] for step in arguments))
        found, step = [], len(steps) - 1
        while step:
            name, *arguments = steps[step]
            readers = [own for own in arguments if reads[own]] if reads[step] else []
            is_factor = name in ("multiply", "positive") or (name, readers) == (
                "divide",
                arguments[:1],
            )
            if len(readers) != 1 or not is_factor:
                return None
            for other in set(arguments) - set(readers):
                factor = self._array(self._inexact(self._result(other), self._trace.real))
                found.append(1 / factor if name == "divide" else factor)
            step = readers[0]
        return found

    def _result(self, last: int) -> Any:
        steps, needed = self._trace.steps, {last}
        for number in range(last, -1, -1):
            if number in needed and steps[number][0] in FUNCTIONS:
                needed.update(steps[number][1:])
        for number in sorted(needed - self._done.keys()):
            self._done[number] = self._step(number)
        return self._done[last]

    def _step(self, number: int) -> Any:
        fw, (name, *arguments) = self._fw, self._trace.steps[number]
        if name == "plain":
            return np.asarray(arguments[0]) if isinstance(arguments[0], list) else arguments[0]
        if name == "array":
            return fw.take(self._originals[arguments[0]])
        if name == "positive":
            return self._done[arguments[0]]
        dtype = self._trace.dtypes[number]
        if name not in ("index", "frequency"):
            operands = [self._done[step] for step in arguments]
            return self._typed(self._apply(name, operands, dtype), dtype)
        site, axis = self._trace.site, arguments[0]
        index = fw.along(fw.constant(site.shape[axis]), axis - len(site.shape))
        if name == "index":
            return index
        origin, turn, period = site.numbering[axis]
        cycles = index - origin if turn is None else index - (index >= turn) * period
        frequency = self._typed(cycles, dtype) / period
        return frequency if dtype == "float64" else self._array(frequency)

    def _apply(self, name: str, operands: list[Any], dtype: str) -> Any:
        fw = self._fw
        if name == "astype":
            return self._converted(operands[0], dtype)
        if name == "take":
            return self._entries(*operands)
        kinds = [self._dtype(operand) for operand in operands if operand is not None]
        typed = [PRECISION[kind] for kind in kinds if kind in PRECISION]
        real = PRECISION.get(dtype) or (min(typed) if typed else None)

        def common(place: int, operand: Any) -> Any:
            if operand is None or (name, place, type(operand)) == ("power", 1, int):
                return operand
            if (name, place) == ("where", 0):
                return self._converted(operand, "bool")
            if real is not None:
                return self._inexact(operand, real)
            are_bools = all(kind == "bool" for kind in kinds)
            return self._typed(operand, dtype if dtype != "bool" or are_bools else "int64")

        operands = [common(place, operand) for place, operand in enumerate(operands)]
        if not any(map(fw.is_array, operands)):
            with np.errstate(all="ignore"):
                return np.asarray(getattr(np, name)(*operands))
        return fw.function(name)(*(self._array(operand) for operand in operands))

    def _entries(self, table: Any, index: Any, mode: str) -> Array:
        fw = self._fw
        table, index = (
            self._array(np.asarray(table) if isinstance(table, PLAIN) else table),
            self._array(index),
        )
        index, length = fw.cast(index, fw.widest_integer), table.shape[0]
        entries = table[index.clip(0, length - 1) if mode == "clip" else index % length]
        if mode != "raise" or fw.dtype(table) not in PRECISION:
            return entries
        return fw.xp.where((index < -length) | (index >= length), np.nan, entries)

    def _converted(self, operand: Any, dtype: str) -> Any:
        if KIND[dtype] == BOOL:
            return self._typed(operand != 0, dtype)
        if KIND[dtype] == INTEGER and self._dtype(operand) in PRECISION:
            # Reals saturate. The greatest integer may round up, so it is put in apart.
            fw, limits, operand = self._fw, np.iinfo(dtype), self._array(operand)
            whole = fw.cast(fw.xp.nan_to_num(operand).clip(limits.min, float(limits.max)), dtype)
            most = fw.scalar(np.iinfo(fw.dtype(whole)).max, dtype)
            return fw.xp.where(operand >= float(limits.max), most, whole)
        return self._typed(operand, dtype)

    def _dtype(self, operand: Any) -> str:
        return (
            self._fw.dtype(operand)
            if self._fw.is_array(operand)
            else np.asarray(operand).dtype.name
        )

    def _inexact(self, operand: Any, real: str) -> Any:
        return self._typed(operand, COMPLEX_OF[real] if "complex" in self._dtype(operand) else real)

    def _typed(self, operand: Any, dtype: str) -> Any:
        """What is computed from constants alone stays in NumPy."""
        if self._fw.is_array(operand):
            return self._fw.cast(operand, dtype)
        with np.errstate(all="ignore"):
            return np.asarray(operand).astype(dtype)

    def _array(self, operand: Any) -> Any:
        if not isinstance(operand, np.ndarray):
            return operand
        if operand.ndim:
            return self._fw.from_host(operand, True)
        return self._fw.scalar(operand.item(), operand.dtype.name)
