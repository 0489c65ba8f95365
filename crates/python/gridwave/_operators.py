"""What arrays and expressions share: Python's operators, and NumPy's elementwise functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from gridwave import _core
from gridwave._attached import to_host
from gridwave._call import Call
from gridwave._elementwise import FUNCTIONS, NOT_UFUNCS
from gridwave._libraries import PLAIN
from gridwave._types import Value, name_of

if TYPE_CHECKING:
    from typing_extensions import Self


def is_operand(other: Any) -> bool:
    return isinstance(other, PLAIN) or hasattr(other, "__array__") or hasattr(other, "__dlpack__")


def _operator(name: str, *, is_reflected: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: Operators, other: Any) -> Any:
        if not is_operand(other):
            return NotImplemented
        return apply(name, *((other, self) if is_reflected else (self, other)))

    return method


class Operators:
    __slots__ = ()
    #: Of several operands, the one with the highest rank does the operation.
    _RANK: ClassVar[int]
    __array_priority__ = 1000
    __hash__: ClassVar[None] = None  # type: ignore[assignment]

    if TYPE_CHECKING:

        @property
        def _value(self) -> Value: ...

    def _compute(self, name: str, *operands: Any) -> Self:
        """One of the elementwise functions, of operands among which this is."""
        raise NotImplementedError

    def _delegate(self, function: Callable[..., Any], arguments: Any, options: Any) -> Any:
        """Does a call of NumPy's that Gridwave does not have."""
        raise NotImplementedError

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements, as NumPy's dtype."""
        return np.dtype(self._value.dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._value.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def real(self) -> Self:
        """The real parts."""
        return self._compute("real", self)

    @property
    def imag(self) -> Self:
        """The imaginary parts."""
        return self._compute("imag", self)

    def conj(self) -> Self:
        """The complex conjugates."""
        return self._compute("conjugate", self)

    def astype(self, dtype: Any) -> Self:
        """The values in another type. Towards integers, reals are truncated and saturate."""
        return self._compute("astype", self, name_of(dtype))

    def __neg__(self) -> Self:
        return self._compute("negative", self)

    def __pos__(self) -> Self:
        return self._compute("positive", self)

    def __abs__(self) -> Self:
        return self._compute("absolute", self)

    def __invert__(self) -> Self:
        return self._compute("invert", self)

    __add__, __radd__ = _operator("add"), _operator("add", is_reflected=True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", is_reflected=True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", is_reflected=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", is_reflected=True)
    __floordiv__ = _operator("floor_divide")
    __rfloordiv__ = _operator("floor_divide", is_reflected=True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", is_reflected=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", is_reflected=True)
    __and__ = __rand__ = _operator("bitwise_and")
    __or__ = __ror__ = _operator("bitwise_or")
    __xor__ = __rxor__ = _operator("bitwise_xor")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        if method == "__call__" and not options and ufunc.__name__ in FUNCTIONS:
            # NumPy's scalars arrive from its comparisons as arrays without axes.
            given = (x[()] if type(x) is np.ndarray and not x.ndim else x for x in operands)
            return apply(ufunc.__name__, *given)
        return self._delegate(getattr(ufunc, method), operands, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if not options and NOT_UFUNCS.get(function) == len(arguments):
            return apply(function.__name__, *arguments)
        return self._delegate(function, arguments, options)


def apply(name: str, *operands: Any) -> Any:
    """An elementwise function: an expression if an operand is one, and otherwise an array."""
    own = [operand for operand in operands if isinstance(operand, Operators)]
    if own:
        first = own[0]
        for other in own[1:]:
            first = other if other._RANK > first._RANK else first
        return first._compute(name, *operands)
    numbers = [operand for operand in operands if not isinstance(operand, str)]
    with Call(*numbers) as call:
        if all(isinstance(operand, PLAIN) for operand in numbers):
            operands = (to_host(operands[0]), *operands[1:])
        return call.give(_core.evaluate(FUNCTIONS[name](call, *operands)))
