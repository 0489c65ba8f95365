"""How a call leaves `torch.compile`'s reading of Python, as one node that is traced by running it.

Such a node takes only tensors, numbers and containers. So a plan becomes its arrays, and a
callback its steps.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

import torch

from gridwave._expr import Step
from gridwave._held import Held, Kept, Learnt
from gridwave._operators import Operators
from gridwave._traced import solver
from gridwave._traced.framework import Array
from gridwave._types import name_of
from gridwave.torch import _framework

NAME, keep, may_change = _framework.NAME, _framework.keep, _framework.may_change

#: In place of a callback, it asks for an array like the one that the callback would see.
_ASK = "ask"
#: NumPy's names for a tensor's operators.
_METHODS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "remainder": "remainder",
    "pow": "power",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}


class _Answer(Exception):
    pass


def _answer(value: Any, at: Any) -> NoReturn:
    raise _Answer(at.shape, value.dtype.name)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _node(name: str, *arguments: Any) -> Array:
    callbacks = arguments[-1]
    if name not in ("fft", "nufft") or not any(isinstance(own, str) for own in callbacks.values()):
        return _framework.call(name, *arguments)
    asking = {stage: _answer if isinstance(own, str) else own for stage, own in callbacks.items()}
    try:
        return _framework.call(name, *arguments[:-1], asking)
    except _Answer as answer:
        shape, dtype = answer.args
        return next(_framework.tensors(arguments)).new_empty(shape, dtype=getattr(torch, dtype))


def _portable(given: Any) -> Any:
    if isinstance(given, (tuple, list)):
        return tuple([_portable(item) for item in given])
    if isinstance(given, dict):
        return {name: _portable(item) for name, item in given.items()}
    if isinstance(given, Learnt):
        return _portable(given.given)
    if isinstance(given, Held):
        return {"held": _portable(given.sides)}
    if isinstance(given, Kept) and given.array is None:
        raise TypeError("torch.compile cannot hold this plan; make it from tensors")
    return given.array if isinstance(given, Kept) else given


class _Recorder:
    """The steps of a callback, and its `at`."""

    def __init__(self, ask: Callable[[], Array]) -> None:
        self.steps: list[Step] = []
        self.ask = ask
        self.seen: tuple[int, ...] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        self.seen = tuple(self.ask().shape)
        return self.seen

    def index(self, axis: int) -> _Symbol:
        return self.record(("index", axis))

    def frequency(self, axis: int, *, dtype: Any = None) -> _Symbol:
        return self.record(("frequency", axis, None if dtype is None else name_of(dtype)))

    def record(self, step: Step) -> _Symbol:
        self.steps.append(step)
        return _Symbol(self, len(self.steps) - 1)

    def number(self, operand: Any) -> int:
        return (
            operand.step if isinstance(operand, _Symbol) else self.record(("plain", operand)).step
        )


class _Symbol(Operators):
    """Stands for an Expr."""

    _RANK: ClassVar[int] = 1

    def __init__(self, recorder: _Recorder, step: int) -> None:
        self.recorder, self.step = recorder, step

    @property
    def dtype(self) -> Any:
        if self.step:
            raise TypeError("under torch.compile, only a callback's first argument has a dtype")
        return self.recorder.ask().dtype

    @classmethod
    def __torch_function__(
        cls, function: Any, _: Any, operands: Any, options: Any = None
    ) -> _Symbol:
        """An operator with a tensor on either side comes here, as one of that tensor's methods."""
        name = function.__name__.strip("_")
        if name not in _METHODS and name.startswith("r"):
            name, operands = name[1:], operands[::-1]
        own = operands[0] if isinstance(operands[0], _Symbol) else operands[1]
        return own._compute(_METHODS[name], *operands)

    def __array__(self) -> NoReturn:
        raise TypeError("an Expr holds no values; use it only in elementwise operations")

    def _compute(self, name: str, *operands: Any) -> _Symbol:
        return self.recorder.record((name, *[self.recorder.number(own) for own in operands]))


class _Attached(torch.autograd.Function):  # type: ignore[misc]
    """A solution, whose derivative reaches all else through its residual. Compiled, it has one."""

    @staticmethod
    def forward(context: Any, solution: Array, residual: Array, inverse: Any) -> Array:
        context.inverse = inverse
        return solution.clone()

    @staticmethod
    def backward(context: Any, cotangent: Array) -> tuple[Array | None, ...]:
        return None, context.inverse(cotangent), None


class _Inlined(_framework.Torch):
    def solve(
        self, operator: Callable[[Array], Array], right_side: Array, start: Array, iterate: Any
    ) -> Array:
        with torch.no_grad():
            solution = iterate(operator, right_side, start)
        if not torch.is_grad_enabled():
            return solution
        return _Attached.apply(
            solution, right_side - operator(solution), lambda own: iterate(operator, own, None)
        )


def call(name: str, *arguments: Any) -> Array:
    if name == "conjugate_gradients":
        return solver.conjugate_gradients(_Inlined(arguments[0].device), *arguments)
    if name not in ("fft", "nufft"):
        return _node(name, *_portable(arguments))
    others, recorded = _portable(arguments[:-1]), {stage: None for stage in arguments[-1]}
    for stage, callback in arguments[-1].items():
        recorded[stage] = (
            _recorded(callback, stage, name, others, recorded)
            if not isinstance(callback, (dict, torch.Tensor)) and callable(callback)
            else _portable(callback)
        )
    return _node(name, *others, recorded)


def _recorded(callback: Any, stage: str, name: str, others: Any, earlier: dict[str, Any]) -> Any:
    at = _Recorder(lambda: _node(name, *others, {**earlier, stage: _ASK}))
    at.record(("positive", at.number(callback(at.record(("value",)), at))))
    return {"steps": _portable(at.steps), "shape": at.seen}


def sample(array: Array) -> None:
    return None
