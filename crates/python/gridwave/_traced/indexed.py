"""Scatters and gathers by an index."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from gridwave._arguments import axis_of, integer
from gridwave._core import Routine, scatter_directly
from gridwave._held import Learnt
from gridwave._traced.framework import Array, Framework, Lengths, Spec, broadcast, is_plain
from gridwave._traced.linear import Linear, chain, scale
from gridwave._traced.operation import Operation
from gridwave._traced.sides import Sides, of_plan
from gridwave._types import HALVES, INTEGER, KIND, NARROW, PRECISION, computed_in


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scatter(Operation):
    """The inputs are the values and the index. With no way to `combine`, it is a gather.

    Its length is the number of bins, and its `axis` is negative. A softmax counts as a way.
    """

    combine: str | None
    axis: int
    out_of_range: str
    deterministic: bool

    _SIDES = 1

    @property
    def is_linear(self) -> bool:
        return self.combine not in ("min", "max", "softmax", "logsumexp")

    def result(self, *inputs: Spec) -> Spec:
        index, (shape, dtype) = self._index_shape(inputs[1:]), inputs[0]
        own = list(broadcast(shape, [1] * -self.axis))
        if self.combine is None:
            own[self.axis] = 1
        result = list(broadcast(index, own))
        if self.combine not in (None, "softmax"):
            result[self.axis] = self.lengths[0]
        return Spec(tuple(result), dtype)

    def cores(self, *inputs: Spec) -> tuple[Sequence[int], int]:
        return [-self.axis] * 2, -self.axis

    def routine(self, dtype: str) -> Routine:
        options = self.axis, self.out_of_range, self.deterministic
        held = (self.held.plan(), self.held.tensors) if self.held else None
        return Routine.indexed(self.combine or "gather", self.lengths[0], options, held)

    def run_directly(self, library: Any, first: Array, *others: Array) -> Array | None:
        if self.held is None or self.held.plan().axis(first.ndim) != first.ndim + self.axis:
            return None
        name, options = self.combine or "gather", (self.axis, self.out_of_range, self.deterministic)
        return scatter_directly(name, library, self.held.plan(), first, self.lengths[0], options)

    def adjoint(self, fw: Framework, cotangent: Array, *others: Array) -> Array:
        return fw.bind(self.but(combine=None if self.combine else "add"), cotangent, *others)

    def derivative(
        self, fw: Framework, number: int, inputs: Sequence[Array], result: Array
    ) -> Linear | None:
        values, *index = inputs
        if self.combine in (None, "add"):
            return self.linear(fw, *index)
        add = self.but(combine="add").linear(fw, *index)
        if self.combine == "logsumexp":
            return chain(scale(fw, fw.bind(self.but(combine="softmax"), values, *index)), add)
        if self.combine == "softmax":

            def either_way(change: Array) -> Array:
                return result * (change - add.adjoint(add.forward(result * change)))

            return Linear(either_way, either_way)
        real = PRECISION[
            computed_in(values.dtype if isinstance(values, Spec) else fw.dtype(values))
        ]
        if self.combine == "mean":
            counts = add.forward(fw.scalar(1, real)[(None,) * -self.axis])
            return chain(add, scale(fw, 1 / counts.clip(1)))
        if self.combine == "assign":
            length = self._index_shape([fw.spec(array) for array in index])[self.axis]
            order = fw.along(fw.arange(length, "int32"), self.axis)
            is_last = add.adjoint(fw.bind(self, order, *index)) == order
            return chain(scale(fw, fw.cast(is_last, real)), add)
        # Equal extremes share the derivative, as in both frameworks.
        wins = fw.cast((add.adjoint(result) == values) | fw.xp.isnan(values), real)
        return chain(scale(fw, wins), add, scale(fw, 1 / add.forward(wins).clip(1)))

    def _index_shape(self, index: Sequence[Spec]) -> Lengths:
        (shape,) = self.side_shapes(index)
        own = (*shape, *[1] * (-1 - self.axis)) if len(shape) == 1 else shape
        return broadcast(own, [1] * -self.axis)


def index_array(fw: Framework, given: Any) -> Array:
    array = fw.take(given)
    if KIND[name := fw.dtype(array)] != INTEGER:
        raise TypeError(f"the index is {name}; use integers")
    return fw.cast(array, "int32") if name in NARROW else array


def _operation(
    fw: Framework, index: Any, rank: int, combine: str | None, options: Sequence[Any]
) -> tuple[Scatter, Sequence[Array], Lengths]:
    """The operation without its length, its other inputs, and the shape of the index."""
    given = index.given if isinstance(index, Learnt) else index
    sides = of_plan(fw, index) or Sides([index_array(fw, given)])
    (shape,) = sides.shapes
    if not shape:
        raise ValueError("the index has no axes; insert one to scatter along")
    rank = max(rank, len(shape))
    axis = axis_of(integer("axis", options[0]), rank) - rank
    operation = Scatter(
        combine=combine,
        axis=axis,
        out_of_range=str(options[1]),
        deterministic=bool(options[2]),
        **sides.fields,
    )
    return operation, [fw.along(x, axis) if x.ndim == 1 else x for x in sides.inputs], shape


def scatter(
    fw: Framework, name: str, index: Any, values: Any, size: Any, into: Any, options: Sequence[Any]
) -> Array:
    data, bins = fw.take(values, HALVES), None if into is None else fw.take(into)
    operation, others, shape = _operation(fw, index, data.ndim, name, options)
    data, dtype = data if data.ndim else fw.xp.broadcast_to(data, shape), fw.dtype(data)
    if bins is not None:
        dtype, size = fw.dtype(bins), bins.shape[operation.axis] if size is None else size
        if dtype not in PRECISION:
            raise TypeError("a traced scatter combines only into real or complex bins; give a size")
        data = fw.cast(data, dtype) if is_plain(values) else fw.exactly(data, dtype, "values")
    elif KIND[computed_in(dtype)] <= INTEGER and name in ("add", "mean", "softmax", "logsumexp"):
        dtype = fw.widest_integer if name == "add" else fw.widest_real
    operation = operation.but(lengths=(fw.length("size", size),))
    data = fw.cast(data, "int32" if dtype in NARROW else dtype)
    if name in ("argmin", "argmax"):
        return _find(fw, operation.but(combine=name.removeprefix("arg")), data, others)
    result = fw.cast(fw.bind(operation, data, *others), dtype)
    if bins is None:
        return result
    # The bins were widened if they are halves.
    own = fw.dtype(into) if fw.is_array(into) else dtype
    if name == "add":
        return fw.write(fw.cast(bins + result, own), into)
    one = fw.scalar(1, "int32")[(None,) * -operation.axis]
    is_touched = fw.bind(operation.but(combine="max"), one, *others) > 0
    # The derivative reads the old values after the write.
    old = bins + 0
    if name in ("min", "max"):
        result = fw.function(f"{name}imum")(old, result)
    return fw.write(fw.cast(fw.xp.where(is_touched, result, old), own), into)


def _find(fw: Framework, extreme: Scatter, data: Array, others: Sequence[Array]) -> Array:
    """Where each bin has its extreme. The positions count down to 1, so an empty bin has 0."""
    own = fw.bind(extreme.but(combine=None), fw.bind(extreme, data, *others), *others)
    length = own.shape[extreme.axis]
    countdown = length - fw.along(fw.arange(length, "int32"), extreme.axis)
    found = countdown * fw.cast((own == data) | fw.xp.isnan(data), "int32")
    first = fw.bind(extreme.but(combine="max"), found, *others)
    return length - fw.cast(first, fw.widest_integer)


def bincount(fw: Framework, index: Any, size: Any, options: Sequence[Any]) -> Array:
    return scatter(fw, "add", index, fw.scalar(1, "int32"), size, None, options)


def gather(fw: Framework, index: Any, source: Any, size: Any, options: Sequence[Any]) -> Array:
    data = fw.take(source, HALVES)
    if not data.ndim:
        raise ValueError("the source has no axes; insert one to gather along")
    operation, others, _ = _operation(fw, index, data.ndim, None, options)
    length = data.shape[operation.axis] if data.ndim >= -operation.axis else 1
    if size is not None and size != length:
        raise ValueError(
            f"the source has {length} entries but the plan has {size} bins; make them agree"
        )
    return fw.bind(operation.but(lengths=(length,)), data, *others)
