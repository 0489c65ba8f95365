"""Particles onto grids and back, which `gridwave.scatter` exports."""

from __future__ import annotations

from collections.abc import Mapping
from types import NoneType
from typing import Any, Literal, TypeAlias

from gridwave import _core
from gridwave._arguments import Shape, count, length_of, several
from gridwave._attached import check_one_unit, zero_filled
from gridwave._call import Call
from gridwave._frameworks import dispatch, is_compiling
from gridwave._libraries import BY_TYPE
from gridwave._placing import Extent, Periodic, placing
from gridwave._points import Points, coordinates, split
from gridwave._promotion import array_as, coerce, inexact, widest_real
from gridwave._types import AnyArray

Spline: TypeAlias = Literal["nearest", "cic", "tsc", "pcs"]
Window: TypeAlias = Spline | Literal["wendland", "cubic"]


def deposit(
    points: Points,
    weights: AnyArray,
    shape: Shape | None = None,
    *,
    window: Window | None = None,
    radius: AnyArray = None,
    extent: Extent = None,
    periodic: Periodic = False,
    deterministic: bool = False,
    into: AnyArray = None,
) -> AnyArray:
    """The weight that falls inside each cell of a grid of 1 to 3 axes, in the weights' precision.

    `window` is "nearest", "cic" (the default), "tsc" or "pcs". With a support `radius`, one or one
    for each particle, it is "wendland" (the default) or "cubic". `extent` has a (low, high) pair
    for each axis, by default (0, 1). What falls off an axis that is not `periodic` is dropped.
    Weights of the shape (channels, M) give (channels, *shape). In place of a shape, give a grid to
    add `into`.

    >>> gw.scatter.deposit(([0.5, 0.875],), [2.0, 5.0], 4)
    array([0., 1., 1., 5.])
    """
    if (shape is None) == (into is None):
        raise TypeError("give either the shape of a new grid, or a grid to add `into`")
    options = {
        "window": window,
        "extent": extent,
        "periodic": periodic,
        "deterministic": deterministic,
    }
    if radius is None and type(shape) in (tuple, list) and not is_compiling():
        placed = _usual_placing(len(shape), **options)  # type: ignore[arg-type]
        result = placed and _core.deposit_directly(
            BY_TYPE.get(type(weights)), points, weights, shape, placed
        )
        if result is not None:
            return result
    return dispatch(_deposit, "deposit", weights, points, radius, into, shape, options)


def _usual_placing(rank: int, window: Any, extent: Any, periodic: Any, deterministic: Any) -> Any:
    """None unless the options are of Python's own types."""
    is_plain = (
        type(periodic) is bool and type(deterministic) is bool and type(window) in (str, NoneType)
    )
    if extent is not None and (type(extent) not in (tuple, list) or len(extent) != rank):
        return None
    for pair in extent or ():
        is_plain &= type(pair) is tuple and len(pair) == 2 and {*map(type, pair)} <= {int, float}
    pairs = extent or [(0.0, 1.0)] * rank
    if not is_plain:
        return None
    return {
        "window": window,
        "extent": pairs,
        "periodic": [periodic] * rank,
        "deterministic": deterministic,
    }


def _deposit(
    weights: AnyArray,
    points: Points,
    radius: AnyArray,
    into: AnyArray,
    shape: Any,
    options: Mapping[str, Any],
) -> AnyArray:
    if radius is not None:
        check_one_unit("the points, the radii and the extent", points, radius, options["extent"])
    weights = zero_filled(weights)
    with Call(weights, points, radius, into) as call:
        given = split(call, points, length_of(shape))
        rank = len(given)
        lengths = [*given, *([] if radius is None else [radius])]
        axes = widest_real(call, lengths, "the points and radii")
        radii = None if radius is None else axes.pop()
        placed = placing(rank, **options)
        if into is None:
            cells = several(count, "shape", shape, rank)
            values = inexact(call, weights, axes[0].dtype)
            return call.give(_core.deposit(axes, radii, values, cells, placed))
        grid = call.destination(into)
        values = coerce(array_as(call, weights, grid.dtype, "weights"), grid.dtype, "weights")
        _core.deposit(axes, radii, values, grid, placed)
        return into


def sample(
    points: Points,
    grid: AnyArray,
    *,
    window: Spline = "cic",
    extent: Extent = None,
    periodic: Periodic = False,
) -> AnyArray:
    """The grid's values at the points: the transpose of `deposit`.

    >>> gw.scatter.sample(([0.5],), [0.0, 1.0, 3.0, 0.0])
    array([2.])
    """
    options = {"window": window, "extent": extent, "periodic": periodic, "deterministic": False}
    return dispatch(_sample, "sample", grid, points, options)


def _sample(grid: AnyArray, points: Points, options: Mapping[str, Any]) -> AnyArray:
    with Call(grid, points) as call:
        axes = coordinates(call, points)
        placed = placing(len(axes), **options)
        return call.give(_core.sample(axes, inexact(call, grid, axes[0].dtype), placed))
