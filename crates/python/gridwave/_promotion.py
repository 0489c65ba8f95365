"""The type that the operands of one operation share.

Arrays never change precision by themselves. Numbers and lists take that of the arrays beside them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from gridwave import _core
from gridwave._libraries import PLAIN
from gridwave._types import (
    BOOL,
    COMPLEX,
    COMPLEX_OF,
    INTEGER,
    KIND,
    NARROW,
    PRECISION,
    REAL,
    Value,
    cast,
    evaluated,
)

_KIND_OF_LETTER = {"b": BOOL, "i": INTEGER, "u": INTEGER, "f": REAL, "c": COMPLEX}


class Scope(Protocol):
    """Where operands come from: a call, or the trace of a callback."""

    @property
    def real(self) -> str: ...
    def take(self, array: Any) -> Value: ...
    def upload(self, host: Any) -> _core.Tensor: ...


def _examine(data: Any) -> tuple[Any, int]:
    """Plain data as a Python number or a NumPy array, and its kind."""
    if isinstance(data, int):
        return data, BOOL if isinstance(data, bool) else INTEGER
    host = np.asarray(data)
    kind = _KIND_OF_LETTER.get(host.dtype.kind)
    if kind is None:
        raise TypeError(f"got {host.dtype} data where numbers are needed")
    return (host.item() if host.ndim == 0 else host), (kind if host.size else BOOL)


def _realise(scope: Scope, data: Any, dtype: str) -> Value:
    if KIND[dtype] == INTEGER and np.size(data):
        limits = np.iinfo(dtype)
        for extreme in (data.min(), data.max()) if isinstance(data, np.ndarray) else (data,):
            if not limits.min <= int(extreme) <= limits.max:
                raise OverflowError(f"{extreme} does not fit {dtype}; use a wider type")
    if isinstance(data, np.ndarray):
        return scope.upload(data.astype(dtype))
    return _core.scalar(data, dtype)


def check_precisions(first: str, second: str) -> None:
    if first in PRECISION and PRECISION.get(second, PRECISION[first]) != PRECISION[first]:
        raise TypeError(f"{first} and {second} differ in precision; convert one with astype")


def _common(dtypes: Sequence[str], kind: int, real: str, widens: bool) -> str:
    if kind >= REAL:
        inexact = [dtype for dtype in dtypes if dtype in PRECISION] or [real]
        for other in inexact[1:]:
            check_precisions(inexact[0], other)
        precision = PRECISION[inexact[0]]
        return precision if kind == REAL else COMPLEX_OF[precision]
    if kind == BOOL:
        return "bool"
    integers = [dtype for dtype in dtypes if dtype != "bool"]
    if not integers:
        return "int32" if dtypes else "int64"
    name = np.result_type(*integers).name
    return "int32" if widens and name in NARROW else name


def unify(
    scope: Scope,
    operands: Sequence[Any],
    least: int = BOOL,
    *,
    keeps_real: bool = False,
) -> list[Value]:
    """The operands in one type, of the `least` kind or a higher one.

    If it `keeps_real`, an operand that is not complex takes only the precision of one that is.
    """
    examined = [
        _examine(operand) if isinstance(operand, PLAIN) else (scope.take(operand), -1)
        for operand in operands
    ]
    dtypes = [value.dtype for value, kind in examined if kind < 0]
    kinds = [KIND[value.dtype] if kind < 0 else kind for value, kind in examined]
    dtype = _common(dtypes, max(least, *kinds), scope.real, least == INTEGER)
    values = []
    for (value, plain_kind), kind in zip(examined, kinds, strict=True):
        own = PRECISION.get(dtype, dtype) if keeps_real and kind < COMPLEX else dtype
        values.append(cast(value, own) if plain_kind < 0 else _realise(scope, value, own))
    return values


def convert(scope: Scope, operand: Any, dtype: str, subject: str) -> Value:
    """The operand as `dtype`, if that changes no precision and drops no fraction or part."""
    if isinstance(operand, PLAIN):
        data, kind = _examine(operand)
        if kind > KIND[dtype]:
            raise TypeError(f"{subject} is {np.asarray(data).dtype} where {dtype} is needed")
        return _realise(scope, data, dtype)
    return coerce(scope.take(operand), dtype, subject)


def array_as(scope: Scope, array: Any, dtype: str, subject: str) -> _core.Tensor:
    """As `convert`, where an array is needed. One that has a type is not yet converted."""
    if not isinstance(array, PLAIN):
        return evaluated(scope.take(array))
    if np.ndim(array):
        return evaluated(convert(scope, array, dtype, subject))
    return evaluated(convert(scope, [array], dtype, subject)).reshape([])


def coerce(value: Value, dtype: str, subject: str) -> Value:
    """As `convert`, for a value that has been taken."""
    given = value.dtype
    if given == dtype:
        return value
    if KIND[given] > KIND[dtype] or PRECISION.get(given) not in (None, PRECISION.get(dtype)):
        raise TypeError(f"{subject} is {given} where {dtype} is needed; convert it with astype")
    return _core.cast(value, dtype)


def inexact(scope: Scope, array: Any, real: str = "float64") -> Value:
    """A real or complex array. Plain data gets the precision `real`, and integers double."""
    if not isinstance(array, PLAIN):
        value = scope.take(array)
        return value if value.dtype in PRECISION else _core.cast(value, "float64")
    data, kind = _examine(array)
    return scope.upload(np.asarray(data, COMPLEX_OF[real] if kind == COMPLEX else real))


def as_complex(value: Value) -> Value:
    return cast(value, COMPLEX_OF[PRECISION[value.dtype]])


def widest_real(scope: Scope, arrays: Sequence[Any], subject: str) -> list[Value]:
    """Real arrays in the widest precision that one of them has, which loses nothing."""
    taken = [None if isinstance(array, PLAIN) else scope.take(array) for array in arrays]
    precisions = {PRECISION.get(value.dtype) for value in taken if value is not None}
    real = "float32" if precisions == {"float32"} else "float64"
    values = [
        inexact(scope, array, real) if value is None else value
        for array, value in zip(arrays, taken, strict=True)
    ]
    for value in values:
        if KIND[value.dtype] == COMPLEX:
            raise TypeError(f"{subject} are {value.dtype}; use real numbers")
    return [cast(value, real) for value in values]
