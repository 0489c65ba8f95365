"""NUFFTs of every type, and gridding."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

from gridwave import _planning
from gridwave._arguments import length_of, several
from gridwave._call import Call
from gridwave._core import Routine, Tensor
from gridwave._held import Held
from gridwave._traced.callbacks import Replay, StandIns, callables
from gridwave._traced.framework import Array, Framework, Lengths, Spec, broadcast
from gridwave._traced.linear import Linear, chain, scale
from gridwave._traced.operation import Operation
from gridwave._traced.sides import Located
from gridwave._types import COMPLEX_OF, PRECISION


@dataclasses.dataclass(frozen=True, kw_only=True)
class Nufft(Operation):
    """The inputs are the values, the points and any frequencies, the last two as (..., d, M).

    Opposite the points lie "modes" or "cells", with the `lengths`, or "frequencies".
    """

    kind: str
    from_points: bool
    plus: bool
    tolerance: float | None = None
    deterministic: bool = False
    mode_order: str = "centred"
    periods: tuple[float, ...] | None = None
    half: bool = False

    @property
    def waits(self) -> bool:
        return not self.is_planned

    @property
    def sides(self) -> int:
        return 1 + (self.kind == "frequencies")

    @property
    def kept(self) -> Lengths:
        """The shape of the modes or the cells."""
        return (*self.lengths[:-1], self.lengths[-1] // 2 + 1) if self.half else self.lengths

    def result(self, *inputs: Spec) -> Spec:
        sides, (shape, dtype) = self.side_shapes(inputs[1:]), inputs[0]
        ends = [sides[0][-1:], self.kept or sides[1][-1:]]
        item, other = ends if self.from_points else ends[::-1]
        if tuple(shape[-len(item) :]) != tuple(item):
            raise ValueError(
                f"the values have the shape {tuple(shape)} where the last axes must be {item}"
            )
        batch = broadcast(shape[: -len(item)], *(side[:-2] for side in sides))
        real = PRECISION[dtype]
        return Spec(
            (*batch, *other), real if self.half and not self.from_points else COMPLEX_OF[real]
        )

    def cores(self, *inputs: Spec) -> tuple[Sequence[int], int]:
        ranks = [1, len(self.lengths) or 1]
        return [ranks[not self.from_points], 2, 2], ranks[self.from_points]

    def routine(self, dtype: str) -> Routine:
        layout = {"grid": self.lengths, "is_gridding": self.kind == "cells"}
        layout |= {"from_points": self.from_points, "is_plus": self.plus}
        layout["takes_reals"] = self.half and self.from_points
        options = {**vars(self), "batch": None}
        return Routine.nufft(
            layout, options, (self.held.plan(dtype), self.held.tensors) if self.held else None
        )

    def run_directly(self, library: Any, first: Array, *others: Array) -> Array | None:
        return self.held and _planning.run_directly(
            self.held, self.from_points, library, first, self.plus
        )

    def adjoint(self, fw: Framework, cotangent: Array, *others: Array) -> Array:
        opposite = self.but(from_points=not self.from_points, plus=not self.plus)
        if not self.half:
            return fw.bind(opposite, cotangent, *others)
        # A type 2 counts each mode that has a mirror image twice.
        modes = fw.arange(self.kept[-1], "int32")
        is_mirrored = (modes > 0) & (2 * modes < self.lengths[-1])
        copies = 1 + fw.cast(is_mirrored, PRECISION[fw.dtype(cotangent)])
        if self.from_points:
            return fw.bind(opposite, cotangent / copies, *others)
        return fw.bind(opposite, cotangent.real, *others) * copies

    def derivative(
        self, fw: Framework, number: int, inputs: Sequence[Array], result: Array
    ) -> Linear | None:
        """That in a side is `i sign` times the transform, weighted by the other's coordinates."""
        values, *sides = inputs
        if number == 0:
            return self.linear(fw, *sides)
        if self.kind == "cells":
            raise TypeError("a GriddingPlan has no derivative in its points; detach them")
        real, unit = PRECISION[fw.dtype(values)], 1j if self.plus else -1j
        specs = [fw.spec(array) for array in inputs]
        batch_rank = len(self.result(*specs).shape) - self.cores(*specs)[1]

        def leading(side: Array) -> Array:
            """The coordinates, on an axis before the whole batch."""
            added = [None] * (batch_rank + 2 - side.ndim)
            return fw.cast(fw.function("moveaxis")(side, -2, 0)[(slice(None), *added)], real)

        other = (
            leading(sides[2 - number])
            if len(sides) == 2
            else self._wavenumbers(fw, real, batch_rank)
        )
        if self.from_points == (number == 1):
            middle = [scale(fw, values), self.linear(fw, *sides), scale(fw, other * unit)]
        else:
            middle = [scale(fw, fw.bind(self, other * unit * values, *sides))]
        first = Linear(leading, lambda cotangent: fw.function("moveaxis")(cotangent, 0, -2))
        return chain(first, *middle, Linear(lambda x: x.sum(0), lambda x: x[None]))

    def gradient_directly(
        self, fw: Framework, number: int, first: Array, cotangent: Array
    ) -> Array | None:
        if number == 0 or self.held is None or self.kind == "cells" or self.half:
            return None
        with Call(first) as call:
            values = _planning.complex_input(call, first, "float32")
            axes = self.held.plan(values.dtype).gradients(
                self.from_points, number == 1, values, call.take(cotangent), self.plus
            )
            gradient = call.give(axes)
        return fw.function("moveaxis")(gradient, 0, -2)

    def _wavenumbers(self, fw: Framework, real: str, batch_rank: int) -> Array:
        rank, axes = len(self.lengths), []
        for axis, (length, period) in enumerate(
            zip(self.kept, self.periods or [math.tau] * rank, strict=True)
        ):
            index = fw.arange(length, "int32")
            modes = (index + length // 2) % length if self.mode_order == "fft" else index
            modes = index if self.half and axis == rank - 1 else modes - length // 2
            line = fw.cast(modes, real) * (math.tau / period)
            axes.append(fw.xp.broadcast_to(fw.along(line, axis - rank), self.kept))
        return fw.xp.stack(axes)[(slice(None), *[None] * batch_rank)]


def transform(
    fw: Framework,
    values: Any,
    points: Any,
    out: Any,
    job: Mapping[str, Any],
    callbacks: Mapping[str, Any],
) -> Array:
    kind, from_points, grid = job["kind"], job["from_points"], job["grid"]
    located = Located(fw, points, None if grid is None else length_of(grid))
    real = job.get("precision") or located.precision
    data, rank = (
        fw.inexact(values, real) if callbacks["load"] is None else fw.take(values),
        located.shapes[0][-2],
    )
    if half := bool(job.get("half")):
        _planning.check_half(fw.dtype(data), from_points, callbacks)
    if grid is None:
        grid = () if kind == "frequencies" else _planning.modes_of(data.shape, rank, half)
    lengths = tuple(several(fw.length, kind, grid, rank)) if kind != "frequencies" else ()
    options = _planning.options_of(job, rank)
    fields = {name: options[name] for name in ("tolerance", "deterministic", "mode_order", "half")}
    periods = options["periods"] and tuple(options["periods"])
    operation = Nufft(
        kind=kind,
        from_points=from_points,
        plus=job["plus"],
        lengths=lengths,
        periods=periods,
        **fields,
    )
    replays = {}

    def hold(sides: list[Tensor]) -> Held:
        each = _planning.transforms_per_set(
            sides[0].shape[:-2], data.shape, operation.cores()[0][0]
        )
        # A single call's plan also serves its derivatives.
        own = options if "precision" in job else {**options, "batch": (2 + rank) * each}
        held = _planning.hold(None, sides, kind, lengths, own)
        held.plan(fw.dtype(data) if fw.dtype(data) in PRECISION else "float64")
        return held

    if any(callback is not None for callback in callbacks.values()):
        with StandIns(fw, data) as call:
            like = call.like(data)
            ends = _planning.Ends(
                call, like, located.shapes, lengths, from_points, options, callables(callbacks)
            )
        replays = {stage: Replay(fw, trace, call) for stage, trace in ends.traces.items()}
        if "load" in replays:
            data = replays["load"](fw.xp.broadcast_to(data, ends.input_shape), ends.dtype)
    sides = located.sides(hold)
    result = fw.bind(operation.but(**sides.fields), data, *sides.inputs)
    return fw.write(replays["store"](result, ends.stored) if "store" in replays else result, out)


def sort(fw: Framework, points: Any, job: Mapping[str, Any]) -> None:
    """Checks a plan's points, and plans for them if they can be read."""
    located = Located(fw, points, None)
    options = _planning.options_of(job, located.shapes[0][-2])

    def hold(sides: list[Tensor]) -> Held:
        held = _planning.hold(None, sides, job["kind"], job["grid"] or (), options)
        held.plan(job["precision"] or sides[0].dtype)
        return held

    located.sides(hold)
