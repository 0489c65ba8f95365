"""NumPy's elementwise functions, as expressions that have not run."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from gridwave import _core
from gridwave._core import Term
from gridwave._promotion import Role, Scope, are_bools, combine, unify
from gridwave._types import BOOL, COMPLEX, INTEGER, KIND, REAL, Value, cast

#: Whole powers up to this are products, which are quicker and more exact than exp and log.
_LONGEST_PRODUCT = 64


def _unary(name: str, least: int, scope: Scope, x: Any) -> Value:
    return combine(scope, functools.partial(_core.unary, name), [x], least, Role.SCALES)


def _binary(name: str, least: int, role: Role, scope: Scope, x: Any, y: Any) -> Value:
    return combine(scope, functools.partial(_core.binary, name), [x, y], least, role)


def _rounding(name: str, scope: Scope, x: Any) -> Value:
    (value,) = unify(scope, [x])
    return value if KIND[value.dtype] < REAL else _core.unary(name, value)


def _product(left: Value, right: Value) -> Term:
    if KIND[right.dtype] > KIND[left.dtype]:
        left, right = right, left
    return _core.binary("multiply", left, right)


def _multiply(scope: Scope, x: Any, y: Any) -> Value:
    return combine(scope, _product, [x, y], INTEGER, Role.SCALES, keeps_real=True)


def _quotient(left: Value, right: Value) -> Term:
    numerator = cast(left, right.dtype) if KIND[right.dtype] == COMPLEX else left
    return _core.binary("divide", numerator, right)


def _divide(scope: Scope, x: Any, y: Any) -> Value:
    return combine(scope, _quotient, [x, y], REAL, Role.SCALES, keeps_real=True)


def _power(scope: Scope, x: Any, y: Any) -> Value:
    def build(base: Value, exponent: Value) -> Term:
        is_integer = KIND[base.dtype] == INTEGER
        if isinstance(y, numbers.Real) and float(y).is_integer():
            if is_integer or abs(float(y)) <= _LONGEST_PRODUCT:
                return _core.power(base, int(float(y)))
        elif is_integer:
            raise TypeError("integers take only a number as their power; convert them with astype")
        elif isinstance(y, float) and y == 0.5:
            return _core.unary("sqrt", base)
        return _core.binary("power", base, exponent)

    return combine(scope, build, [x, y], INTEGER, Role.SCALES)


def _part(name: str, scope: Scope, x: Any) -> Value:
    (value,) = unify(scope, [x])
    if KIND[value.dtype] == COMPLEX:
        return _core.unary(name, value)
    if name == "real":
        return value
    zero = _core.scalar(0, value.dtype)
    return _core.select(truth(value), zero, zero)


def truth(value: Value) -> Value:
    """Whether each value is not zero."""
    if value.dtype == "bool":
        return value
    number = cast(value, "int32") if value.dtype in ("uint8", "int16", "uint16") else value
    return _core.binary("not_equal", number, _core.scalar(0, number.dtype))


def converted(value: Value, dtype: str) -> Value:
    """The explicit conversion of `astype`."""
    if dtype == "bool":
        return truth(value)
    if KIND[value.dtype] == COMPLEX and KIND[dtype] != COMPLEX:
        raise TypeError(f"{value.dtype} as {dtype} would lose a part; take .real or abs() first")
    return cast(value, dtype)


def _truths(scope: Scope, *operands: Any) -> list[Value]:
    return [truth(*unify(scope, [operand])) for operand in operands]


def _logic(name: str, values: list[Value]) -> Value:
    if name == "not":
        return _core.unary("logical_not", *values)
    if name == "xor":
        return _core.select(values[0], _logic("not", values[1:]), values[1])
    return _core.binary(f"logical_{name}", *values)


def _logical(name: str, scope: Scope, *operands: Any) -> Value:
    return _logic(name, _truths(scope, *operands))


def _bitwise(name: str, scope: Scope, *operands: Any) -> Value:
    values = unify(scope, operands)
    if values[0].dtype != "bool":
        raise TypeError(f"&, |, ^ and ~ take bool, not {values[0].dtype}; compare the values first")
    return _logic(name, values)


def _where(scope: Scope, condition: Any, x: Any, y: Any) -> Value:
    return _core.select(*_truths(scope, condition), *unify(scope, [x, y]))


def _clip(scope: Scope, x: Any, low: Any = None, high: Any = None) -> Value:
    limits = {"maximum": low, "minimum": high}
    given = {name: limit for name, limit in limits.items() if limit is not None}
    value, *bounds = unify(scope, [x, *given.values()], INTEGER, Role.LIMITS)
    for name, bound in zip(given, bounds, strict=True):
        value = _core.binary(name, value, bound)
    return truth(value) if are_bools(scope, [x, *given.values()]) else value


def _take(scope: Scope, table: Any, index: Any, mode: str) -> Value:
    (entries,), (place,) = unify(scope, [table]), unify(scope, [index], INTEGER)
    if KIND[place.dtype] != INTEGER:
        raise TypeError(f"the index is {place.dtype}; use integers")
    if scope.is_fused or mode != "raise" or len(entries.shape) != 1:
        return _core.look_up(entries, place, mode)
    # Outside a callback, a wrong index can be reported.
    ends = _core.scalar(0, place.dtype), _core.scalar(entries.shape[0], place.dtype)
    place = _core.select(
        _core.binary("less", place, ends[0]), _core.binary("add", place, ends[1]), place
    )
    line = (
        _core.full([1], place, scope.device)
        if place.device is None
        else _core.evaluate(place).reshape([math.prod(place.shape)])
    )
    return _core.gather(line, entries, (0, "error", False)).reshape(place.shape)


def _rows(
    function: Callable[..., Value], names: str, *arguments: Any
) -> dict[str, Callable[..., Value]]:
    return {name: functools.partial(function, name, *arguments) for name in names.split()}


#: Each takes a scope and the operands.
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **_rows(_unary, "negative absolute conjugate sign", INTEGER),
    **_rows(_unary, "sqrt exp expm1 log log1p log2 log10 isnan isinf isfinite", REAL),
    **_rows(_unary, "sin cos sinc tan sinh cosh tanh arcsin arccos arctan", REAL),
    **_rows(_unary, "angle", COMPLEX),
    **_rows(_binary, "add subtract", INTEGER, Role.ADDS),
    **_rows(_binary, "minimum maximum", INTEGER, Role.LIMITS),
    **_rows(
        _binary, "equal not_equal less less_equal greater greater_equal", INTEGER, Role.COMPARES
    ),
    **_rows(_binary, "hypot copysign", REAL, Role.PICKS),
    **_rows(_binary, "floor_divide remainder", INTEGER, Role.ADDS),
    **_rows(_binary, "arctan2", REAL, Role.SCALES),
    **_rows(_rounding, "floor ceil rint trunc"),
    **_rows(_part, "real imag"),
    **{
        f"logical_{name}": functools.partial(_logical, name) for name in ["and", "or", "xor", "not"]
    },
    **{f"bitwise_{name}": functools.partial(_bitwise, name) for name in ["and", "or", "xor"]},
    "invert": functools.partial(_bitwise, "not"),
    "positive": lambda scope, x: unify(scope, [x], BOOL)[0],
    "square": lambda scope, x: _power(scope, x, 2),
    "multiply": _multiply,
    "divide": _divide,
    "power": _power,
    "where": _where,
    "clip": _clip,
    "take": _take,
    "astype": lambda scope, x, dtype: converted(scope.take(x), dtype),
}


def _or_logic(function: Callable[..., Value], logic: str, scope: Scope, *operands: Any) -> Value:
    return (FUNCTIONS[logic] if are_bools(scope, operands) else function)(scope, *operands)


# In NumPy these give bools of bools, which then serve as a mask and not as an index.
for _name, _logic_name in {
    "add": "logical_or",
    "maximum": "logical_or",
    "multiply": "logical_and",
    "minimum": "logical_and",
    "absolute": "positive",
}.items():
    FUNCTIONS[_name] = functools.partial(_or_logic, FUNCTIONS[_name], _logic_name)
#: Those that NumPy has as plain functions, with their counts of positional arguments.
NOT_UFUNCS = {np.where: 3, np.clip: 3, np.angle: 1, np.sinc: 1, np.real: 1, np.imag: 1}
