"""The tracing of callbacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

from gridwave import _core
from gridwave._arguments import axis_of
from gridwave._call import Call
from gridwave._operators import Operators
from gridwave._promotion import Scope
from gridwave._types import Value, precision_of


class Expr(Operators):
    """Stands for every element at once, while a callback is traced.

    It has an Array's operators, `real`, `imag`, `conj` and `astype`, and it works with the
    elementwise functions of Gridwave and of NumPy. Numbers, and arrays of any library on the same
    device, may be combined with it. It holds no values, so Python's `if` cannot look at it.

    >>> gw.fft.fft([1.0, 2.0], store=lambda value, at: gw.where(value.real > 0, abs(value), 0))
    array([3., 0.])
    >>> gw.fft.fft([1j], store=lambda value, at: value.conj().imag.astype("int32"))
    array([-1], dtype=int32)
    """

    __module__ = "gridwave"
    __slots__ = ("_trace", "_value")
    _RANK = 1
    _trace: Trace
    _value: Value

    def __init__(self) -> None:
        raise TypeError("an Expr comes only from a callback's arguments")

    def _compute(self, build: Callable[[Scope], Value]) -> Expr:
        return self._trace.expr(build(self._trace))

    def _delegate(self, function: Callable[..., Any], arguments: Any, options: Any) -> NoReturn:
        name = getattr(getattr(function, "__self__", function), "__name__", function)
        raise TypeError(
            f"this call of {name} cannot be traced; in a callback, use operators and the "
            "elementwise functions that gridwave has, without options"
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        raise TypeError("an Expr holds no values; use it only in elementwise operations")

    def __bool__(self) -> NoReturn:
        raise TypeError("an Expr stands for all elements at once; use gw.where, &, | and ~")

    def __repr__(self) -> str:
        return f"<gridwave.Expr of {self.dtype}>"


class Position:
    """Where an element lies: the second argument of a callback.

    >>> gw.fft.fft(np.zeros(4), store=lambda value, at: at.frequency(0))
    array([ 0.  ,  0.25, -0.5 , -0.25])
    >>> gw.fft.fft(np.zeros(4), store=lambda value, at: at.shape[0] - at.index(0))
    array([4, 3, 2, 1], dtype=int32)
    """

    __module__ = "gridwave"
    __slots__ = ("_site", "_trace")
    _site: _core.Site
    _trace: Trace

    def __init__(self) -> None:
        raise TypeError("a Position comes only from a callback's arguments")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape that the callback runs over."""
        return self._site.shape

    def index(self, axis: int) -> Expr:
        """The element's index on `axis`, as int32."""
        return self._trace.expr(self._site.index(axis_of(axis, len(self.shape))))

    def frequency(self, axis: int, *, dtype: Any = None) -> Expr:
        """That index's frequency in cycles per sample, by default in the data's precision."""
        real = self._trace.real if dtype is None else precision_of(dtype)
        return self._trace.expr(
            self._site.frequency(axis_of(axis, len(self.shape)), real == "float64")
        )


Callback: TypeAlias = Callable[[Expr, Position], Any]


class Trace:
    """One run of a callback. If it `copies`, the arrays that it reads may change afterwards."""

    def __init__(self, call: Call, real: str, copies: bool) -> None:
        self.real, self.upload = real, call.upload
        self._call, self._copies = call, copies
        self._taken: dict[int, tuple[Any, _core.Tensor]] = {}

    def run(self, callback: Callback, site: _core.Site, name: str) -> Any:
        if not callable(callback):
            raise TypeError(f"{name} is a {type(callback).__name__}; use a function of (value, at)")
        position = object.__new__(Position)
        position._site, position._trace = site, self
        result = callback(self.expr(site.value), position)
        if result is None:
            raise TypeError(f"{name} returned None; return the new value")
        return result

    def expr(self, value: Value) -> Expr:
        made = object.__new__(Expr)
        made._value, made._trace = value, self
        return made

    def take(self, array: Any) -> Value:
        if isinstance(array, Expr):
            return array._value
        if not self._copies:
            return self._call.take(array)
        if id(array) not in self._taken:
            self._taken[id(array)] = (array, self._call.take(array).copy())
        return self._taken[id(array)][1]
