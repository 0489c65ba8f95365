"""FINUFFT's transforms in one call."""

from __future__ import annotations

from typing import Any

from gridwave import _planning
from gridwave._arguments import Shape
from gridwave._call import Call
from gridwave._core import NufftPlan
from gridwave._points import coordinates
from gridwave._types import PRECISION, AnyArray
from gridwave.compat.finufft._options import Options, lengths_of
from gridwave.compat.finufft._plan import check_flat, with_batch_of


def _simple(
    kind: int,
    sides: list[tuple[AnyArray, ...]],
    data: AnyArray,
    n_modes: Shape | None,
    out: AnyArray,
    settings: tuple[float, int, dict[str, Any]],
) -> AnyArray:
    eps, isign, given = settings
    if data is None:
        data = given.pop("data", None)
    if data is None or any(axis is None for side in sides for axis in side):
        raise TypeError("the data or a coordinate array is missing")
    options, dim = Options(eps, isign, given), len(sides[0])
    check_flat(axis for side in sides for axis in side)
    with options.threads(), Call(data, *sides, out) as call:
        options.join_stream(call)
        points, *frequencies = [coordinates(call, side) for side in sides]
        value = _planning.complex_input(call, data, points[0].dtype)
        ranks = {1: (1, dim), 2: (dim, 1), 3: (1, 1)}[kind]
        if len(value.shape) < ranks[0]:
            raise ValueError(f"the data has the shape {value.shape}; give it {ranks[0]} axes")
        value = with_batch_of(call, out, ranks[1], value, len(value.shape) - ranks[0])
        precision = PRECISION[value.dtype]
        batch = _planning.transforms_per_set(points[0].shape[:-1], value.shape, ranks[0])
        chosen = _planning.options(options.tolerance(precision), False, batch, options.mode_order)
        if kind == 3:
            plan = NufftPlan.type3(points, frequencies[0], precision == "float64", chosen)
        else:
            if n_modes is None:
                if kind == 1 and out is None:
                    raise TypeError("give n_modes, or an array `out` of that shape")
                n_modes = (value if kind == 2 else call.take(out)).shape[-dim:]
            modes = lengths_of(n_modes, dim)
            plan = NufftPlan.periodic(points, modes, False, precision == "float64", chosen)
        job = {"from_points": kind != 2, "plus": options.sign > 0}
        return _planning.run(call, plan, value, job, out)


def nufft1d1(
    x: AnyArray,
    c: AnyArray = None,
    n_modes: Shape | None = None,
    out: AnyArray = None,
    eps: float = 1e-6,
    isign: int = 1,
    **options: Any,
) -> AnyArray:
    """Type 1 in 1-D, from (n_trans, M) or (M,) to (n_trans, N1) or (N1,).

    >>> gw.compat.finufft.nufft1d1(*np.zeros((1, 5)), np.ones(5), (8,)).shape
    (8,)
    """
    return _simple(1, [(x,)], c, n_modes, out, (eps, isign, options))


def nufft1d2(
    x: AnyArray,
    f: AnyArray = None,
    out: AnyArray = None,
    eps: float = 1e-6,
    isign: int = -1,
    **options: Any,
) -> AnyArray:
    """Type 2 in 1-D, from (n_trans, N1) or (N1,) to (n_trans, M) or (M,).

    >>> gw.compat.finufft.nufft1d2(*np.zeros((1, 5)), np.ones((8,))).shape
    (5,)
    """
    return _simple(2, [(x,)], f, None, out, (eps, isign, options))


def nufft1d3(
    x: AnyArray,
    c: AnyArray = None,
    s: AnyArray = None,
    out: AnyArray = None,
    eps: float = 1e-6,
    isign: int = 1,
    **options: Any,
) -> AnyArray:
    """Type 3 in 1-D, from (n_trans, M) or (M,) to (n_trans, K) or (K,).

    >>> gw.compat.finufft.nufft1d3(*np.zeros((1, 5)), np.ones(5), *np.ones((1, 7))).shape
    (7,)
    """
    return _simple(3, [(x,), (s,)], c, None, out, (eps, isign, options))


