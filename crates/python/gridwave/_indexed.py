"""Scatters and gathers by an index, which `gridwave.scatter` exports."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from gridwave import _core
from gridwave._arguments import count, integer
from gridwave._call import Call
from gridwave._core import Tensor
from gridwave._libraries import PLAIN
from gridwave._operators import converted
from gridwave._promotion import array_as, coerce
from gridwave._types import INTEGER, KIND, NARROW, AnyArray, Value, cast, evaluated

OutOfRange: TypeAlias = Literal["error", "drop", "wrap"]


def _index(call: Call, index: AnyArray) -> Value:
    is_empty_list = isinstance(index, PLAIN) and np.size(index) == 0
    tensor = call.upload(np.asarray(index, np.int32)) if is_empty_list else call.take(index)
    if KIND[tensor.dtype] != INTEGER:
        raise TypeError(f"the index is {tensor.dtype}; use integers")
    return cast(tensor, "int32") if tensor.dtype in NARROW else tensor


def _options(axis: int, out_of_range: OutOfRange, deterministic: bool) -> tuple[int, str, bool]:
    return integer("axis", axis), str(out_of_range), bool(deterministic)


def _combine(
    call: Call,
    name: str,
    values: AnyArray,
    index_shape: tuple[int, ...],
    into: AnyArray,
    scatter: Callable[[Value, Tensor | None], Tensor],
) -> AnyArray:
    """Gives `scatter` the values in the type of the bins, and the bins if there are any."""
    bins = None if into is None else call.destination(into)
    tensor = call.take(values) if bins is None else array_as(call, values, bins.dtype, "values")
    value: Value = tensor if tensor.shape else tensor.broadcast_to(index_shape)
    if bins is not None:
        scatter(coerce(value, bins.dtype, "values"), bins)
        return into
    if name == "mean" and KIND[value.dtype] <= INTEGER:
        return call.give(scatter(cast(value, "float64"), None))
    if value.dtype not in NARROW:
        return call.give(scatter(value, None))
    if name == "add":
        return call.give(scatter(cast(value, "int64"), None))
    return call.give(evaluated(converted(scatter(cast(value, "int32"), None), value.dtype)))


def _scatter(
    name: str,
    index: AnyArray,
    values: AnyArray,
    size: int | None,
    into: AnyArray,
    options: tuple[int, str, bool],
) -> AnyArray:
    if (size is None) == (into is None):
        raise TypeError("give either the size of a new array, or an array to combine `into`")
    with Call(values, index, into) as call:
        where = _index(call, index)

        def scatter(value: Value, bins: Tensor | None) -> Tensor:
            return _core.scatter(name, where, value, bins or count("size", size), options)

        return _combine(call, name, values, where.shape, into, scatter)


def add(
    index: AnyArray,
    values: AnyArray,
    size: int | None = None,
    *,
    axis: int = -1,
    out_of_range: OutOfRange = "error",
    deterministic: bool = False,
    into: AnyArray = None,
) -> AnyArray:
    """The sum of each bin's values. That of booleans and of 8- or 16-bit integers is int64.

    >>> gw.scatter.add([0, 2, 0], [1.0, 2.0, 3.0], 3)
    array([4., 0., 2.])
    """
    return _scatter("add", index, values, size, into, _options(axis, out_of_range, deterministic))


def min(
    index: AnyArray,
    values: AnyArray,
    size: int | None = None,
    *,
    axis: int = -1,
    out_of_range: OutOfRange = "error",
    deterministic: bool = False,
    into: AnyArray = None,
) -> AnyArray:
    """The least of each bin's values, and of its own in `into`.

    >>> gw.scatter.min([0, 2, 0], [1.0, 2.0, 3.0], 3)
    array([1., 0., 2.])
    """
    return _scatter("min", index, values, size, into, _options(axis, out_of_range, deterministic))


def max(
    index: AnyArray,
    values: AnyArray,
    size: int | None = None,
    *,
    axis: int = -1,
    out_of_range: OutOfRange = "error",
    deterministic: bool = False,
    into: AnyArray = None,
) -> AnyArray:
    """The greatest of each bin's values, and of its own in `into`.

    >>> gw.scatter.max([0, 0], [-2.0, -3.0], 2)
    array([-2.,  0.])
    """
    return _scatter("max", index, values, size, into, _options(axis, out_of_range, deterministic))


def mean(
    index: AnyArray,
    values: AnyArray,
    size: int | None = None,
    *,
    axis: int = -1,
    out_of_range: OutOfRange = "error",
    deterministic: bool = False,
    into: AnyArray = None,
) -> AnyArray:
    """The mean of each bin's values. That of integers is float64, or rounded down `into` integers.

    >>> gw.scatter.mean([0, 2, 0], [1, 2, 4], 3)
    array([2.5, 0. , 2. ])
    """
    return _scatter("mean", index, values, size, into, _options(axis, out_of_range, deterministic))


def assign(
    index: AnyArray,
    values: AnyArray,
    size: int | None = None,
    *,
    axis: int = -1,
    out_of_range: OutOfRange = "error",
    deterministic: bool = False,
    into: AnyArray = None,
) -> AnyArray:
    """The last of each bin's values.

    >>> gw.scatter.assign([1, 1], [5.0, 6.0], into=np.ones(3))
    array([1., 6., 1.])
    """
    return _scatter(
        "assign", index, values, size, into, _options(axis, out_of_range, deterministic)
    )


def _wide(counts: Tensor) -> Tensor:
    return evaluated(cast(counts, "int64")) if counts.device.supports_int64 else counts


def bincount(
    index: AnyArray, size: int, *, axis: int = -1, out_of_range: OutOfRange = "error"
) -> AnyArray:
    """How often the index names each bin, as int64 where the device computes in that.

    >>> gw.scatter.bincount([0, 2, 0], 4)
    array([2, 0, 1, 0])
    """
    with Call(index) as call:
        options = _options(axis, out_of_range, False)
        return call.give(_wide(_core.bincount(_index(call, index), count("size", size), options)))


def gather(
    index: AnyArray, source: AnyArray, *, axis: int = -1, out_of_range: OutOfRange = "error"
) -> AnyArray:
    """The entries of `source` that the index picks: the transpose of `add`.

    >>> gw.scatter.gather([2, 9], [5.0, 6.0, 7.0], out_of_range="drop")
    array([7., 0.])
    """
    with Call(source, index) as call:
        options = _options(axis, out_of_range, False)
        return call.give(_core.gather(_index(call, index), call.take(source), options))


class Plan:
    """An index that is checked once and kept in 32 bits. Its calls never wait for the device.

    Its methods are the functions of the same names.

    >>> groups, values = gw.scatter.Plan([0, 1, 0], 2), [1.0, 5.0, 3.0]
    >>> groups.gather(groups.mean(values))
    array([2., 5., 2.])
    >>> groups.add(values), groups.bincount()
    (array([4., 5.]), array([2, 1]))
    >>> groups.min(values), groups.max(values), groups.assign(values)
    (array([1., 5.]), array([3., 5.]), array([3., 5.]))
    """

    __module__ = "gridwave.scatter"

    def __init__(
        self,
        index: AnyArray,
        size: int,
        *,
        axis: int = -1,
        out_of_range: OutOfRange = "error",
        deterministic: bool = False,
    ) -> None:
        with Call(index) as call:
            where, options = _index(call, index), _options(axis, out_of_range, deterministic)
            self._plan = _core.ScatterPlan(where, count("size", size), options)
            self._home, self._shape = call.home, where.shape

    def _scatter(self, name: str, values: AnyArray, into: AnyArray) -> AnyArray:
        with Call(values, into, home=self._home) as call:
            scatter = functools.partial(self._plan.scatter, name)
            return _combine(call, name, values, self._shape, into, scatter)

    def add(self, values: AnyArray, *, into: AnyArray = None) -> AnyArray:
        """The sum of each bin's values."""
        return self._scatter("add", values, into)

    def min(self, values: AnyArray, *, into: AnyArray = None) -> AnyArray:
        """The least of each bin's values."""
        return self._scatter("min", values, into)

    def max(self, values: AnyArray, *, into: AnyArray = None) -> AnyArray:
        """The greatest of each bin's values."""
        return self._scatter("max", values, into)

    def mean(self, values: AnyArray, *, into: AnyArray = None) -> AnyArray:
        """The mean of each bin's values."""
        return self._scatter("mean", values, into)

    def assign(self, values: AnyArray, *, into: AnyArray = None) -> AnyArray:
        """The last of each bin's values."""
        return self._scatter("assign", values, into)

    def bincount(self) -> AnyArray:
        """How often the index names each bin."""
        with Call(home=self._home) as call:
            return call.give(_wide(self._plan.bincount()))

    def gather(self, source: AnyArray) -> AnyArray:
        """The entries of `source` that the index picks."""
        with Call(source, home=self._home) as call:
            return call.give(self._plan.gather(call.take(source)))
