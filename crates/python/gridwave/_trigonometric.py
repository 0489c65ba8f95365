"""The cosine and sine transforms, which `gridwave.fft` exports."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gridwave._arguments import Axes, Shape
from gridwave._expr import Callback
from gridwave._process import limit_workers
from gridwave._transform import Norm, apply, variant
from gridwave._types import AnyArray


def _apply(function: str, workers: int | None, *arguments: Any) -> AnyArray:
    if workers is None:
        return apply(function, *arguments)
    with limit_workers(workers):
        return apply(function, *arguments)


def dct(
    x: AnyArray,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The discrete cosine transform along one axis, as scipy.fft.dct.

    >>> gw.fft.dct([1, 1, 1, 1]).round(9) + 0
    array([8., 0., 0., 0.])
    """
    function, s = variant("dctn", type, norm, orthogonalize), None if n is None else (n,)
    return _apply(function, workers, x, s, (axis,), norm, out, load, store, keep)


def idct(
    x: AnyArray,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The inverse of `dct` of the same type.

    >>> gw.fft.idct([8, 0, 0, 0])
    array([1., 1., 1., 1.])
    """
    function, s = variant("idctn", type, norm, orthogonalize), None if n is None else (n,)
    return _apply(function, workers, x, s, (axis,), norm, out, load, store, keep)


def dst(
    x: AnyArray,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The discrete sine transform along one axis, as scipy.fft.dst.

    >>> gw.fft.dst([1, -1, 1, -1]).round(9) + 0
    array([0., 0., 0., 8.])
    """
    function, s = variant("dstn", type, norm, orthogonalize), None if n is None else (n,)
    return _apply(function, workers, x, s, (axis,), norm, out, load, store, keep)


def idst(
    x: AnyArray,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The inverse of `dst` of the same type.

    >>> gw.fft.idst([0, 0, 0, 8])
    array([ 1., -1.,  1., -1.])
    """
    function, s = variant("idstn", type, norm, orthogonalize), None if n is None else (n,)
    return _apply(function, workers, x, s, (axis,), norm, out, load, store, keep)


def dctn(
    x: AnyArray,
    type: int = 2,
    s: Sequence[int] | None = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """`dct` along `axes`, which are cropped or padded to the lengths `s`.

    >>> gw.fft.dctn(np.ones((4, 4)), norm="ortho", keep=1).round(9)
    array([[4.]])
    """
    function = variant("dctn", type, norm, orthogonalize)
    return _apply(function, workers, x, s, axes, norm, out, load, store, keep)


def idctn(
    x: AnyArray,
    type: int = 2,
    s: Sequence[int] | None = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The inverse of `dctn` of the same type.

    >>> gw.fft.idctn([[2.0]], s=(2, 2), norm="ortho").round(9).ravel()
    array([1., 1., 1., 1.])
    """
    function = variant("idctn", type, norm, orthogonalize)
    return _apply(function, workers, x, s, axes, norm, out, load, store, keep)


def dstn(
    x: AnyArray,
    type: int = 2,
    s: Sequence[int] | None = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """`dst` along `axes`, which are cropped or padded to the lengths `s`.

    >>> gw.fft.dstn([[1.0]], type=1)
    array([[4.]])
    """
    function = variant("dstn", type, norm, orthogonalize)
    return _apply(function, workers, x, s, axes, norm, out, load, store, keep)


def idstn(
    x: AnyArray,
    type: int = 2,
    s: Sequence[int] | None = None,
    axes: Axes = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The inverse of `dstn` of the same type.

    >>> gw.fft.idstn([[4.0]], type=1)
    array([[1.]])
    """
    function = variant("idstn", type, norm, orthogonalize)
    return _apply(function, workers, x, s, axes, norm, out, load, store, keep)