def nufft2d1(
    x: AnyArray,
    y: AnyArray,
    c: AnyArray = None,
    n_modes: Shape | None = None,
    out: AnyArray = None,
    eps: float = 1e-6,
    isign: int = 1,
    **options: Any,
) -> AnyArray:
    """Type 1 in 2-D, from (n_trans, M) or (M,) to (n_trans, N1, N2) or (N1, N2).

    >>> gw.compat.finufft.nufft2d1(*np.zeros((2, 5)), np.ones(5), (8, 6)).shape
    (8, 6)
    """
    return _simple(1, [(x, y)], c, n_modes, out, (eps, isign, options))


def nufft2d2(
    x: AnyArray,
    y: AnyArray,
    f: AnyArray = None,
    out: AnyArray = None,
    eps: float = 1e-6,
    isign: int = -1,
    **options: Any,
) -> AnyArray:
    """Type 2 in 2-D, from (n_trans, N1, N2) or (N1, N2) to (n_trans, M) or (M,).

    >>> gw.compat.finufft.nufft2d2(*np.zeros((2, 5)), np.ones((8, 6))).shape
    (5,)
    """
    return _simple(2, [(x, y)], f, None, out, (eps, isign, options))


def nufft2d3(
    x: AnyArray,
    y: AnyArray,
    c: AnyArray = None,
    s: AnyArray = None,
    t: AnyArray = None,
    out: AnyArray = None,
    eps: float = 1e-6,
    isign: int = 1,
    **options: Any,
) -> AnyArray:
    """Type 3 in 2-D, from (n_trans, M) or (M,) to (n_trans, K) or (K,).

    >>> gw.compat.finufft.nufft2d3(*np.zeros((2, 5)), np.ones(5), *np.ones((2, 7))).shape
    (7,)
    """
    return _simple(3, [(x, y), (s, t)], c, None, out, (eps, isign, options))


def nufft3d1(
    x: AnyArray,
    y: AnyArray,
    z: AnyArray,
    c: AnyArray = None,
    n_modes: Shape | None = None,
    out: AnyArray = None,
    eps: float = 1e-6,
    isign: int = 1,
    **options: Any,
) -> AnyArray:
    """Type 1 in 3-D, from (n_trans, M) or (M,) to (n_trans, N1, N2, N3) or (N1, N2, N3).

    >>> gw.compat.finufft.nufft3d1(*np.zeros((3, 5)), np.ones(5), (8, 6, 4)).shape
    (8, 6, 4)
    """
    return _simple(1, [(x, y, z)], c, n_modes, out, (eps, isign, options))


def nufft3d2(
    x: AnyArray,
    y: AnyArray,
    z: AnyArray,
    f: AnyArray = None,
    out: AnyArray = None,
    eps: float = 1e-6,
    isign: int = -1,
    **options: Any,
) -> AnyArray:
    """Type 2 in 3-D, from (n_trans, N1, N2, N3) or (N1, N2, N3) to (n_trans, M) or (M,).

    >>> gw.compat.finufft.nufft3d2(*np.zeros((3, 5)), np.ones((8, 6, 4))).shape
    (5,)
    """
    return _simple(2, [(x, y, z)], f, None, out, (eps, isign, options))


def nufft3d3(
    x: AnyArray,
    y: AnyArray,
    z: AnyArray,
    c: AnyArray = None,
    s: AnyArray = None,
    t: AnyArray = None,
    u: AnyArray = None,
    out: AnyArray = None,
    eps: float = 1e-6,
    isign: int = 1,
    **options: Any,
) -> AnyArray:
    """Type 3 in 3-D, from (n_trans, M) or (M,) to (n_trans, K) or (K,).

    >>> gw.compat.finufft.nufft3d3(*np.zeros((3, 5)), np.ones(5), *np.ones((3, 7))).shape
    (7,)
    """
    return _simple(3, [(x, y, z), (s, t, u)], c, None, out, (eps, isign, options))
