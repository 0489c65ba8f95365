"""The operations as PyTorch's operators, with their derivatives and their batching.

An operator alone would serve `torch.compile` and `torch.export`, and an `autograd.Function` alone
`torch.func`. So the operator's autograd kernel is such a function, whose forward pass is the
operator.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from gridwave import _dlpack
from gridwave._arguments import count
from gridwave._call import Call
from gridwave._held import BY_ADDRESS, Held, Kept, Learnt
from gridwave._libraries import foreign
from gridwave._traced import ENTRIES
from gridwave._traced.framework import Array, Framework
from gridwave._traced.linear import added
from gridwave._traced.operation import Operation, parse
from gridwave._types import STORED
from gridwave.torch import _solver

NAME = "torch"
_LIBRARY: Any = foreign("torch")
#: The most inputs of an operation. A list of them would shut out `is_grads_batched`.
_INPUTS = 7
_RENAMED = {
    "conjugate": "conj",
    "equal": "eq",
    "moveaxis": "movedim",
    "invert": "logical_not",
    "power": "pow",
    "rint": "round",
}
_NAMES = {
    own: str(own).removeprefix("torch.")
    for own in vars(torch).values()
    if isinstance(own, torch.dtype)
}
_FUNCTORCH = torch._C._functorch


class Torch(Framework):
    xp = torch
    has_complex32 = True

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def bind(self, operation: Operation, *inputs: Array) -> Array:
        if torch._C._are_functorch_transforms_active():
            if _FUNCTORCH.peek_interpreter_stack().key() != _FUNCTORCH.TransformType.Functionalize:
                return _Composable.apply(operation, *inputs)
        elif all(map(_LIBRARY.is_real, inputs)) and not torch.overrides.has_torch_function(inputs):
            return (_Function.apply if _is_differentiated(inputs) else _run)(operation, *inputs)
        return _dispatch(operation, inputs)

    def is_array(self, given: Any) -> bool:
        return isinstance(given, torch.Tensor)

    def dtype(self, array: Array) -> str:
        return _NAMES[array.dtype]

    def cast(self, array: Array, dtype: str) -> Array:
        own = getattr(torch, dtype)
        return array if array.dtype == own else array.to(own)

    def from_host(self, host: Any, is_plain: bool) -> Array:
        array = torch.from_numpy(np.array(host, host.dtype.newbyteorder("="), order="C"))
        return array.to(self.device) if is_plain else array

    def from_kept(self, kept: Kept) -> Array:
        if isinstance(kept.array, np.ndarray):
            return torch.from_numpy(kept.array)
        return (
            torch.from_dlpack(_dlpack.Producer(kept.tensor)) if kept.array is None else kept.array
        )

    def scalar(self, number: complex, dtype: str) -> Array:
        return torch.full((), number, dtype=getattr(torch, dtype), device=self.device)

    def arange(self, length: int, dtype: str) -> Array:
        return torch.arange(length, dtype=getattr(torch, dtype), device=self.device)

    def pad(self, array: Array, axis: int, after: int) -> Array:
        return torch.nn.functional.pad(array, [0, 0] * (-1 - axis) + [0, after])

    def length(self, name: str, value: Any) -> int:
        return value if isinstance(value, torch.SymInt) else count(name, value)

    def function(self, name: str) -> Callable[..., Array]:
        if name == "imag":
            return lambda x: x.imag if x.is_complex() else torch.zeros_like(x)
        return super().function(_RENAMED.get(name, name))

    def sample(self, array: Array) -> Array | None:
        return sample(array)

    def parameters(self, held: Held) -> Sequence[Array]:
        return [self.from_kept(side) for side in held.sides]

    def each(self, function: Callable[..., Array], arrays: Sequence[Array]) -> Array:
        return torch.stack([function(*entries) for entries in zip(*arrays, strict=True)])

    def repeat(self, steps: int, step: Callable[[Any], Any], state: Any) -> Any:
        for _ in range(steps):
            state = step(state)
        return state

    def solve(
        self, operator: Callable[[Array], Array], right_side: Array, start: Array, iterate: Any
    ) -> Array:
        return _solver.solve(operator, right_side, start, iterate)

    def write(self, result: Array, out: Any) -> Array:
        if out is None:
            return result
        if not isinstance(out, torch.Tensor) or out.dtype != result.dtype:
            raise TypeError(f"the destination must be a tensor of {result.dtype}, as the result is")
        if out.shape != result.shape:
            raise ValueError(
                f"the destination has shape {tuple(out.shape)} but the result {tuple(result.shape)}"
            )
        return out.copy_(result)


def tensors(given: Any) -> Iterator[torch.Tensor]:
    if isinstance(given, (tuple, list, dict)):
        for item in given.values() if isinstance(given, dict) else given:
            yield from tensors(item)
    elif isinstance(given, (Learnt, Kept, Held)):
        yield from tensors(
            given.given
            if isinstance(given, Learnt)
            else given.sides
            if isinstance(given, Held)
            else given.array
        )
    elif isinstance(given, torch.Tensor):
        yield given


def call(name: str, *arguments: Any) -> Array:
    first = next(tensors(arguments), None)
    return ENTRIES[name](Torch(torch.device("cpu") if first is None else first.device), *arguments)


def keep(given: Any) -> Any:
    """What a plan holds of an argument that is not sorted or copied at once."""
    if isinstance(given, (tuple, list)):
        return tuple([keep(item) for item in given])
    if isinstance(given, torch.Tensor):
        return given if given.requires_grad else given.clone()
    return given.copy() if isinstance(given, np.ndarray) else given


def may_change(given: Any) -> bool:
    """Whether an optimiser may move what a plan holds."""
    if isinstance(given, (tuple, list)):
        return any(may_change(item) for item in given)
    if isinstance(given, Learnt):
        return may_change(given.given)
    return isinstance(given, torch.Tensor) and given.requires_grad


def sample(array: Array) -> Array | None:
    is_known = _LIBRARY.is_real(array) and not torch._C._are_functorch_transforms_active()
    return array.detach() if is_known else None


def _is_differentiated(inputs: Sequence[Array]) -> bool:
    is_recorded = torch.is_grad_enabled() and any(array.requires_grad for array in inputs)
    return is_recorded or _LIBRARY.has_tangents()


def _run(operation: Operation, *inputs: Array) -> Array:
    """Runs the routine, on tensors that are their memory."""
    if operation.held is not None:
        inputs = inputs[: -operation.sides]
    if (result := operation.run_directly(_LIBRARY, *inputs)) is not None:
        return result
    with Call(inputs[0], keeps=STORED) as own:
        taken = [own.take(array) for array in inputs]
        return own.give(operation.routine(taken[0].dtype).run(taken))


def _dispatch(operation: Operation, inputs: Sequence[Array]) -> Array:
    operator = torch.ops.gridwave.run_and_wait if operation.waits else torch.ops.gridwave.run
    return operator.default(operation.text(), operation.lengths, *inputs)


def _forward(operation: Operation, *inputs: Array) -> Array:
    if all(map(_LIBRARY.is_real, inputs)):
        return _run(operation, *inputs)
    with torch._C._AutoDispatchBelowAutograd():
        return _dispatch(operation, inputs)


def _remember(context: Any, arguments: Sequence[Any], result: Array) -> None:
    operation, *inputs = arguments
    fw = Torch(result.device)
    context.operation, context.device = operation, result.device
    context.spec, context.result = fw.spec(inputs[0]), fw.spec(result)
    context.set_materialize_grads(False)
    # The first input is large, and most often only the other inputs' derivatives read it.
    has_others = any(context.needs_input_grad[2:])
    first = inputs[0] if has_others or not operation.is_linear else None
    last = result if (has_others and operation.reads_result) or not operation.is_linear else None
    if _LIBRARY.has_tangents():
        context.save_for_forward(*inputs, result)
    context.save_for_backward(first, *inputs[1:], last)


def _saved(context: Any) -> tuple[Torch, list[Any], Array]:
    first, *others, result = context.saved_tensors
    return Torch(context.device), [context.spec if first is None else first, *others], result


def _backward(context: Any, cotangent: Array) -> tuple[Array | None, ...]:
    operation, (fw, inputs, result) = context.operation, _saved(context)
    gradients: list[Array | None] = [None] * len(inputs)
    for number, is_needed in enumerate(context.needs_input_grad[1:]):
        if not is_needed or cotangent is None:
            continue
        gradient = None
        if number and not torch.is_grad_enabled() and not _LIBRARY.tracer(cotangent):
            gradient = operation.gradient_directly(fw, number, inputs[0], cotangent)
        if gradient is None and (derivative := operation.derivative(fw, number, inputs, result)):
            gradient = derivative.adjoint(cotangent)
        if gradient is not None:
            gradients[number] = fw.fitted(
                gradient, fw.spec(inputs[number]) if number else context.spec
            )
    return None, *gradients


def _push_forward(context: Any, _: None, *tangents: Array) -> Array:
    operation, (fw, inputs, result), terms = context.operation, _saved(context), []
    for number, tangent in enumerate(tangents):
        if tangent is not None and (derivative := operation.derivative(fw, number, inputs, result)):
            terms.append(derivative.forward(tangent))
    return fw.shaped(added(terms), context.result) if terms else torch.zeros_like(result)


def _batch(
    _: Any,
    axes: Sequence[int | None],
    operation: Operation,
    *inputs: Array,
    kind: type[Torch] = Torch,
) -> tuple[Array, int]:
    own = axes[1:]
    moved = [
        array if axis is None else array.movedim(axis, 0)
        for array, axis in zip(inputs, own, strict=True)
    ]
    return operation.batched(kind(inputs[0].device), moved, [axis is not None for axis in own]), 0


class _Function(torch.autograd.Function):  # type: ignore[misc]
    """A call of it costs half as much as one of the form that `torch.func` needs."""

    @staticmethod
    def forward(context: Any, *arguments: Any) -> Array:
        result = _forward(*arguments)
        _remember(context, arguments, result)
        return result

    backward, jvp = staticmethod(_backward), staticmethod(_push_forward)


def record_linear(
    run: Callable[..., Array | None],
    adjoint: Callable[[Array, Array | None], Array],
    first: Array,
    factors: Array | None,
    *options: Any,
) -> Array | None:
    """A usual call that is linear in a real `first` tensor, whose gradient alone is asked for.

    It takes the host much less time than an operation. Any other call gives None.
    """
    is_usual = (
        first.requires_grad
        and not (first.is_complex() or torch._C._are_functorch_transforms_active())
        and not (_LIBRARY.has_tangents() or torch.overrides.has_torch_function((first,)))
    )
    result = run(first.detach(), factors, *options) if is_usual else None
    return None if result is None else _Linear.apply(first, ([result], adjoint, factors))


class _Linear(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, _: Array, known: tuple[list[Array], Any, Array | None]) -> Array:
        results, context.adjoint, factors = known
        context.save_for_backward(factors)
        return results.pop()

    @staticmethod
    def backward(context: Any, cotangent: Array) -> tuple[Array, None]:
        return context.adjoint(cotangent, *context.saved_tensors), None


class _Composable(torch.autograd.Function):  # type: ignore[misc]
    forward, setup_context = staticmethod(_forward), staticmethod(_remember)
    backward, jvp, vmap = staticmethod(_backward), staticmethod(_push_forward), staticmethod(_batch)


def _kernel(work: Callable[..., Any], text: str, lengths: Sequence[int], *given: Array) -> Any:
    """Calls `work` with an operator's operation and its inputs."""
    inputs = [array for array in given if array is not None]
    return work(parse(text).but(lengths=tuple(lengths)), *inputs)


