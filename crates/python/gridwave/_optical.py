"""The shapes of a propagation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

#: A Fresnel number, or the pixel, the wavelength and the distance.
Model: TypeAlias = float | tuple[float, ...]


def planes(model: Model, plane: Sequence[int]) -> list[tuple[int, int]]:
    """Those of the factors of a transfer function. Fresnel's has one for each axis."""
    rows, columns = plane
    return [(rows, columns)] if isinstance(model, tuple) else [(rows, 1), (1, columns)]


def check_field(shape: Sequence[int], plane: Sequence[int] | None = None) -> None:
    if len(shape) < 2:
        raise ValueError(f"the field has the shape {shape}; give it rows and columns")
    if plane is not None and tuple(shape[-2:]) != tuple(plane):
        raise ValueError(
            f"the field has shape {shape} but the propagator is for {tuple(plane)}; "
            "make one for each size"
        )
