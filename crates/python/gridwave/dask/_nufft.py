"""NUFFTs over chunks of the batch, of the points, or of both."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gridwave import _planning, nufft
from gridwave._arguments import Shape, count, is_plus, length_of, several
from gridwave._planning import ModeOrder, Period
from gridwave._points import Points
from gridwave._types import AnyArray
from gridwave.dask import _worker
from gridwave.dask._chunks import Coordinates, DaskArray, along_points, indices, lazy, map_points


def _transform(method: str, sign: int, options: dict[str, Any], points: Any, data: Any) -> Any:
    with _worker.task() as station:

        def make() -> nufft.Plan:
            return nufft.Plan(tuple(map(station.put, points)), **options)

        plan = station.plan(points, tuple(options.items()), make)
        return _worker.fetch(getattr(plan, method)(station.put(data), sign=sign))


def _options(
    points: Coordinates,
    data: DaskArray,
    modes: Sequence[int],
    items: Sequence[int],
    **options: Any,
) -> dict[str, Any]:
    """A plan's arguments, checked by a trial. They are the same for both types, which share it."""
    periods = _planning.periods_of(options["period"], points.rank)
    options["period"] = periods and tuple(periods)
    dtype = nufft.type1(points.sample, np.zeros(1, data.dtype), 1, **options).dtype
    sets = max(array.size / max(array.shape[-1], 1) for array, _ in points.arguments)
    batch = math.prod(items) / (1 if points.is_stacked else max(sets, 1))
    hint = max(1, int(batch)) if math.isfinite(batch) else None
    return {**options, "modes": tuple(modes), "dtype": dtype.name, "batch": hint}


def type1(
    points: Points,
    values: AnyArray,
    modes: Shape,
    *,
    sign: int = +1,
    tolerance: float | None = None,
    mode_order: ModeOrder = "centred",
    period: Period = None,
    deterministic: bool = False,
) -> DaskArray:
    """`gridwave.nufft.type1`. The batch keeps its chunks, and the chunks of points are summed.

    >>> import dask.array as da
    >>> gw.dask.type1(np.zeros((2, 90)), da.ones((6, 90), chunks=(3, 30)), (8, 4)).chunks
    ((3, 3), (8,), (4,))
    """
    is_plus(sign)
    axes, data = Coordinates(points, length_of(modes)), lazy(values)
    grid = several(count, "modes", modes, axes.rank)
    options = _options(
        axes,
        data,
        grid,
        data.shape[:-1],
        tolerance=tolerance,
        mode_order=mode_order,
        period=period,
        deterministic=deterministic,
    )
    work = functools.partial(_transform, "type1", sign, options)
    return map_points("gridwave-type1", work, axes, [along_points(data)], options["dtype"], grid)


def type2(
    points: Points,
    coefficients: AnyArray,
    *,
    sign: int = -1,
    tolerance: float | None = None,
    mode_order: ModeOrder = "centred",
    period: Period = None,
    deterministic: bool = False,
) -> DaskArray:
    """`gridwave.nufft.type2`. The batch and the points keep their chunks, and the modes are joined.

    >>> import dask.array as da
    >>> gw.dask.type2(da.zeros((2, 90), chunks=(2, 30)), da.ones((6, 8, 4), chunks=3)).chunks
    ((3, 3), (30, 30, 30))
    """
    is_plus(sign)
    axes, data = Coordinates(points, None), lazy(coefficients)
    grid, first = _planning.modes_of(data.shape, axes.rank), data.ndim - axes.rank
    options = _options(
        axes,
        data,
        grid,
        data.shape[:first],
        tolerance=tolerance,
        mode_order=mode_order,
        period=period,
        deterministic=deterministic,
    )
    whole = data.rechunk(dict.fromkeys(range(first, data.ndim), -1))
    argument = whole, (*indices("batch", first), *indices("mode", axes.rank))
    work = functools.partial(_transform, "type2", sign, options)
    return map_points("gridwave-type2", work, axes, [argument], options["dtype"])
