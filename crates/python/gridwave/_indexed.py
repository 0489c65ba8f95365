"""Scatters and gathers by an index, which `gridwave.scatter` exports."""

from __future__ import annotations

from gridwave import _core
from gridwave._arguments import axis_of, count
from gridwave._attached import mask_of, zero_filled
from gridwave._call import Call
from gridwave._core import Tensor
from gridwave._frameworks import dispatch
from gridwave._scatter_call import (
    Options,
    OutOfRange,
    combine,
    directly,
    index_of,
    options_of,
    wide,
)
from gridwave._scatter_plan import Plan, unmasked
from gridwave._types import HALVES, AnyArray, Value


def _scatter(
    name: str,
    index: AnyArray,
    values: AnyArray,
    size: int | None,
    into: AnyArray,
    options: Options,
) -> AnyArray:
    if (size is None) == (into is None):
        raise TypeError("give either the size of a new array, or an array to combine `into`")
    if (result := directly(name, index, values, size, into, options)) is not None:
        return result
    return dispatch(_scatter_plainly, "scatter", name, index, values, size, into, options)


def _scatter_plainly(
    name: str,
    index: AnyArray,
    values: AnyArray,
    size: int | None,
    into: AnyArray,
    options: Options,
) -> AnyArray:
    if (mask := mask_of(index)) is not None or mask_of(values) is not None:
        axis, policy, deterministic = options
        bins = into.shape[axis_of(axis, into.ndim)] if size is None else size
        plan = Plan(zero_filled(index), bins, axis=axis, out_of_range=policy)
        (index, values), options = unmasked(plan, mask, values), (axis, "drop", deterministic)
    with Call(values, index, into, keeps=HALVES) as call:
        where = index_of(call, index)

        def scatter(value: Value, bins: Tensor | None) -> Tensor:
            return _core.scatter(name, where, value, bins or count("size", size), options)

        return combine(call, name, values, where.shape, into, scatter)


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
    """The sum of each bin's values. A new array of the sums of integers is int64.

    >>> gw.scatter.add([0, 2, 0], [1.0, 2.0, 3.0], 3)
    array([4., 0., 2.])
    """
    return _scatter("add", index, values, size, into, options_of(axis, out_of_range, deterministic))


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
    return _scatter("min", index, values, size, into, options_of(axis, out_of_range, deterministic))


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
    return _scatter("max", index, values, size, into, options_of(axis, out_of_range, deterministic))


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
    return _scatter(
        "mean", index, values, size, into, options_of(axis, out_of_range, deterministic)
    )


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
        "assign", index, values, size, into, options_of(axis, out_of_range, deterministic)
    )


def argmin(
    index: AnyArray,
    values: AnyArray,
    size: int,
    *,
    axis: int = -1,
    out_of_range: OutOfRange = "error",
) -> AnyArray:
    """The position along `axis` of each bin's least value, or of its first NaN.

    Of equal values it is the first. A bin that receives none has the length of the axis.

    >>> gw.scatter.argmin([0, 1, 0], [3.0, 9.0, 2.0], 3)
    array([2, 1, 3])
    """
    return _scatter("argmin", index, values, size, None, options_of(axis, out_of_range, False))


def argmax(
    index: AnyArray,
    values: AnyArray,
    size: int,
    *,
    axis: int = -1,
    out_of_range: OutOfRange = "error",
) -> AnyArray:
    """As `argmin`, for the greatest value.

    >>> gw.scatter.argmax([0, 1, 0], [3.0, 9.0, 2.0], 3)
    array([0, 1, 3])
    """
    return _scatter("argmax", index, values, size, None, options_of(axis, out_of_range, False))


def softmax(
    index: AnyArray,
    values: AnyArray,
    size: int,
    *,
    axis: int = -1,
    out_of_range: OutOfRange = "error",
    deterministic: bool = False,
) -> AnyArray:
    """The exponential of each value over the sum of those in its bin, without overflow.

    It is 0 for a value that is dropped or is -inf, and NaN in a bin that has NaN or +inf.

    >>> gw.scatter.softmax([0, 1, 0], [900.0, 1.0, 900.0], 2)
    array([0.5, 1. , 0.5])
    """
    return _scatter(
        "softmax", index, values, size, None, options_of(axis, out_of_range, deterministic)
    )


def logsumexp(
    index: AnyArray,
    values: AnyArray,
    size: int,
    *,
    axis: int = -1,
    out_of_range: OutOfRange = "error",
    deterministic: bool = False,
) -> AnyArray:
    """The logarithm of the sum of the exponentials in each bin. An empty one is -inf.

    >>> gw.scatter.logsumexp([0, 1, 0], [900.0, 1.0, 0.0], 3)
    array([900.,   1., -inf])
    """
    return _scatter(
        "logsumexp", index, values, size, None, options_of(axis, out_of_range, deterministic)
    )


def bincount(
    index: AnyArray,
    size: int,
    *,
    weights: AnyArray = None,
    axis: int = -1,
    out_of_range: OutOfRange = "error",
) -> AnyArray:
    """How often the index names each bin, as int64 where the device computes in that.

    With `weights` it is their sum, as from `add`.

    >>> gw.scatter.bincount([0, 2, 0], 4)
    array([2, 0, 1, 0])
    """
    if weights is not None:
        return add(index, weights, size, axis=axis, out_of_range=out_of_range)
    return dispatch(_bincount, "bincount", index, size, options_of(axis, out_of_range, False))


def _bincount(index: AnyArray, size: int, options: Options) -> AnyArray:
    if (mask := mask_of(index)) is not None:
        plan = Plan(zero_filled(index), size, axis=options[0], out_of_range=options[1])
        index, options = unmasked(plan, mask, None)[0], (options[0], "drop", False)
    with Call(index) as call:
        return call.give(wide(_core.bincount(index_of(call, index), count("size", size), options)))


def gather(
    index: AnyArray, source: AnyArray, *, axis: int = -1, out_of_range: OutOfRange = "error"
) -> AnyArray:
    """The entries of `source` that the index picks: the transpose of `add`.

    >>> gw.scatter.gather([2, 9], [5.0, 6.0, 7.0], out_of_range="drop")
    array([7., 0.])
    """
    options = options_of(axis, out_of_range, False)
    if (result := directly("gather", index, source, 0, None, options)) is not None:
        return result
    return dispatch(_gather, "gather", index, source, None, options)


def _gather(index: AnyArray, source: AnyArray, _: None, options: Options) -> AnyArray:
    with Call(source, index, keeps=HALVES) as call:
        return call.give(_core.gather(index_of(call, index), call.take(source), options))
