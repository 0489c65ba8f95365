"""The derivatives of a solution, in its right side and in the tensors that its operator reads.

An `autograd.Function` differentiates only in its arguments. So the operator is watched for the
tensors that it reads from outside, which then become arguments.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils import _pytree

from gridwave._traced.framework import Array


class _Reads(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Notes the tensors that come from outside, and replaces some."""

    def __init__(self, own: Array, replacements: Sequence[tuple[Array, Array]] = ()) -> None:
        super().__init__()
        self.outside: dict[int, Array] = {}
        # The tensors are kept, so that their ids stay unique.
        self._inside = {id(own): own}
        self._replacements = {id(old): new for old, new in replacements}

    def __torch_function__(
        self, function: Any, _: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        def read(tensor: Array) -> Array:
            if id(tensor) not in self._inside:
                self.outside[id(tensor)] = tensor
            return self._replacements.get(id(tensor), tensor)

        arguments, options = _pytree.tree_map_only(torch.Tensor, read, (arguments, options or {}))
        result = function(*arguments, **options)
        self._inside.update((id(leaf), leaf) for leaf in _pytree.tree_leaves(result))
        return result


@dataclasses.dataclass(frozen=True)
class _Problem:
    operator: Callable[[Array], Array]
    #: What the operator reads, and derivatives or batches may come with.
    captured: Sequence[Array]
    iterate: Callable[..., Array]

    def apply(self, x: Array, *parameters: Array) -> Array:
        changed = [
            (old, new) for old, new in zip(self.captured, parameters, strict=True) if old is not new
        ]
        if not changed:
            return self.operator(x)
        with _Reads(x, changed):
            return self.operator(x)

    def pullback(self, x: Array, parameters: Sequence[Array], chosen: Sequence[int]) -> Any:
        """The operator's result at `x`, and its adjoint derivative in the `chosen` parameters."""

        def of_chosen(*own: Array) -> Array:
            given = dict(zip(chosen, own, strict=True))
            return self.apply(x, *(given.get(number, old) for number, old in enumerate(parameters)))

        return torch.func.vjp(of_chosen, *(parameters[number] for number in chosen))


class _Solution(torch.autograd.Function):  # type: ignore[misc]
    generate_vmap_rule = True

    @staticmethod
    def forward(problem: _Problem, right_side: Array, start: Array, *parameters: Array) -> Array:
        return problem.iterate(lambda x: problem.apply(x, *parameters), right_side, start)

    @staticmethod
    def setup_context(context: Any, arguments: Sequence[Any], solution: Array) -> None:
        context.problem = arguments[0]
        context.set_materialize_grads(False)
        context.save_for_backward(solution, *arguments[3:])
        context.save_for_forward(solution, *arguments[3:])

    @staticmethod
    def backward(context: Any, cotangent: Array) -> tuple[Array | None, ...]:
        problem, (solution, *parameters) = context.problem, context.saved_tensors
        if cotangent is None:
            return (None,) * (3 + len(parameters))
        back, gradients = _Solution.apply(problem, cotangent, None, *parameters), {}
        if chosen := [
            number for number, is_needed in enumerate(context.needs_input_grad[3:]) if is_needed
        ]:
            gradients = dict(
                zip(chosen, problem.pullback(solution, parameters, chosen)[1](-back), strict=True)
            )
        return None, back, None, *map(gradients.get, range(len(parameters)))

    @staticmethod
    def jvp(context: Any, _: None, tangent: Array, __: Array, *tangents: Array) -> Array:
        problem, (solution, *parameters) = context.problem, context.saved_tensors
        change = torch.zeros_like(solution) if tangent is None else tangent
        if chosen := [number for number, own in enumerate(tangents) if own is not None]:
            # Forward derivatives do not nest, so this is the adjoint of the adjoint.
            response, pullback = problem.pullback(solution, parameters, chosen)
            (moved,) = torch.func.vjp(pullback, response)[1](tuple(tangents[n] for n in chosen))
            change = change - moved
        return _Solution.apply(problem, change, None, *parameters)


def _may_vary(tensor: Array) -> bool:
    has_tangent = torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
    return bool(
        tensor.requires_grad
        or torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        or has_tangent
    )


def solve(
    operator: Callable[[Array], Array], right_side: Array, start: Array, iterate: Any
) -> Array:
    probe = right_side.detach()
    with _Reads(probe) as reads:
        operator(probe)
    captured = [tensor for tensor in reads.outside.values() if _may_vary(tensor)]
    problem = _Problem(operator, captured, iterate)
    if problem.apply(probe, *(tensor.detach() for tensor in captured)).requires_grad:
        raise TypeError(
            "the operator hands a learnt tensor straight to an autograd.Function, which hides it "
            "from the solver; pass it on as `tensor.view_as(tensor)`"
        )
    return _Solution.apply(problem, right_side, start, *captured)
