"""A subspace and off-resonance, as sums over a scan's own operator."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

from gridwave._core import Routine
from gridwave._traced.framework import Array, Framework, Spec, broadcast
from gridwave._traced.linear import Linear, chain, scale, total
from gridwave._traced.mri import whole_scan
from gridwave._traced.operation import Operation
from gridwave._types import COMPLEX_OF


@dataclasses.dataclass(frozen=True, kw_only=True)
class Convolution(Operation):
    """A subspace's normal operator on images with the `lengths`. The inputs are the coefficients,
    and the maps and the response of a plan, which have no derivatives."""

    is_symmetric: bool

    def cores(self, *inputs: Spec) -> tuple[Sequence[int], int]:
        rank = len(self.lengths)
        return [rank + 1, rank + 1, rank + 3], rank + 1

    def result(self, *inputs: Spec) -> Spec:
        cores, own = self.cores()
        frames = broadcast(*(spec.shape[:-core] for spec, core in zip(inputs, cores, strict=True)))
        return Spec((*frames, *inputs[0].shape[-own:]), inputs[0].dtype)

    def routine(self, dtype: str) -> Routine:
        return Routine.convolution(self.lengths, self.is_symmetric)

    def adjoint(self, fw: Framework, cotangent: Array, *others: Array) -> Array:
        return fw.bind(self, cotangent, *others)


def summed(
    fw: Framework,
    first: Any,
    points: Any,
    given: Sequence[Any],
    action: str,
    options: Mapping[str, Any],
    layout: Mapping[str, Any],
) -> Array:
    """The `given` arrays are the maps, the weights, the factors, the field and the response."""
    scan, precision, length = whole_scan(fw, points, given[:2], options)
    pixels, dtype = tuple(options["shape"]), COMPLEX_OF[precision]
    data, factors = fw.exactly(first, dtype, "the array"), fw.exactly(given[2], dtype, "basis")
    if factors.ndim != 2 or 0 in factors.shape or length % factors.shape[1]:
        raise ValueError(
            f"the basis or the times give the shape {tuple(factors.shape)} for {length} samples; "
            "the samples must be a whole number of times as many as the last axis"
        )
    is_subspace, axis = given[3] is None, -1 - len(pixels)
    item = (factors.shape[0], *pixels) if is_subspace else pixels
    if action != "adjoint" and tuple(data.shape[-len(item) :]) != item:
        raise ValueError(
            f"the images have shape {tuple(data.shape)}; their last axes must be {item}"
        )
    if action == "normal" and given[4] is not None:
        operation = Convolution(lengths=pixels, is_symmetric=layout["is_symmetric"])
        return fw.bind(operation, data, fw.take(given[0]), fw.take(given[4]))

    phases = None if is_subspace else _phases(fw, given[3], precision, axis, layout)
    # The vectors go before all frames.
    own = data.ndim - (2 if action == "adjoint" else len(item))
    frames = max(own, scan.frames, 0 if phases is None else phases.ndim + axis)
    move = fw.function("moveaxis")
    leading = Linear(
        lambda x: move(x[(None,) * (frames - axis - x.ndim)], axis, 0), lambda x: move(x, 0, axis)
    )
    table = factors[:, :, None] if is_subspace else factors[:, None, :]
    shape = (factors.shape[1], length // factors.shape[1])[:: 1 if is_subspace else -1]
    tabled = Linear(
        lambda x: x.reshape(*x.shape[:-1], *shape), lambda x: x.reshape(*x.shape[:-2], length)
    )
    before = [] if phases is None else [total(fw, axis).reversed(), scale(fw, phases)]
    spread = chain(*before, leading)
    mixed = chain(
        tabled,
        scale(fw, table[(slice(None), *[None] * (frames + 1))]),
        Linear(lambda x: x.sum(0), lambda x: x),
        tabled.reversed(),
    )
    if action != "adjoint":
        data = mixed.forward(scan.apply("forward", spread.forward(data)))
    return (
        data if action == "forward" else spread.adjoint(scan.apply("adjoint", mixed.adjoint(data)))
    )


def _phases(
    fw: Framework, field: Any, precision: str, axis: int, layout: Mapping[str, Any]
) -> Array:
    """Each pixel's turn at each instant, on the negative `axis`."""
    field = fw.exactly(field, precision, "field")
    offsets = field - layout["centre"]
    if layout["band"] is not None:
        lowest, highest = layout["band"]
        offsets = fw.xp.where((lowest <= field) & (field <= highest), offsets, math.nan)
    turns = fw.xp.stack([offsets * instant for instant in layout["instants"]], axis)
    return fw.xp.exp(fw.cast(turns - fw.xp.round(turns), COMPLEX_OF[precision]) * (-1j * math.tau))
