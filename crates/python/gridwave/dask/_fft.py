"""FFTs in stages, with a rechunk between them. Each takes the axes that its chunks hold whole."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gridwave import fft
from gridwave._arguments import Axes
from gridwave._transform import Norm, Request, resolve
from gridwave._types import STORED, AnyArray
from gridwave.dask import _worker
from gridwave.dask._chunks import DaskArray, lazy


def _stage(function: str, options: dict[str, Any], chunk: Any) -> Any:
    with _worker.task() as station:
        return _worker.fetch(getattr(fft, function)(station.put(chunk), **options))


def _make_whole(x: DaskArray, wanted: Sequence[int], elements: int) -> DaskArray:
    """Joins the first of the `wanted` axes, and as many more as fit in a chunk of that size."""
    joined, size = [wanted[0]], x.shape[wanted[0]]
    for axis in wanted[1:]:
        if size * x.shape[axis] <= elements:
            joined.append(axis)
            size *= x.shape[axis]
    chunks = {axis: -1 if axis in joined else "auto" for axis in range(x.ndim)}
    return x.rechunk(chunks, block_size_limit=max(size, elements) * x.dtype.itemsize)


def _ready(function: str, x: DaskArray, pending: list[int], halved: int | None) -> list[int]:
    """The axes that can be transformed now. A real one goes first in rfftn, and last in irfftn."""
    whole = [axis for axis in pending if x.numblocks[axis] == 1]
    if function == "rfftn" and halved in pending and halved not in whole:
        return []
    if function == "irfftn" and whole != pending:
        return [axis for axis in whole if axis != halved]
    return whole


def _transform(function: str, array: AnyArray, s: Any, given: Axes, norm: Any) -> DaskArray:
    x = lazy(array)
    x = x.astype(STORED[x.dtype.name]) if x.dtype.name in STORED else x
    if math.isnan(x.size):
        raise ValueError("the array's chunk sizes are unknown; call compute_chunk_sizes()")
    lengths, axes, norm = resolve(Request(function, s, given, norm), x.shape)
    # A trial finds repeated or empty axes and wrong types, and the result's type.
    small = np.zeros([min(length, 2) for length in x.shape], x.dtype)
    trial = getattr(fft, function)(small, lengths and [min(n, 2) for n in lengths], axes, norm)
    if not axes:
        return x.astype(trial.dtype)
    halved = axes[-1] if function in ("rfftn", "irfftn") else None
    length = dict(zip(axes, lengths or [x.shape[axis] for axis in axes], strict=True))
    if function == "irfftn" and lengths is None:
        length[axes[-1]] = 2 * (x.shape[axes[-1]] - 1)
    pending, elements = axes, math.prod(x.chunksize)
    while pending:
        if not _ready(function, x, pending, halved):
            x = _make_whole(x, pending if function == "irfftn" else pending[::-1], elements)
        now = _ready(function, x, pending, halved)
        stage = function if halved in now else function.replace("r", "")
        chunks = list(x.chunks)
        for axis in now:
            is_halved = stage == "rfftn" and axis == halved
            chunks[axis] = (length[axis] // 2 + 1 if is_halved else length[axis],)
        dtype = trial.dtype if stage == "irfftn" else np.result_type(trial.dtype, np.complex64)
        options = {"s": [length[axis] for axis in now], "axes": now, "norm": norm}
        x = x.map_blocks(
            functools.partial(_stage, stage, options),
            chunks=tuple(chunks),
            token=f"gridwave-{stage}",
            meta=np.empty((0,) * x.ndim, dtype),
        )
        pending = [axis for axis in pending if axis not in now]
    return x


def fftn(
    x: AnyArray, s: Sequence[int] | None = None, axes: Axes = None, norm: Norm = None
) -> DaskArray:
    """`gridwave.fft.fftn` of an array in any chunks. The result has those of its last stage.

    >>> import dask.array as da
    >>> gw.dask.fftn(da.ones((4, 6), chunks=2))[0, 0].compute().item()
    (24+0j)
    """
    return _transform("fftn", x, s, axes, norm)


def ifftn(
    x: AnyArray, s: Sequence[int] | None = None, axes: Axes = None, norm: Norm = None
) -> DaskArray:
    """`gridwave.fft.ifftn` of an array in any chunks. The result has those of its last stage.

    >>> import dask.array as da
    >>> gw.dask.ifftn(da.ones((4, 8), chunks=2))[0, 0].compute().item()
    (1+0j)
    """
    return _transform("ifftn", x, s, axes, norm)


def rfftn(
    x: AnyArray, s: Sequence[int] | None = None, axes: Axes = None, norm: Norm = None
) -> DaskArray:
    """`gridwave.fft.rfftn` of an array in any chunks. The result has those of its last stage.

    >>> import dask.array as da
    >>> gw.dask.rfftn(da.ones((4, 6), chunks=2)).shape
    (4, 4)
    """
    return _transform("rfftn", x, s, axes, norm)


def irfftn(
    x: AnyArray, s: Sequence[int] | None = None, axes: Axes = None, norm: Norm = None
) -> DaskArray:
    """`gridwave.fft.irfftn` of an array in any chunks. The result has those of its last stage.

    >>> import dask.array as da
    >>> gw.dask.irfftn(da.ones((4, 4), chunks=2)).shape
    (4, 6)
    """
    return _transform("irfftn", x, s, axes, norm)
