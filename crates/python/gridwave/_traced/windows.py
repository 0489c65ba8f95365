"""Deposits through a B-spline, and their transpose."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from gridwave._arguments import length_of, several
from gridwave._core import Routine
from gridwave._placing import placing
from gridwave._traced.framework import Array, Framework, Spec
from gridwave._traced.linear import Linear, added, chain, scale
from gridwave._traced.operation import Operation
from gridwave._types import KIND, REAL


@dataclasses.dataclass(frozen=True, kw_only=True)
class Window(Operation):
    """The inputs are the weights or a grid with the `lengths`, and points of the shape (d, M)."""

    from_points: bool
    window: str | None
    extent: tuple[tuple[float, float], ...]
    periodic: tuple[bool, ...]
    deterministic: bool
    #: How often the window is differentiated along each axis.
    derivatives: tuple[int, ...] = (0, 0, 0)

    def result(self, *inputs: Spec) -> Spec:
        (shape, dtype), points = inputs
        if self.from_points:
            return Spec((*shape[:-1], *self.lengths), dtype)
        return Spec((*shape[: -len(self.lengths)], points.shape[-1]), dtype)

    def cores(self, *inputs: Spec) -> tuple[Sequence[int], int]:
        ranks = [1, len(self.lengths)]
        return [ranks[not self.from_points], 2], ranks[self.from_points]

    def routine(self, dtype: str) -> Routine:
        return Routine.window(self.lengths, self.from_points, vars(self), self.derivatives)

    def adjoint(self, fw: Framework, cotangent: Array, *others: Array) -> Array:
        opposite = self.but(from_points=not self.from_points)
        if self.from_points:
            return fw.bind(opposite, cotangent, *others)
        # A deposit refuses weights that are not finite, but a loss scaler must see an overflow.
        finite = fw.xp.where(fw.xp.isfinite(cotangent), cotangent, 0)
        excess = (cotangent - finite).sum(-1)[(..., *[None] * len(self.lengths))]
        return fw.bind(opposite, finite, *others) + excess

    def derivative(
        self, fw: Framework, number: int, inputs: Sequence[Array], result: Array
    ) -> Linear | None:
        values, points = inputs
        if number == 0:
            return self.linear(fw, points)
        line, maps = Spec(tuple(points.shape[1:]), fw.dtype(values)), []
        for axis, (cells, (low, high)) in enumerate(zip(self.lengths, self.extent, strict=True)):
            orders = tuple(order + (own == axis) for own, order in enumerate(self.derivatives))
            slope, density = self.but(derivatives=orders), cells / (high - low)
            if self.from_points:
                maps.append(chain(scale(fw, values * density), slope.linear(fw, points)))
            else:
                maps.append(scale(fw, fw.bind(slope, values, points) * density))
        return Linear(
            lambda tangent: added(
                [own.forward(fw.cast(tangent[axis], line.dtype)) for axis, own in enumerate(maps)]
            ),
            lambda cotangent: fw.xp.stack(
                [fw.fitted(own.adjoint(cotangent), line) for own in maps]
            ),
        )

    def batched(self, fw: Framework, inputs: Sequence[Array], are_batched: Sequence[bool]) -> Array:
        if not are_batched[1]:
            return super().batched(fw, inputs, are_batched)
        if are_batched[0]:
            return fw.each(lambda values, points: fw.bind(self, values, points), inputs)
        return fw.each(lambda points: fw.bind(self, inputs[0], points), inputs[1:])


def _bound(
    fw: Framework,
    from_points: bool,
    values: Array,
    points: Array,
    cells: Sequence[int],
    options: Mapping[str, Any],
) -> Array:
    if KIND[fw.dtype(values)] != REAL:
        raise TypeError(f"got {fw.dtype(values)} where real values are needed; take their parts")
    if points.ndim != 2:
        raise ValueError("the coordinate arrays have batch axes; make them 1-D, or use vmap")
    own = placing(points.shape[0], **options)
    own.update(extent=tuple(own["extent"]), periodic=tuple(own["periodic"]))
    return fw.bind(Window(from_points=from_points, lengths=tuple(cells), **own), values, points)


def deposit(
    fw: Framework,
    weights: Any,
    points: Any,
    radius: Any,
    into: Any,
    shape: Any,
    options: Mapping[str, Any],
) -> Array:
    if radius is not None:
        raise TypeError(
            "a deposit with radii cannot be differentiated or traced; use a B-spline window, or "
            "call it on known arrays"
        )
    axes = fw.points(points, length_of(shape))
    rank, grid = axes.shape[-2], None if into is None else fw.take(into)
    if grid is None:
        values, cells = (
            fw.inexact(weights, fw.dtype(axes)),
            several(fw.length, "shape", shape, rank),
        )
    else:
        values, cells = fw.exactly(weights, fw.dtype(grid), "weights"), grid.shape[-rank:]
    if values.ndim and values.shape[-1] not in (1, axes.shape[-1]):
        raise ValueError(
            f"the weights have shape {tuple(values.shape)} for {axes.shape[-1]} particles; use "
            "[particles] or [channels, particles]"
        )
    values = fw.shaped(values, Spec((*values.shape[:-1], axes.shape[-1]), fw.dtype(values)))
    result = _bound(fw, True, values, axes, cells, options)
    return result if grid is None else fw.write(grid + result, into)


def sample(fw: Framework, grid: Any, points: Any, options: Mapping[str, Any]) -> Array:
    axes = fw.points(points, None)
    values, rank = fw.inexact(grid, fw.dtype(axes)), axes.shape[-2]
    if values.ndim < rank:
        raise ValueError(
            f"the grid has {values.ndim} axes for {rank} coordinates; give it one for each"
        )
    return _bound(fw, False, values, axes, values.shape[-rank:], options)
