"""Propagation, as a filter whose response depends on the distance."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from gridwave._core import Routine
from gridwave._held import Learnt
from gridwave._optical import check_field, planes
from gridwave._traced.fft import Filter
from gridwave._traced.framework import Array, Framework, Spec
from gridwave._traced.linear import Linear, chain, scale
from gridwave._traced.operation import Operation
from gridwave._types import COMPLEX, COMPLEX_OF, KIND, PRECISION


@dataclasses.dataclass(frozen=True, kw_only=True)
class Transfer(Operation):
    """The transfer functions on a plane with the `lengths`.

    The `model` is a Fresnel number, or the pixel, the wavelength and the distance. The input has
    the multiples of its last number.
    """

    model: float | tuple[float, float, float]
    precision: str

    @property
    def is_linear(self) -> bool:
        return False

    def result(self, *inputs: Spec) -> Spec:
        return Spec((*inputs[0].shape, *self.lengths), COMPLEX_OF[self.precision])

    def cores(self, *inputs: Spec) -> tuple[Sequence[int], int]:
        return [0], 2

    def routine(self, dtype: str) -> Routine:
        return Routine.transfer(self.lengths, self.model, self.precision == "float64")

    def derivative(
        self, fw: Framework, number: int, inputs: Sequence[Array], result: Array
    ) -> Linear | None:
        xp, multiples = fw.xp, fw.cast(inputs[0], self.precision)[..., None, None]
        rows, columns = (self._frequencies(fw, length) ** 2 for length in self.lengths)
        squares = rows[:, None] + columns
        if not isinstance(self.model, tuple):
            rate = 1j * (math.pi / self.model * squares / multiples**2)
        else:
            pixel, wavelength, distance = self.model
            sines, axial = squares * (wavelength / pixel) ** 2, math.tau * distance / wavelength
            root = xp.sqrt(abs(1 - sines))
            decay = xp.where(sines <= 1, 0, root * abs(axial)) * xp.sign(multiples)
            rate = 1j * (xp.where(sines <= 1, sines / (1 + root), 1) * -axial) - decay
        spread = Linear(
            lambda tangent: fw.cast(tangent, self.precision)[..., None, None],
            lambda cotangent: cotangent.sum((-2, -1)),
        )
        return chain(spread, scale(fw, rate * result))

    def _frequencies(self, fw: Framework, length: int) -> Array:
        cycles = (fw.arange(length, "int32") + length // 2) % length - length // 2
        return fw.cast(cycles, self.precision) / length


def propagate(
    fw: Framework, field: Any, factors: Any, multiples: Any, plan: Any, is_forward: bool
) -> Array:
    """A propagator has either its `factors`, or the `multiples` from which they are made."""
    model, dtype, plane = plan
    dtype = dtype or COMPLEX_OF[PRECISION[fw.dtype(fw.inexact(field))]]
    data = fw.exactly(field, dtype, "the field")
    check_field(tuple(data.shape), plane)
    if factors is None:
        multiples = multiples.given if isinstance(multiples, Learnt) else multiples
        given = fw.scalar(1, "float32") if multiples is None else fw.inexact(multiples)
        if KIND[fw.dtype(given)] == COMPLEX:
            raise TypeError("the distances are complex; use real numbers")
        own = tuple(model) if isinstance(model, Sequence) else model
        operation = Transfer(model=own, precision=PRECISION[dtype])
        factors = [
            fw.bind(operation.but(lengths=part), given)
            for part in planes(own, tuple(data.shape[-2:]))
        ]
    step = Filter(axes=(-2, -1), lengths=tuple(data.shape[-2:]), conjugates=not is_forward)
    return fw.bind(step, data, *map(fw.take, factors))
