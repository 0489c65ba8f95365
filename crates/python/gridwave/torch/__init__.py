"""PyTorch's rules for the operations, and a NUFFT plan that follows a model's parameters.

The plain functions use the rules by themselves. Import this module before loading an exported
program, as it defines the operators `torch.ops.gridwave`.

>>> import torch
>>> x = torch.tensor([0.5], dtype=torch.float64, requires_grad=True)
>>> gw.nufft.type2((x,), torch.tensor([0, 0, 1], dtype=torch.complex128)).real.sum().backward()
>>> torch.allclose(x.grad, -x.sin())
True
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch

from gridwave import nufft
from gridwave._arguments import Shape
from gridwave._frameworks import is_compiling
from gridwave._held import Learnt
from gridwave._planning import ModeOrder, Period
from gridwave._types import precision_of
from gridwave.nufft import type1, type2, type3
from gridwave.torch import _framework

__all__ = ["Plan", "type1", "type2", "type3"]

_Points: TypeAlias = Sequence[torch.Tensor] | torch.Tensor


def _is_learnt(tensor: torch.Tensor) -> bool:
    """A parameter counts also while it is frozen."""
    owners = (tensor, tensor._base)
    return tensor.requires_grad or any(isinstance(owner, torch.nn.Parameter) for owner in owners)


def _as_view(tensor: torch.Tensor) -> tuple[Any, ...]:
    """The tensor, or its base and its place there, so that a model's copy views its own base."""
    base = tensor._base
    if base is None or not _is_learnt(base) or base.dtype != tensor.dtype:
        return (tensor,)
    place = tensor.size(), tensor.stride(), tensor.storage_offset() - base.storage_offset()
    return (base, *place) if base.is_contiguous() else (tensor,)


def _from_view(tensor: torch.Tensor, *place: Any) -> torch.Tensor:
    if not place:
        return tensor
    with torch.enable_grad():
        return tensor.as_strided(*place[:2], place[2] + tensor.storage_offset())


class Plan:
    """A `gridwave.nufft.Plan` whose results carry gradients to the values and to the `points`.

    It follows points that are learnt: each call compares them with those that it planned for, and
    plans anew if an optimiser has moved them. Other points it holds as they were when it was made.

    >>> import torch
    >>> plan = gw.torch.Plan(torch.zeros(2, 100), (8, 6))
    >>> plan.type1(plan.type2(torch.ones(8, 6, requires_grad=True))).requires_grad
    True
    """

    def __init__(
        self,
        points: _Points,
        modes: Shape,
        *,
        tolerance: float | None = None,
        mode_order: ModeOrder = "centred",
        period: Period = None,
        deterministic: bool = False,
        batch: int | None = None,
        dtype: Any = None,
    ) -> None:
        self._is_stacked = isinstance(points, torch.Tensor)
        self._given: list[Any] = [points] if self._is_stacked else list(points)
        if not all(isinstance(axis, torch.Tensor) for axis in self._given):
            raise TypeError(f"the points are a {type(self._given[0]).__name__}; use a torch.Tensor")
        self._planned = [tensor.detach().clone() for tensor in self._given]
        options: dict[str, Any] = {
            "mode_order": mode_order,
            "deterministic": deterministic,
            "batch": batch,
        }
        self._plan = nufft.Plan(
            self._points(self._planned),
            modes,
            tolerance=tolerance,
            period=period,
            dtype=dtype,
            **options,
        )
        self._options: dict[str, Any] = {
            **{name: self._plan._job[name] for name in ("tolerance", "period")},
            "modes": self._plan.modes,
            "dtype": None if dtype is None else precision_of(dtype),
            **options,
        }
        self._follows = False
        self._current()

    def _points(self, given: Sequence[torch.Tensor]) -> _Points:
        return given[0] if self._is_stacked else tuple(given)

    def _current(self) -> nufft.Plan:
        """The plan, which begins to follow the points once they are learnt."""
        if not self._follows and any(_is_learnt(tensor) for tensor in self._given):
            learnt, held = Learnt(_framework.NAME, (self._points(self._given),)), self._plan._held
            if not is_compiling() and not isinstance(held, Learnt):
                learnt.latest = (
                    [_framework.Torch(self._given[0].device).from_kept(held.sides[0])],
                    held,
                )
            self._plan._held, self._follows = learnt, True
        return self._plan

    def __getstate__(self) -> dict[str, Any]:
        follows = self._follows or any(map(_is_learnt, self._given))
        given = self._given if follows else self._planned
        own = ("_follows", "_given", "_is_stacked", "_options", "_plan", "_planned")
        return {
            "points": [_as_view(tensor) for tensor in given],
            "is_stacked": self._is_stacked,
            "options": self._options,
            "attributes": {name: value for name, value in vars(self).items() if name not in own},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        given = [_from_view(*view) for view in state["points"]]
        Plan.__init__(self, given[0] if state["is_stacked"] else given, **state["options"])
        vars(self).update(state["attributes"])

    def type1(self, values: torch.Tensor, *, sign: int = +1) -> torch.Tensor:
        """From (..., M) to (..., *modes)."""
        return self._current().type1(values, sign=sign)

    def type2(self, coefficients: torch.Tensor, *, sign: int = -1) -> torch.Tensor:
        """From (..., *modes) to (..., M)."""
        return self._current().type2(coefficients, sign=sign)