def _execute(operation: Operation, *inputs: Array) -> Array:
    if operation.is_planned:
        operation = operation.but(held=BY_ADDRESS.get(inputs[-operation.sides].data_ptr()))
    with torch.no_grad(), torch.autograd.forward_ad._set_fwd_grad_enabled(False):
        return _run(operation, *inputs)


def _imagine(operation: Operation, *inputs: Array) -> Array:
    shape, dtype = operation.result(*map(Torch(inputs[0].device).spec, inputs))
    return inputs[0].new_empty(shape, dtype=getattr(torch, dtype))


def _record(operation: Operation, *inputs: Array) -> Array:
    if _is_differentiated(inputs):
        return _Function.apply(operation, *inputs)
    with torch._C._AutoDispatchBelowAutograd():
        return _dispatch(operation, inputs)


class _Dispatching(Torch):
    """Inside the dispatcher, where an `autograd.Function` cannot be batched."""

    def bind(self, operation: Operation, *inputs: Array) -> Array:
        return _dispatch(operation, inputs)


def _map(
    info: Any, axes: Sequence[int | None], text: str, lengths: Sequence[int], *given: Array
) -> Any:
    def work(operation: Operation, *inputs: Array) -> Any:
        return _batch(info, axes[1 : 2 + len(inputs)], operation, *inputs, kind=_Dispatching)

    return _kernel(work, text, lengths, *given)


_OPERATORS = torch.library.Library("gridwave", "DEF")
_OTHERS = ", ".join(f"Tensor? input{number}=None" for number in range(1, _INPUTS))
for _name, _tags in {"run": [], "run_and_wait": [torch.Tag.cudagraph_unsafe]}.items():
    _schema = f"{_name}(str operation, SymInt[] lengths, Tensor input0, {_OTHERS}) -> Tensor"
    _OPERATORS.define(_schema, tags=[torch.Tag.pt2_compliant_tag, *_tags])
    _OPERATORS.impl(_name, functools.partial(_kernel, _execute), "CompositeExplicitAutograd")
    _OPERATORS.impl(_name, functools.partial(_kernel, _record), "Autograd")
    torch.library.register_fake(
        f"gridwave::{_name}", functools.partial(_kernel, _imagine), lib=_OPERATORS
    )
    torch.library.register_vmap(f"gridwave::{_name}", _map, lib=_OPERATORS)
