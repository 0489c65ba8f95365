"""The standard's functions that make and rearrange arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gridwave import _creation
from gridwave._arguments import Axes, Shape, axes_of, axis_of, count, several
from gridwave._array import Array


def asarray(
    obj: Any, /, *, dtype: Any = None, device: Any = None, copy: bool | None = None
) -> Array:
    if copy:
        return Array(obj, dtype, device=device)
    array = _creation.asarray(obj, dtype, device=device)
    if copy is False and not (array is obj or array._value.meets(_creation.asarray(obj)._value)):
        raise ValueError("this needs a copy; leave out copy=False")
    return array


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Array:
    return asarray(x, device=device, copy=copy)


def astype(x: Array, dtype: Any, /, *, copy: bool = True, device: Any = None) -> Array:
    return asarray(x, dtype=dtype, device=device, copy=copy or None)


def full(shape: Shape, fill_value: complex, *, dtype: Any = None, device: Any = None) -> Array:
    return _creation.full(shape, fill_value, dtype, device=device or "cpu")


def zeros(shape: Shape, *, dtype: Any = None, device: Any = None) -> Array:
    return full(shape, False, dtype=dtype or "float64", device=device)


def ones(shape: Shape, *, dtype: Any = None, device: Any = None) -> Array:
    return full(shape, True, dtype=dtype or "float64", device=device)


def full_like(x: Array, /, fill_value: complex, *, dtype: Any = None, device: Any = None) -> Array:
    return full(x.shape, fill_value, dtype=dtype or x.dtype, device=device or x.device)


def zeros_like(x: Array, /, *, dtype: Any = None, device: Any = None) -> Array:
    return full_like(x, False, dtype=dtype, device=device)


def ones_like(x: Array, /, *, dtype: Any = None, device: Any = None) -> Array:
    return full_like(x, True, dtype=dtype, device=device)


empty, empty_like = zeros, zeros_like


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: Any = None,
    device: Any = None,
) -> Array:
    return _creation.arange(start, stop, step, dtype, device=device or "cpu")


def linspace(
    start: float,
    stop: float,
    /,
    num: int,
    *,
    dtype: Any = None,
    device: Any = None,
    endpoint: bool = True,
) -> Array:
    line = _creation.linspace(
        start, stop, num + (not endpoint), dtype or "float64", device=device or "cpu"
    )
    return line[:num]


def eye(
    n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: Any = None, device: Any = None
) -> Array:
    rows, columns = (
        arange(n, dtype="int32", device=device)
        for n in (n_rows, n_rows if n_cols is None else n_cols)
    )
    return (rows[:, None] + k == columns).astype(dtype or "float64")  # type: ignore[no-any-return]


def meshgrid(*arrays: Array, indexing: str = "xy") -> list[Array]:
    order = [*range(len(arrays))]
    if indexing == "xy":
        order[:2] = order[:2][::-1]
    lines = (
        x[(slice(None), *[None] * (len(arrays) - 1 - axis))]
        for x, axis in zip(arrays, order, strict=True)
    )
    return [grid.copy() for grid in broadcast_arrays(*lines)]


def reshape(x: Array, /, shape: Shape, *, copy: bool | None = None) -> Array:
    result = (x.copy() if copy else x).reshape(shape)
    if copy is False and x.size and not result._value.meets(x._value):
        raise ValueError("this needs a copy; leave out copy=False")
    return result


def broadcast_to(x: Array, /, shape: Shape) -> Array:
    return Array._of(x._value.broadcast_to(several(count, "shape", shape)).read_only())


def broadcast_arrays(*arrays: Array) -> list[Array]:
    return [broadcast_to(x, np.broadcast_shapes(*(x.shape for x in arrays))) for x in arrays]


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    return x.transpose(axes)


def moveaxis(x: Array, source: Axes, destination: Axes, /) -> Array:
    moved = dict(zip(axes_of(destination, x.ndim), axes_of(source, x.ndim), strict=True))
    others = (axis for axis in range(x.ndim) if axis not in moved.values())
    return x.transpose([moved[axis] if axis in moved else next(others) for axis in range(x.ndim)])


def matrix_transpose(x: Array, /) -> Array:
    return x.mT


def expand_dims(x: Array, /, axis: int = 0) -> Array:
    return x[(*[slice(None)] * axis_of(axis, x.ndim + 1), None)]


def squeeze(x: Array, /, axis: Axes) -> Array:
    axes = axes_of(axis, x.ndim)
    if any(x.shape[own] != 1 for own in axes):
        raise ValueError(f"the shape {x.shape} has no length of 1 on each of the axes {axes}")
    return x.reshape([length for own, length in enumerate(x.shape) if own not in axes])


def flip(x: Array, /, *, axis: Axes = None) -> Array:
    axes = axes_of(axis, x.ndim)
    return x[(*(slice(None, None, -1 if own in axes else 1) for own in range(x.ndim)), ...)]


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    parts = [x.reshape(-1) for x in arrays] if axis is None else arrays
    return _creation.concatenate(parts, axis or 0)  # type: ignore[no-any-return]


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    return _creation.stack(arrays, axis)  # type: ignore[no-any-return]


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    return tuple(moveaxis(x, axis, 0))


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    return x[
        (*[slice(None)] * axis_of(0 if axis is None and x.ndim == 1 else axis, x.ndim), indices)
    ]
