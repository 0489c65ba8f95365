"""Non-uniform FFTs in 1 to 3 dimensions, with FINUFFT's conventions. Nothing is normalised.

    type 1   f[k] = sum_j c[j] exp(i sign k.x_j)     k runs from -(N // 2) to (N - 1) // 2
    type 2   c[j] = sum_k f[k] exp(i sign k.x_j)
    type 3   f[k] = sum_j c[j] exp(i sign t_k.x_j)

`points` is a tuple of d coordinate arrays, or one array of the shape (d, M). Coordinate `a` pairs
with mode axis `a`. Leading axes of the values are batch axes, and those of a tuple's coordinates
broadcast against them. The values set the precision, and the points may have either.

    tolerance       the L2 error to stay under; by default 3e-6 in single precision, 1e-6 in double
    mode_order      "centred", or "fft" for mode 0 first
    period          of the coordinates, one or one for each; by default 2 pi
    deterministic   the same call on the same device gives the same bits
    half            real values, and only the modes from 0 to N // 2 of the last axis, as in rfftn
    out             an array to write the result to
    load, store     callbacks on the values and on the result, as in `gridwave.fft`

Coordinates so large that rounding alone exceeds both the tolerance and 1e-3 are a ValueError.
"""

from __future__ import annotations

import copy
from typing import Any, ClassVar

from gridwave._arguments import Shape, is_plus, real
from gridwave._expr import Callback
from gridwave._frameworks import dispatch, is_compiling
from gridwave._nufft_call import once_directly, transform
from gridwave._nufft_plan import Planned
from gridwave._planning import ModeOrder, Period
from gridwave._points import Points
from gridwave._types import AnyArray

__all__ = ["GriddingPlan", "Plan", "Type3Plan", "type1", "type2", "type3"]


def _once(
    values: AnyArray,
    given: tuple[Points, ...],
    out: AnyArray,
    load: Callback | None,
    store: Callback | None,
    **job: Any,
) -> AnyArray:
    is_plain = out is None and load is None and store is None and not is_compiling()
    if is_plain and (result := once_directly(values, given[0], job)) is not None:
        return result
    return dispatch(transform, "nufft", values, given, out, job, {"load": load, "store": store})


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
    half: bool = False,
    out: AnyArray = None,
    load: Callback | None = None,
    store: Callback | None = None,
) -> AnyArray:
    """From values of the shape (..., M) at the points, to coefficients of the shape (..., *modes).

    >>> np.allclose(gw.nufft.type1(([np.pi / 2],), [1], 4), [-1, -1j, 1, 1j])
    True
    >>> np.allclose(gw.nufft.type1(([np.pi / 2],), [1], 4, half=True), [1, 1j, -1])
    True
    """
    return _once(
        values,
        (points,),
        out,
        load,
        store,
        kind="modes",
        grid=modes,
        from_points=True,
        plus=is_plus(sign),
        tolerance=tolerance,
        mode_order=mode_order,
        period=period,
        deterministic=deterministic,
        half=half,
    )


def type2(
    points: Points,
    coefficients: AnyArray,
    *,
    sign: int = -1,
    tolerance: float | None = None,
    mode_order: ModeOrder = "centred",
    period: Period = None,
    deterministic: bool = False,
    half: bool = False,
    modes: Shape | None = None,
    out: AnyArray = None,
    load: Callback | None = None,
    store: Callback | None = None,
) -> AnyArray:
    """From coefficients of the shape (..., *modes), to values of the shape (..., M) at the points.

    With `half`, each mode between 0 and N / 2 of the last axis also stands for its mirror image, as
    in irfftn. N is then taken to be even, unless the `modes` are given.

    >>> np.allclose(gw.nufft.type2(([0, np.pi],), [0, 1, 2]), [3, -1])
    True
    >>> gw.nufft.type2(([0, np.pi],), [1, 1], half=True, modes=3).round(4)
    array([ 3., -1.])
    """
    return _once(
        coefficients,
        (points,),
        out,
        load,
        store,
        kind="modes",
        grid=modes,
        from_points=False,
        plus=is_plus(sign),
        tolerance=tolerance,
        mode_order=mode_order,
        period=period,
        deterministic=deterministic,
        half=half,
    )


