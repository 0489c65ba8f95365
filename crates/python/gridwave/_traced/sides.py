"""The points of a call: a plan's, or ones that are sorted here if they can be read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gridwave import _points
from gridwave._call import Call
from gridwave._core import Tensor
from gridwave._frameworks import framework_of
from gridwave._held import Held, Learnt
from gridwave._traced.framework import Array, Framework, Lengths


class Sides(NamedTuple):
    """An operation's last `inputs`, and its plan."""

    inputs: Sequence[Array]
    held: Held | None = None
    is_planned: bool = False

    @property
    def fields(self) -> dict[str, Any]:
        return {"held": self.held, "is_planned": self.is_planned}

    @property
    def shapes(self) -> list[Lengths]:
        return [tuple(side.shape) for side in (self.held.tensors if self.held else self.inputs)]


def of_plan(fw: Framework, given: Any) -> Sides | None:
    if isinstance(given, Held):
        return Sides(fw.parameters(given), given, True)
    # This is how a plan leaves `torch.compile`.
    return (
        Sides([fw.take(side) for side in given["held"]], None, True)
        if isinstance(given, dict)
        else None
    )


class Located:
    """The points and any frequencies of a call, before it is known what to plan for them."""

    def __init__(self, fw: Framework, given: Any, rank: int | None) -> None:
        self._fw, self._learnt = fw, given if isinstance(given, Learnt) else None
        self._given = given.given if isinstance(given, Learnt) else given
        self._planned, self._fixed = of_plan(fw, given), list[Tensor]()
        self._arrays: list[Array] = []
        if self._planned is not None:
            self.shapes = self._planned.shapes
        elif fw.embeds_plans and framework_of(self._given) is None:
            with Call(*self._given) as call:
                self._fixed = _points.stacked(call, self._given, rank)
            self.shapes = [side.shape for side in self._fixed]
        else:
            self._arrays = [fw.points(self._given[0], rank)]
            rank = self._arrays[0].shape[-2]
            self._arrays += [fw.points(side, rank, "frequencies") for side in self._given[1:]]
            self.shapes = [tuple(side.shape) for side in self._arrays]

    @property
    def precision(self) -> str | None:
        """That of points which are no plan's."""
        if self._arrays:
            return self._fw.dtype(self._arrays[0])
        return self._fixed[0].dtype if self._fixed else None

    def sides(
        self, hold: Callable[[list[Tensor]], Held], adapt: Callable[[Array], Array] = lambda x: x
    ) -> Sides:
        """`hold` plans for arrays of its own, and `adapt` makes traced ones like those."""
        if self._planned is not None:
            return self._planned
        if self._fixed:
            return Sides((), hold(self._fixed), True)
        known = [self._fw.sample(array) for array in self._arrays]
        if self._fw.embeds_plans or any(array is None for array in known):
            return Sides([adapt(array) for array in self._arrays])
        # The graph keeps these copies, so an optimiser's step does not change its gradients.
        copies = [array.clone() for array in self._arrays]
        latest = self._learnt and self._learnt.latest
        if not latest or not all(map(_are_equal, known, latest[0])):
            with Call(*known) as call:
                held = hold([call.take(array).copy() for array in known])
            latest = [array.detach() for array in copies], held
            if self._learnt is not None:
                self._learnt.latest = latest
        return Sides([adapt(array) for array in copies], latest[1], True)


def _are_equal(now: Array, then: Array) -> bool:
    # A tensor's version would miss the writes through `.data`.
    return (now.dtype, now.device) == (then.dtype, then.device) and bool(now.equal(then))
