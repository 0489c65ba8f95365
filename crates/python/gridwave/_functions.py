"""The elementwise functions. On an Expr they give an Expr, and on arrays an array of their kind."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gridwave._operators import apply
from gridwave._types import AnyArray


def _describe(function: Callable[..., Any], name: str, meaning: str, example: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = (
        f"{meaning}, for each element of an array or an Expr.\n\n"
        f">>> np.allclose(gw.{name}({example}), np.{name}({example}))\nTrue\n"
    )


def _unary(name: str, meaning: str) -> Callable[[AnyArray], AnyArray]:
    def function(x: AnyArray, /) -> AnyArray:
        return apply({"abs": "absolute", "conj": "conjugate"}.get(name, name), x)

    _describe(function, name, meaning, "[0.25, 0.75]")
    return function


def _binary(name: str, meaning: str) -> Callable[[AnyArray, AnyArray], AnyArray]:
    def function(x: AnyArray, y: AnyArray, /) -> AnyArray:
        return apply(name, x, y)

    _describe(function, name, meaning, "[1.0, 4.0], -3")
    return function


abs = _unary("abs", "The magnitude")
angle = _unary("angle", "The phase, from -pi to pi")
arccos = _unary("arccos", "The inverse cosine")
arcsin = _unary("arcsin", "The inverse sine")
arctan = _unary("arctan", "The inverse tangent")
ceil = _unary("ceil", "The next whole number upwards")
conj = _unary("conj", "The complex conjugate")
cos = _unary("cos", "The cosine")
cosh = _unary("cosh", "The hyperbolic cosine")
exp = _unary("exp", "The exponential")
expm1 = _unary("expm1", "exp(x) - 1, exact near 0")
floor = _unary("floor", "The next whole number downwards")
isfinite = _unary("isfinite", "Whether the value is neither infinite nor NaN")
isinf = _unary("isinf", "Whether the value is infinite")
isnan = _unary("isnan", "Whether the value is NaN")
log = _unary("log", "The natural logarithm")
log10 = _unary("log10", "The logarithm to base 10")
log1p = _unary("log1p", "log(1 + x), exact near 0")
log2 = _unary("log2", "The logarithm to base 2")
rint = _unary("rint", "The nearest whole number, and the even one at a tie")
sign = _unary("sign", "-1, 0 or 1")
sin = _unary("sin", "The sine")
sinc = _unary("sinc", "sin(pi x) / (pi x), and 1 at 0")
sinh = _unary("sinh", "The hyperbolic sine")
sqrt = _unary("sqrt", "The square root")
tan = _unary("tan", "The tangent")
tanh = _unary("tanh", "The hyperbolic tangent")
trunc = _unary("trunc", "The next whole number towards 0")
arctan2 = _binary("arctan2", "The angle of the point whose ordinate is the first argument")
copysign = _binary("copysign", "The magnitude of x with the sign of y")
floor_divide = _binary("floor_divide", "The quotient, rounded down")
hypot = _binary("hypot", "The root of x**2 + y**2, without overflow")
maximum = _binary("maximum", "The greater value, or NaN if either is")
minimum = _binary("minimum", "The lesser value, or NaN if either is")
remainder = _binary("remainder", "The remainder of a division, with the sign of y")


def where(condition: AnyArray, x: AnyArray, y: AnyArray, /) -> AnyArray:
    """`x` where the condition holds, and `y` elsewhere.

    >>> gw.where(np.array([True, False]), 1.5, [7.0, 8.0])
    array([1.5, 8. ])
    """
    return apply("where", condition, x, y)


def clip(x: AnyArray, /, min: AnyArray = None, max: AnyArray = None) -> AnyArray:
    """Each value, moved to the nearest limit if it is outside them. None is no limit.

    >>> gw.clip([-1.0, 0.5, 3.0], 0, 1)
    array([0. , 0.5, 1. ])
    """
    return apply("clip", x, min, max)


def take(table: AnyArray, index: AnyArray, /, *, mode: str = "raise") -> AnyArray:
    """The entries of a `table` with one axis, also at an index that a callback computes.

    The `mode` says what an index outside it does: "clip", "wrap", or "raise", where a negative one
    counts from the end. A callback cannot raise, so it reads NaN there, and refuses a table of
    integers unless the index is sure to fit.

    >>> gw.fft.fft([0, 1, 2], load=lambda count, at: gw.take([0.0, 0.5, 4.0], count)).real[0].item()
    4.5
    """
    return apply("take", table, index, str(mode))
