"""A gather fused with its scatter.

The sum over the edges of `bins[index] * weights * source[picks]` is linear in each of the three.
So one operation, which gives any of them from the others, is also each of its own derivatives.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from gridwave._arguments import axis_of, integer
from gridwave._core import Routine
from gridwave._held import Learnt
from gridwave._traced.framework import Array, Framework, Lengths, Spec, broadcast, is_plain
from gridwave._traced.indexed import index_array
from gridwave._traced.linear import Linear
from gridwave._traced.operation import Operation
from gridwave._traced.sides import Sides, of_plan
from gridwave._types import HALVES, INTEGER, KIND, computed_in

BINS, SOURCE, WEIGHTS = range(3)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Contraction(Operation):
    """The inputs have the `roles`, and then come the index and the picks. The result has the one
    that it `gives`. The lengths are the numbers of bins and of entries in the source."""

    roles: tuple[int, ...]
    gives: int
    #: These axes are negative. On the `summed` ones, the weights have a length of 1.
    axis: int
    summed: tuple[int, ...]
    out_of_range: str
    deterministic: bool

    _SIDES = 2

    def result(self, *inputs: Spec) -> Spec:
        shapes = [self._lined(shape) for shape in self.side_shapes(inputs[len(self.roles) :])]
        for role, (shape, _) in zip(self.roles, inputs, strict=False):
            own = list(
                self._lined(shape) if role == WEIGHTS else broadcast(shape, [1] * -self.axis)
            )
            own[self.axis] = own[self.axis] if role == WEIGHTS else 1
            shapes.append(tuple(own))
        result = list(broadcast(*shapes))
        for axis in self.summed if self.gives == WEIGHTS else [self.axis]:
            result[axis] = 1 if self.gives == WEIGHTS else self.lengths[self.gives]
        return Spec(tuple(result), inputs[0].dtype)

    def cores(self, *inputs: Spec) -> tuple[Sequence[int], int]:
        core = -min([self.axis, *self.summed])
        return [core] * (len(self.roles) + 2), core

    def routine(self, dtype: str) -> Routine:
        places = [self.roles.index(role) if role in self.roles else None for role in range(3)]
        contraction = {"places": places, "sizes": self.lengths, "summed": self.summed}
        held = (self.held.plan(), self.held.tensors) if self.held else None
        return Routine.edges(contraction, (self.axis, self.out_of_range, self.deterministic), held)

    def run_directly(self, library: Any, first: Array, *others: Array) -> Array | None:
        if self.held is None or self.gives == WEIGHTS or self.roles[0] == WEIGHTS:
            return None
        weights = others[0] if others else None
        return self.held.plan().directly(library, first, weights, self.axis, self.gives == SOURCE)

    def adjoint(self, fw: Framework, cotangent: Array, *others: Array) -> Array:
        count = len(self.roles) - 1
        turned = self.but(roles=(self.gives, *self.roles[1:]), gives=self.roles[0])
        return fw.bind(turned, cotangent, *map(fw.conj, others[:count]), *others[count:])

    def derivative(
        self, fw: Framework, number: int, inputs: Sequence[Array], result: Array
    ) -> Linear | None:
        if number == 1 < len(self.roles):
            swapped: Contraction = self.but(roles=self.roles[::-1])
            return swapped.linear(fw, inputs[0], *inputs[2:])
        return super().derivative(fw, number, inputs, result)

    def _lined(self, shape: Lengths) -> Lengths:
        own = (*shape, *[1] * (-1 - self.axis)) if len(shape) == 1 else shape
        return broadcast(own, [1] * -self.axis)


def gather_add(
    fw: Framework,
    indices: Any,
    source: Any,
    weights: Any,
    sizes: Any,
    options: Sequence[Any],
    is_reversed: bool = False,
) -> Array:
    """Along edges that are reversed, the source holds the bins."""
    data = fw.take(source, HALVES)
    if not data.ndim:
        raise ValueError("the source has no axes; insert one to gather along")
    if KIND[computed_in(fw.dtype(data))] <= INTEGER:
        data = fw.cast(data, fw.widest_real)
    given, dtype = indices.given if isinstance(indices, Learnt) else indices, fw.dtype(data)
    sides = of_plan(fw, indices) or Sides([index_array(fw, own) for own in given])
    inputs = [data]
    if weights is not None:
        factors = fw.take(weights, HALVES)
        if not is_plain(weights) and fw.dtype(factors) != dtype:
            factors = fw.exactly(factors, computed_in(dtype), "weights")
        # All three roles have one type, so wider weights widen the source.
        own = dtype if is_plain(weights) else fw.dtype(factors)
        inputs = [fw.cast(data, own), fw.cast(factors, own)]
    rank = max(*map(len, sides.shapes), *[array.ndim for array in inputs])
    axis = axis_of(integer("axis", options[0]), rank) - rank
    entries = data.shape[axis] if data.ndim >= -axis else 1
    if not is_reversed and sizes[1] is not None and sizes[1] != entries:
        raise ValueError(
            f"the source has {entries} entries but the picks are for {sizes[1]}; make them agree"
        )
    summed: tuple[int, ...] = ()
    if weights is not None:
        factors = fw.along(inputs[1], axis) if inputs[1].ndim == 1 else inputs[1]
        inputs[1] = factors = factors[(None,) * (rank - factors.ndim)]
        summed = tuple(own for own in range(-rank, 0) if own != axis and factors.shape[own] == 1)
    operation = Contraction(
        lengths=sizes if is_reversed else (fw.length("size", sizes[0]), entries),
        roles=(BINS if is_reversed else SOURCE, WEIGHTS)[: len(inputs)],
        gives=SOURCE if is_reversed else BINS,
        axis=axis,
        summed=summed,
        out_of_range=str(options[1]),
        deterministic=bool(options[2]),
        **sides.fields,
    )
    # Only a plan's indices can never be batched.
    others = [
        fw.along(own, axis) if own.ndim == 1 and not sides.is_planned else own
        for own in sides.inputs
    ]
    return fw.cast(fw.bind(operation, *inputs, *others), dtype)