def type3(
    points: Points,
    values: AnyArray,
    frequencies: Points,
    *,
    sign: int = +1,
    tolerance: float | None = None,
    deterministic: bool = False,
    out: AnyArray = None,
    load: Callback | None = None,
    store: Callback | None = None,
) -> AnyArray:
    """From values of the shape (..., M) at the points, to those of (..., K) at any frequencies.

    >>> np.allclose(gw.nufft.type3(([2.0],), [1], ([0.0, np.pi / 4],)), [1, 1j])
    True
    """
    return _once(
        values,
        (points, frequencies),
        out,
        load,
        store,
        kind="frequencies",
        grid=None,
        from_points=True,
        plus=is_plus(sign),
        tolerance=tolerance,
        deterministic=deterministic,
    )


class _Periodic(Planned):
    __slots__ = ()

    #: The name of the argument that gives the grid's lengths.
    _GRID: ClassVar[str]

    def _description(self) -> dict[str, Any]:
        placing = {name: self._job[name] for name in ("mode_order", "period")}
        return {**super()._description(), **placing, self._GRID: self._job["grid"]}

    def set_points(self, points: Points) -> None:
        """Plans for other points, with the same options. Copies of the plan keep the old ones."""
        self._replace(points)


class Plan(_Periodic):
    """Types 1 and 2 for points that serve many calls. It keeps its own copy of them.

    It takes values of either precision. That of `dtype`, or else of the points, is planned at once.
    `batch` is how many transforms it will serve: with few, quick planning counts for more. Threads
    may share a plan.

    >>> plan = gw.nufft.Plan(np.zeros((2, 100)), (8, 6), tolerance=1e-9)
    >>> plan.type2(plan.type1(np.ones((5, 100)))).shape
    (5, 100)
    >>> plan.set_points(np.zeros((2, 7)))
    >>> plan.type2(np.ones((8, 6)), store=lambda value, at: abs(value)).round()
    array([48., 48., 48., 48., 48., 48., 48.])
    """

    _GRID = "modes"

    def __init__(
        self,
        points: Points,
        modes: Shape,
        *,
        tolerance: float | None = None,
        mode_order: ModeOrder = "centred",
        period: Period = None,
        deterministic: bool = False,
        batch: int | None = None,
        dtype: Any = None,
        half: bool = False,
    ) -> None:
        job = {"kind": "modes", "grid": modes, "mode_order": mode_order, "period": period}
        options = {"tolerance": tolerance, "deterministic": deterministic, "batch": batch}
        self._prepare((points,), dtype, {**job, **options, "half": half})

    _restore = __init__

    def _description(self) -> dict[str, Any]:
        return {**super()._description(), "half": self._job["half"]}

    @property
    def modes(self) -> tuple[int, ...]:
        """The number of modes on each axis."""
        return tuple(self._job["grid"])

    @property
    def tolerance(self) -> float:
        """The error that it stays under, in the precision that was planned at once."""
        return self._first().tolerance

    def type1(
        self,
        values: AnyArray,
        *,
        sign: int = +1,
        out: AnyArray = None,
        load: Callback | None = None,
        store: Callback | None = None,
    ) -> AnyArray:
        """From (..., M) to (..., *modes)."""
        return self._run(True, values, is_plus(sign), out, load, store)

    def type2(
        self,
        coefficients: AnyArray,
        *,
        sign: int = -1,
        out: AnyArray = None,
        load: Callback | None = None,
        store: Callback | None = None,
    ) -> AnyArray:
        """From (..., *modes) to (..., M)."""
        return self._run(False, coefficients, is_plus(sign), out, load, store)


