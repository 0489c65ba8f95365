"""The type that the operands of one operation share.

Integers are never narrower than NumPy's. Real and complex arrays never change precision by
themselves, and everything else takes that of the arrays beside it, as far as its range allows.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from gridwave import _core
from gridwave._attached import to_host
from gridwave._libraries import PLAIN
from gridwave._narrowing import SINGLE, check_plain, is_in_single_range, narrowed, peak_of
from gridwave._types import (
    BOOL,
    COMPLEX,
    COMPLEX_OF,
    INTEGER,
    KIND,
    NARROW,
    PRECISION,
    REAL,
    SINGLE_OF,
    Value,
    cast,
    evaluated,
)

_KIND_OF_LETTER = {"b": BOOL, "i": INTEGER, "u": INTEGER, "f": REAL, "c": COMPLEX}
#: Gridwave's nearest to the integer types that it lacks. A uint64 must fit.
_NEAREST = {"int8": "int16", "uint64": "int64"}


class Scope(Protocol):
    """Where operands come from: a call, or the trace of a callback."""

    @property
    def real(self) -> str: ...
    @property
    def device(self) -> _core.Device: ...
    @property
    def is_fused(self) -> bool: ...
    def take(self, array: Any) -> Value: ...
    @property
    def upload(self) -> Callable[[Any], _core.Tensor]: ...


class Role(enum.Enum):
    """What an operation does with its operands, which says what rounding them would cost."""

    #: The result is one of them, unless they are too large for it to be chosen.
    LIMITS = enum.auto()
    #: The result is one of them.
    PICKS = enum.auto()
    #: Their last digits can decide the result.
    COMPARES = enum.auto()
    #: Likewise, and an integer result can outgrow them.
    ADDS = enum.auto()
    #: Only their relative error counts, and an integer result can outgrow them.
    SCALES = enum.auto()


class _Operand(NamedTuple):
    #: An array or an expression. Plain data is a Python number, or a NumPy array.
    value: Any
    kind: int
    #: None for a Python number, which in NumPy too has no type of its own.
    dtype: str | None
    is_plain: bool = True


def _examine(data: Any) -> _Operand:
    if isinstance(data, int):
        return _Operand(data, BOOL if isinstance(data, bool) else INTEGER, None)
    if type(data) in (float, complex):
        return _Operand(data, REAL if type(data) is float else COMPLEX, None)
    host = to_host(data)
    kind, name = _KIND_OF_LETTER.get(host.dtype.kind), host.dtype.name
    if kind is None:
        raise TypeError(f"got {host.dtype} data where numbers are needed")
    if not host.size:
        return _Operand(host, BOOL, None)
    return _Operand(host.item() if host.ndim == 0 else host, kind, _NEAREST.get(name, name))


def _operand(scope: Scope, given: Any) -> _Operand:
    if isinstance(given, PLAIN):
        return _examine(given)
    value = scope.take(given)
    dtype = value.dtype
    return _Operand(value, KIND[dtype], dtype, False)


def _realise(scope: Scope, data: Any, dtype: str) -> Value:
    if KIND[dtype] == INTEGER:
        check_plain(data, dtype)
    if not isinstance(data, np.ndarray):
        return _core.scalar(data, dtype)
    with np.errstate(over="ignore"):
        return scope.upload(data.astype(dtype))


def check_precisions(first: str, second: str) -> None:
    if first in PRECISION and PRECISION.get(second, PRECISION[first]) != PRECISION[first]:
        raise TypeError(f"{first} and {second} differ in precision; convert one with astype")


def _integer_type(scope: Scope, operands: Sequence[_Operand], role: Role, widens: bool) -> str:
    has_int64, grows = scope.device.supports_int64, role in (Role.ADDS, Role.SCALES)
    integers = [operand for operand in operands if operand.kind == INTEGER]
    # Where nothing can outgrow them, plain integers need no int64 of a device that lacks it.
    dtypes = [at.dtype for at in integers if at.dtype and (has_int64 or grows or not at.is_plain)]
    if not dtypes:
        # A callback's integers widen when they must.
        has_array = not all(operand.is_plain for operand in operands)
        return "int32" if not has_int64 or (has_array and scope.is_fused) else "int64"
    name = np.result_type(*dtypes).name
    name = "int32" if widens and name in NARROW else name
    if role is Role.COMPARES:
        limits = np.iinfo(name)
        numbers = (at.value for at in integers if at.dtype is None)
        return name if all(limits.min <= number <= limits.max for number in numbers) else "int64"
    return name


def _exceeds_single(scope: Scope, operand: _Operand, role: Role) -> bool:
    """Whether plain data gives a result that single precision cannot hold."""
    if role in (Role.LIMITS, Role.COMPARES) or not (peak := peak_of(operand.value)):
        return False
    if role is Role.SCALES and operand.dtype in SINGLE_OF and not scope.is_fused:
        # NumPy's product is double. It must fit for all data whose own square does.
        peak *= peak
    # Beside other values, a tiny number is lost in NumPy too.
    is_kept = role is Role.SCALES or operand.dtype is not None
    return peak > SINGLE.max or (is_kept and peak < SINGLE.min)


def _has_more_digits(operand: _Operand) -> bool:
    """Whether NumPy would take double precision for it, and the digits may differ from single."""
    if operand.dtype not in ("int32", "uint32", "int64", "float64", "complex128"):
        return False
    if not operand.is_plain:
        return True
    host = np.asarray(operand.value)
    with np.errstate(over="ignore"):
        return bool(np.any(host.astype("complex64") != host))


def _shared(
    scope: Scope, given: Sequence[Any], least: int, role: Role, keeps_real: bool
) -> tuple[list[Value], bool]:
    """The operands in one type, and whether that is double only until the result is known."""
    operands = [_operand(scope, operand) for operand in given]
    kind, rounds = max(least, *(operand.kind for operand in operands)), False
    if kind >= REAL:
        arrays = [at.dtype for at in operands if not at.is_plain and at.dtype in PRECISION]
        for other in arrays[1:]:
            check_precisions(arrays[0], other)
        real = PRECISION[arrays[0]] if arrays else scope.real
        if real == "float32":
            if any(at.is_plain and _exceeds_single(scope, at, role) for at in operands):
                real = "float64"
            elif role in (Role.ADDS, Role.COMPARES) and not scope.is_fused:
                rounds = any(map(_has_more_digits, operands)) and scope.device.supports_float64
                real = "float64" if rounds else real
        dtype = real if kind == REAL else COMPLEX_OF[real]
    else:
        dtype = "bool" if kind == BOOL else _integer_type(scope, operands, role, least == INTEGER)
    values = []
    for operand in operands:
        own = PRECISION.get(dtype, dtype) if keeps_real and operand.kind < COMPLEX else dtype
        value = operand.value
        values.append(_realise(scope, value, own) if operand.is_plain else cast(value, own))
    return values, rounds


def unify(
    scope: Scope, operands: Sequence[Any], least: int = BOOL, role: Role = Role.PICKS
) -> list[Value]:
    """The operands in one type, of the `least` kind or a higher one."""
    return _shared(scope, operands, least, role, False)[0]


def combine(
    scope: Scope,
    build: Callable[..., _core.Term],
    operands: Sequence[Any],
    least: int,
    role: Role,
    *,
    keeps_real: bool = False,
) -> Value:
    """What `build` makes of the unified operands, in a type that holds it.

    If it `keeps_real`, an operand that is not complex takes only the precision of one that is.
    """
    values, rounds = _shared(scope, operands, least, role, keeps_real)
    result = build(*values)
    if result.outgrows_its_type and result.dtype == "int32":
        return build(*(cast(value, "int64") for value in values))
    return cast(result, SINGLE_OF.get(result.dtype, result.dtype)) if rounds else result


def are_bools(scope: Scope, operands: Sequence[Any]) -> bool:
    for operand in operands:
        is_plain = isinstance(operand, PLAIN)
        if (_examine(operand).kind if is_plain else KIND[scope.take(operand).dtype]) != BOOL:
            return False
    return True


def convert(scope: Scope, operand: Any, dtype: str, subject: str) -> Value:
    """The operand as `dtype`, if that changes no precision, and holds every value and part."""
    if not isinstance(operand, PLAIN):
        return coerce(scope.take(operand), dtype, subject)
    data, kind, *_ = _examine(operand)
    if kind > KIND[dtype]:
        raise TypeError(f"{subject} is {np.asarray(data).dtype} where {dtype} is needed")
    check_plain(data, dtype)
    return _realise(scope, data, dtype)


def array_as(scope: Scope, array: Any, dtype: str, subject: str) -> _core.Tensor:
    """As `convert`, where an array is needed. One that has a type is not yet converted."""
    if not isinstance(array, PLAIN):
        return evaluated(scope.take(array))
    if isinstance(array, (list, tuple, range)):
        return evaluated(convert(scope, array, dtype, subject))
    return evaluated(convert(scope, [array], dtype, subject)).reshape([])


def check_coercion(given: str, dtype: str, subject: str) -> None:
    if KIND[given] > KIND[dtype] or PRECISION.get(given) not in (None, PRECISION.get(dtype)):
        raise TypeError(f"{subject} is {given} where {dtype} is needed; convert it with astype")


def coerce(value: Value, dtype: str, subject: str) -> Value:
    """As `convert`, for a value that has been taken."""
    given = value.dtype
    if given == dtype:
        return value
    check_coercion(given, dtype, subject)
    return narrowed(value, dtype) if KIND[dtype] == INTEGER else _core.cast(value, dtype)


def inexact(scope: Scope, array: Any, real: str = "float64") -> Value:
    """A real or complex array. Plain data gets the precision `real` if it fits, and else double."""
    if not isinstance(array, PLAIN):
        value = scope.take(array)
        return value if value.dtype in PRECISION else _core.cast(value, "float64")
    data, kind, *_ = _examine(array)
    real = real if real == "float64" or is_in_single_range(data) else "float64"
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
        real = "float64" if value.dtype == "float64" else real
    return [cast(value, real) for value in values]


def exactly(scope: Scope, array: Any, dtype: str, subject: str) -> _core.Tensor:
    return evaluated(coerce(array_as(scope, array, dtype, subject), dtype, subject))
