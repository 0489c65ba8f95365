"""Deposits and projections: a grid from each chunk of particles, and their sum."""

from __future__ import annotations

import functools
from typing import Any

import dask.array as da
import numpy as np

from gridwave import scatter
from gridwave._arguments import Shape, count, length_of, several
from gridwave._array import Array
from gridwave._call import Call
from gridwave._deposit import Window
from gridwave._placing import Extent, Periodic
from gridwave._points import Points
from gridwave._types import AnyArray
from gridwave.dask import _worker
from gridwave.dask._chunks import Coordinates, DaskArray, along_points, map_points, sample_of
from gridwave.imaging import sph


def _deposit(options: dict[str, Any], points: Any, weights: Any, radius: Any) -> Any:
    with _worker.task() as station:
        axes, put = tuple(map(station.put, points)), station.put
        return _worker.fetch(scatter.deposit(axes, put(weights), radius=put(radius), **options))


def deposit(
    points: Points,
    weights: AnyArray,
    shape: Shape,
    *,
    window: Window | None = None,
    radius: AnyArray = None,
    extent: Extent = None,
    periodic: Periodic = False,
    deterministic: bool = False,
) -> DaskArray:
    """`gridwave.scatter.deposit` over chunks of particles. The grid is one chunk.

    >>> import dask.array as da
    >>> gw.dask.deposit((da.full(10, 0.25, chunks=3),), 1.0, 2).compute()
    array([10.,  0.])
    """
    axes = Coordinates(points, length_of(shape))
    cells = several(count, "shape", shape, axes.rank)
    others = [along_points(weights), along_points(radius)]
    options: dict[str, Any] = {
        "window": window,
        "extent": extent,
        "periodic": periodic,
        "deterministic": deterministic,
    }
    one, size = map(sample_of, others)
    dtype = scatter.deposit(axes.sample, one, 1, radius=size, **options).dtype
    work = functools.partial(_deposit, {**options, "shape": cells})
    return map_points("gridwave-deposit", work, axes, others, dtype, cells)


def _project(picture: dict[str, Any], points: Any, *others: Any) -> Any:
    with _worker.task() as station:
        axes, values = tuple(map(station.put, points)), map(station.put, others)
        with Call(axes) as call:
            return _worker.fetch(Array._of(sph._sums(call, picture, axes, *values)))


def _mean(sums: Any) -> Any:
    with Call(sums) as call:
        return call.give(sph._mean(call.take(sums)))


def projection(
    points: Points,
    weights: AnyArray,
    shape: Shape,
    view: sph.View,
    *,
    smoothing_length: AnyArray = None,
    radius: AnyArray = None,
    quantity: AnyArray = None,
) -> DaskArray:
    """`gridwave.imaging.sph.projection` over chunks of particles. The image is one chunk.

    >>> import dask.array as da
    >>> view = gw.imaging.sph.View.of_box(1.0)
    >>> image = gw.dask.projection(da.zeros((3, 10), chunks=(3, 4)), 1.0, 32, view, radius=0.2)
    >>> round(image.mean().compute().item(), 2)
    10.0
    """
    axes, picture = (
        Coordinates(points, 3),
        view._picture(shape, 2, None, points, smoothing_length, radius),
    )
    others = [along_points(array) for array in (weights, smoothing_length, radius, quantity)]
    if any(index and len(index) > 1 for _, index in others):
        raise ValueError("a projection takes one weight, size and quantity for each particle")
    with Call() as call:
        trial = {**picture, "cells": [1, 1]}
        dtype = sph._sums(call, trial, axes.sample, *map(sample_of, others)).dtype
    grid = picture["cells"] if quantity is None else [2, *picture["cells"]]
    work = functools.partial(_project, picture)
    sums = map_points("gridwave-projection", work, axes, others, dtype, grid)
    if quantity is None:
        return sums
    return da.map_blocks(_mean, sums, drop_axis=0, meta=np.empty((0, 0), dtype))