class GriddingPlan(_Periodic):
    """Spreading and interpolation alone, on a periodic grid whose cells are ordered as modes are.

    The options are a Plan's. The kernel's weights add up to 1.

    >>> plan = gw.nufft.GriddingPlan(([0.3],), 64)
    >>> round(plan.spread([2.0]).sum().real.item(), 4)
    2.0
    >>> round(plan.interpolate(np.ones(64)).real.item(), 4), round(plan.kernel_spectrum(0), 4)
    (1.0, 1.0)
    >>> plan.set_points(([0.5, 0.7],))
    """

    _GRID = "shape"

    def __init__(
        self,
        points: Points,
        shape: Shape,
        *,
        tolerance: float | None = None,
        mode_order: ModeOrder = "centred",
        period: Period = None,
        deterministic: bool = False,
        batch: int | None = None,
        dtype: Any = None,
    ) -> None:
        job = {"kind": "cells", "grid": shape, "mode_order": mode_order, "period": period}
        options = {"tolerance": tolerance, "deterministic": deterministic, "batch": batch}
        self._prepare((points,), dtype, {**job, **options})

    _restore = __init__

    @property
    def kernel_width(self) -> int:
        """The cells that a point touches on each axis, in the precision planned at once."""
        return self._first().kernel_width

    def kernel_spectrum(self, frequency: float) -> float:
        """That kernel's transform on one axis, at a frequency in cycles per cell."""
        return self._first().kernel_spectrum(real("frequency", frequency))

    def spread(self, values: AnyArray, *, out: AnyArray = None) -> AnyArray:
        """From (..., M) to (..., *shape)."""
        return self._run(True, values, True, out)

    def interpolate(self, grid: AnyArray, *, out: AnyArray = None) -> AnyArray:
        """From (..., *shape) to (..., M): the transpose of `spread`."""
        return self._run(False, grid, True, out)


class Type3Plan(Planned):
    """Type 3 for points and frequencies that serve many calls. The options are a Plan's.

    >>> plan = gw.nufft.Type3Plan(np.zeros((2, 100)), np.ones((2, 7)))
    >>> plan.type3(np.ones(100)).shape, plan.transposed().type3(np.ones(7)).shape
    ((7,), (100,))
    >>> plan.set_points(np.zeros((2, 5)), np.ones((2, 3)))
    """

    __slots__ = ("_from_points",)

    def __init__(
        self,
        points: Points,
        frequencies: Points,
        *,
        tolerance: float | None = None,
        deterministic: bool = False,
        batch: int | None = None,
        dtype: Any = None,
    ) -> None:
        options = {"tolerance": tolerance, "deterministic": deterministic, "batch": batch}
        self._prepare(
            (points, frequencies), dtype, {"kind": "frequencies", "grid": None, **options}
        )
        self._from_points = True

    def _description(self) -> dict[str, Any]:
        return {**super()._description(), "transposed": not self._from_points}

    def _restore(self, transposed: bool, **description: Any) -> None:
        Type3Plan.__init__(self, **description)
        self._from_points = not transposed

    @property
    def tolerance(self) -> float:
        """The error that it stays under, in the precision that was planned at once."""
        return self._first().tolerance

    def type3(
        self,
        values: AnyArray,
        *,
        sign: int = +1,
        out: AnyArray = None,
        load: Callback | None = None,
        store: Callback | None = None,
    ) -> AnyArray:
        """From (..., M) at the points to (..., K) at the frequencies."""
        return self._run(self._from_points, values, is_plus(sign), out, load, store)

    def set_points(self, points: Points, frequencies: Points) -> None:
        """Plans for other points and frequencies, with the same options."""
        self._replace(points, frequencies)
        self._from_points = True

    def transposed(self) -> Type3Plan:
        """The plan with the points and frequencies exchanged, which shares this one's tables.

        With the other sign, its transform is the adjoint.
        """
        other = copy.copy(self)
        other._from_points = not self._from_points
        return other
