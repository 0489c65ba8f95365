"""The tracing of callbacks."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn, TypeAlias

from gridwave import _core, _writes
from gridwave._arguments import axis_of
from gridwave._attached import to_host
from gridwave._call import Call
from gridwave._core import Tensor
from gridwave._elementwise import FUNCTIONS
from gridwave._libraries import PLAIN
from gridwave._operators import Operators
from gridwave._types import PRECISION, SINGLE_OF, Value, cast, precision_of

#: One step of a callback, which pickles hold too: ("value",), ("index", axis), ("plain", data),
#: ("frequency", axis, dtype), ("array", array), or the name of a NumPy function with the numbers
#: of the earlier steps that are its arguments.
Step: TypeAlias = tuple[Any, ...]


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
    __slots__ = ("_step", "_trace", "_value")
    _RANK = 1
    _step: int
    _trace: Trace
    _value: Value

    def __init__(self) -> None:
        raise TypeError("an Expr comes only from a callback's arguments")

    def _compute(self, name: str, *operands: Any) -> Expr:
        return self._trace.apply(name, operands)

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
    __slots__ = ("_trace",)
    _trace: Trace

    def __init__(self) -> None:
        raise TypeError("a Position comes only from a callback's arguments")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape that the callback runs over."""
        self._trace.has_seen_shape = True
        return self._trace.site.shape

    def index(self, axis: int) -> Expr:
        """The element's index on `axis`, as int32. Arithmetic that outgrows that gives int64."""
        site = self._trace.site
        axis = axis_of(axis, len(site.shape))
        return self._trace.record(("index", axis), site.index(axis))

    def frequency(self, axis: int, *, dtype: Any = None) -> Expr:
        """That index's frequency in cycles per sample, by default in the data's precision."""
        site, real = self._trace.site, self._trace.real if dtype is None else precision_of(dtype)
        axis = axis_of(axis, len(site.shape))
        return self._trace.record(
            ("frequency", axis, real), site.frequency(axis, real == "float64")
        )


Callback: TypeAlias = Callable[[Expr, Position], Any]


def replay(steps: Sequence[Step], value: Expr, at: Position) -> Any:
    """The callback that takes the `steps`, and returns the last one's result."""
    done: list[Any] = []
    for name, *arguments in steps:
        if name in FUNCTIONS:
            done.append(value._compute(name, *(done[step] for step in arguments)))
        elif name == "index":
            done.append(at.index(*arguments))
        elif name == "frequency":
            done.append(at.frequency(arguments[0], dtype=arguments[1]))
        else:
            done.append(value if name == "value" else arguments[0])
    return done[-1]


class _Scope(NamedTuple):
    """Where a step's operands come from. Its arrays have been taken already."""

    real: str
    device: _core.Device
    upload: Callable[[Any], Tensor]
    is_fused: bool = True

    def take(self, array: Value) -> Value:
        return array


class Trace:
    """One run of a callback at a site, and the steps that it took.

    If it `copies`, the arrays that it reads may change afterwards. Otherwise it must hear of each
    write until its transform is planned.

    What is computed from indices and numbers alone has no precision of its own. As in NumPy it is
    double, which the phase of a long chirp needs, until it meets the data or is returned.
    """

    def __init__(self, call: Call, site: _core.Site, real: str, copies: bool) -> None:
        self.site, self.real = site, real
        self.scope = _Scope(real, call.device, call.upload)
        self._is_single = real == "float32" and call.device.supports_float64
        #: The steps that read nothing but indices and numbers.
        self._free: set[int] = set()
        self.steps: list[Step] = []
        #: The type of each step that is computed.
        self.dtypes: dict[int, str] = {}
        self.has_seen_shape = False
        #: Whether an array changed after it was read, so that only a replay is right.
        self.is_stale = False
        self._call, self._copies = call, copies
        self._taken: dict[Tensor, Tensor] = {}

    @property
    def recording(self) -> Callback:
        return functools.partial(replay, self.steps)

    def run(self, callback: Callback, name: str) -> Any:
        """The callback's result, as an operand."""
        if not callable(callback):
            raise TypeError(f"{name} is a {type(callback).__name__}; use a function of (value, at)")
        position = object.__new__(Position)
        position._trace = self
        result = callback(self.record(("value",), self.site.value), position)
        if result is None:
            raise TypeError(f"{name} returned None; return the new value")
        step, operand = self._operand(result)
        if step != len(self.steps) - 1:
            self.steps.append(("positive", step))
        return self._rounded(step, operand)

    def record(self, step: Step, value: Value) -> Expr:
        made = object.__new__(Expr)
        made._step, made._value, made._trace = len(self.steps), value, self
        self.dtypes[len(self.steps)] = value.dtype
        self.steps.append(step)
        if step[0] == "index":
            self._free.add(made._step)
        return made

    def apply(self, name: str, given: Sequence[Any]) -> Expr:
        steps, operands = zip(*map(self._operand, given), strict=True)
        is_free, scope = self._free.issuperset(steps), self.scope
        if is_free and self._is_single:
            scope = scope._replace(real="float64")
        elif not is_free:
            operands = tuple(map(self._rounded, steps, operands))
        made = self.record((name, *steps), FUNCTIONS[name](scope, *operands))
        if is_free and not (name == "astype" and operands[1] in PRECISION):
            self._free.add(made._step)
        return made

    def _rounded(self, step: int, operand: Any) -> Any:
        if self._is_single and step in self._free and isinstance(operand, _core.Term):
            return cast(operand, SINGLE_OF.get(operand.dtype, operand.dtype))
        return operand

    def before_write(self, memory: Tensor) -> None:
        """Keeps the values that the callback has read there."""
        for source in [source for source in self._taken.copy() if source.meets(memory)]:
            if self._taken.pop(source, None) is source:
                kept, self.is_stale = source.copy(), True
                for number, step in enumerate(self.steps):
                    if step[-1] is source:
                        self.steps[number] = ("array", kept)

    def _operand(self, given: Any) -> tuple[int, Any]:
        if isinstance(given, Expr):
            if given._trace is not self:
                raise ValueError("a callback's value or position is used in another callback")
            return given._step, given._value
        if isinstance(given, (list, tuple, range)):
            # A list may change too.
            step: Step = ("plain", to_host(given).tolist())
        elif given is None or isinstance(given, (*PLAIN, str)):
            step = ("plain", given)
        else:
            source = self._call.take(given)
            if source not in self._taken:
                self._taken[source] = source.copy() if self._copies else source
            step = ("array", self._taken[source])
        if step[0] == "plain":
            self._free.add(len(self.steps))
        self.steps.append(step)
        return len(self.steps) - 1, step[1]


@contextlib.contextmanager
def watching(traces: Mapping[str, Trace]) -> Iterator[None]:
    """Tells the traces, also those that are added, of each write."""

    def before_write(memory: Tensor) -> None:
        for trace in list(traces.values()):
            trace.before_write(memory)

    _writes.WATCHERS.append(before_write)
    try:
        yield
    finally:
        _writes.WATCHERS.remove(before_write)
