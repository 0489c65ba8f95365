"""What the NUFFT's plans share: their options, and a compiled plan for each precision in use."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

from gridwave import _core
from gridwave._arguments import Shape, count, length_of, optional, real, several
from gridwave._call import Call
from gridwave._core import NufftPlan, Tensor
from gridwave._described import Described, stored
from gridwave._libraries import BY_TYPE
from gridwave._points import Points, coordinates
from gridwave._promotion import as_complex, inexact
from gridwave._types import PRECISION, AnyArray, Value, precision_of

ModeOrder: TypeAlias = Literal["centred", "centered", "fft"]
Period: TypeAlias = float | Sequence[float] | None
#: A lower tolerance is refused in single precision.
LEAST_SINGLE_TOLERANCE = 1e-7


def options(
    tolerance: float | None,
    deterministic: bool,
    batch: int | None,
    mode_order: ModeOrder = "centred",
    periods: list[float] | None = None,
) -> dict[str, Any]:
    return {
        "tolerance": optional(real, "tolerance", tolerance),
        "deterministic": bool(deterministic),
        "batch": optional(count, "batch", batch),
        "mode_order": str(mode_order),
        "periods": periods,
    }


def periods_of(period: Period, rank: int) -> list[float] | None:
    return None if period is None else several(real, "period", period, rank)


def points_and_grid(
    call: Call, points: Points, shape: Shape, name: str
) -> tuple[list[Tensor], list[int]]:
    """The coordinates, and a length for each. A single length serves every axis."""
    axes = coordinates(call, points, length_of(shape))
    return axes, several(count, name, shape, len(axes))


def modes_of(shape: Sequence[int], rank: int) -> Sequence[int]:
    """The modes of a type 2, from the shape of its coefficients."""
    if len(shape) < rank:
        raise ValueError(
            f"the points have {rank} coordinates but the coefficients have the shape "
            f"{tuple(shape)}; give them an axis for each, or transpose the points with .T"
        )
    return shape[-rank:]


def complex_input(call: Call, values: AnyArray, precision: str) -> Value:
    """Values to transform. Plain data gets the `precision` of the points or of the plan."""
    return as_complex(inexact(call, values, precision))


def transforms_per_set(points: Tensor, values: Value, rank: int) -> int:
    """The batch that each set of points serves, when an item of `values` has `rank` axes."""
    return max(1, math.prod(values.shape[:-rank]) // max(1, math.prod(points.shape[:-1])))


def run(
    call: Call, plan: NufftPlan, from_points: bool, values: Value, plus: bool, out: AnyArray
) -> AnyArray:
    if out is None:
        return call.give(plan.run(from_points, values, plus))
    plan.run_into(from_points, values, plus, call.destination(out, values.dtype))
    return out


class Planned(Described):
    """A plan that serves values of either precision.

    That of `dtype`, or else of the points, is planned at once, and the other when it is first used.
    """

    __slots__ = ("_home", "_make", "_options", "_plans", "_precision", "_sides")

    def _prepare(
        self,
        call: Call,
        sides: dict[str, list[Tensor]],
        dtype: Any,
        options: dict[str, Any],
        make: Callable[..., NufftPlan],
    ) -> None:
        """`make` takes the plan's own copy of each side, whether to be double, and the options."""
        points, tolerance = sides["points"][0], options["tolerance"]
        if dtype is not None:
            precision = precision_of(dtype)
        elif tolerance is not None and tolerance < LEAST_SINGLE_TOLERANCE:
            precision = "float64"
        else:
            precision = points.dtype if points.device.supports_float64 else "float32"
        self._sides = {name: [axis.copy() for axis in side] for name, side in sides.items()}
        self._home, self._precision, self._options, self._make = call.home, precision, options, make
        self._plans: dict[str, NufftPlan] = {}
        self._plan(precision)

    def _description(self) -> dict[str, Any]:
        sides = {
            name: tuple(stored(self._home, axis) for axis in side)
            for name, side in self._sides.items()
        }
        shared = {name: self._options[name] for name in ("tolerance", "deterministic", "batch")}
        return {**sides, **shared, "dtype": self._precision}

    def _plan(self, dtype: str) -> NufftPlan:
        precision = PRECISION[dtype]
        if precision not in self._plans:
            is_double = precision == "float64"
            self._plans[precision] = self._make(*self._sides.values(), is_double, self._options)
        return self._plans[precision]

    def _run(self, from_points: bool, values: AnyArray, plus: bool, out: AnyArray) -> AnyArray:
        if out is None:
            library = BY_TYPE.get(type(values))
            for plan in list(self._plans.values()):
                if (result := plan.run_directly(from_points, library, values, plus)) is not None:
                    return result
        with Call(values, out, home=self._home) as call:
            value = complex_input(call, values, self._precision)
            return run(call, self._plan(value.dtype), from_points, value, plus, out)

    @property
    def device(self) -> _core.Device:
        """The device of the points, on which the plan runs."""
        return self._home[1]
