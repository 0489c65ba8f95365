"""What the scatters by an index share, with and without a plan."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from gridwave import _core, _writes
from gridwave._arguments import integer
from gridwave._call import Call
from gridwave._core import Tensor
from gridwave._elementwise import converted
from gridwave._frameworks import is_compiling
from gridwave._libraries import BY_TYPE, PLAIN, Library
from gridwave._promotion import array_as, coerce
from gridwave._types import (
    HALVES,
    INTEGER,
    KIND,
    NARROW,
    AnyArray,
    Value,
    cast,
    computed_in,
    evaluated,
)

OutOfRange: TypeAlias = Literal["error", "drop", "wrap"]
#: The axis, the policy for an index out of range, and whether to be deterministic.
Options: TypeAlias = tuple[int, Any, bool]


def index_of(call: Call, index: AnyArray) -> Value:
    is_empty_list = isinstance(index, PLAIN) and np.size(index) == 0
    tensor = call.upload(np.asarray(index, np.int32)) if is_empty_list else call.take(index)
    if KIND.get(tensor.dtype) != INTEGER:
        raise TypeError(f"the index is {tensor.dtype}; use integers")
    return cast(tensor, "int32") if tensor.dtype in NARROW else tensor


def options_of(axis: int, out_of_range: OutOfRange, deterministic: bool) -> Options:
    return integer("axis", axis), str(out_of_range), bool(deterministic)


def combine(
    call: Call,
    name: str,
    values: AnyArray,
    index_shape: tuple[int, ...],
    into: AnyArray,
    scatter: Callable[[Value, Tensor | None], Tensor],
) -> AnyArray:
    """Gives `scatter` the values in the type of the bins, and the bins if there are any."""
    bins = None if into is None else call.destination(into)
    own = None if bins is None else computed_in(bins.dtype)
    tensor = call.take(values) if own is None else array_as(call, values, own, "values")
    value: Value = tensor if tensor.shape else tensor.broadcast_to(index_shape)
    dtype = value.dtype
    if name in ("argmin", "argmax"):
        return call.give(wide(scatter(cast(value, "int32") if dtype in NARROW else value, None)))
    if bins is not None and own is not None:
        value = cast(value, dtype := computed_in(dtype))
        is_small = own in NARROW or not np.can_cast(dtype, own)
        if is_small and KIND[dtype] <= KIND[own] == INTEGER:
            # Only the results show whether they fit, and the bins stay as they are until then.
            sums = _core.evaluate(cast(bins, "int64"))
            bins.assign(coerce(scatter(cast(value, "int64"), sums), bins.dtype, "the result"))
        else:
            scatter(coerce(value, own, "values"), bins)
        return into
    if dtype in HALVES:
        return call.give(scatter(value, None))
    if name in ("mean", "softmax", "logsumexp") and KIND[dtype] <= INTEGER:
        return call.give(scatter(cast(value, "float64"), None))
    if name == "add" and KIND[dtype] <= INTEGER and (dtype in NARROW or call.device.supports_int64):
        return call.give(scatter(cast(value, "int64"), None))
    if dtype not in NARROW:
        return call.give(scatter(value, None))
    return call.give(evaluated(converted(scatter(cast(value, "int32"), None), value.dtype)))


def wide(counts: Tensor) -> Tensor:
    return evaluated(cast(counts, "int64")) if counts.device.supports_int64 else counts


def directly(
    name: str, index: Any, values: Any, size: Any, into: Any, options: Options
) -> AnyArray:
    """The result of a usual call, by an index or a compiled plan, or else None."""
    if is_compiling():
        return None
    library = BY_TYPE.get(type(values))
    if into is None:
        return _core.scatter_directly(name, library, index, values, size, options)
    claims: list[_writes.Claim] = []
    try:
        claim = functools.partial(_claim, claims)
        is_done = _core.scatter_into_directly(name, library, (index, values, into), claim, options)
    finally:
        _writes.release(claims)
    return into if is_done else None


def _claim(claims: list[_writes.Claim], library: Library, array: Any, memory: Tensor) -> Tensor:
    memory = library.located_destination(array, memory)
    _writes.claim(memory, claims)
    return memory
