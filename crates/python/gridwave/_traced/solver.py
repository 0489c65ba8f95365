"""Conjugate gradients for any operator, whose calls the framework must see."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

from gridwave._arguments import count, real
from gridwave._traced.framework import Array, Framework, is_plain
from gridwave._traced.mri import factor, problem_rank
from gridwave._types import COMPLEX_OF, PRECISION


def conjugate_gradients(
    fw: Framework,
    right_side: Any,
    tikhonov: Any,
    start: Any,
    operator: Callable[[Array], Array],
    options: Mapping[str, Any],
) -> Array:
    known = fw.inexact(right_side)
    dtype = COMPLEX_OF[PRECISION[fw.dtype(known)]]
    known, tolerance = fw.cast(known, dtype), real("tolerance", options["tolerance"])
    weight = real("tikhonov", tikhonov) if is_plain(tikhonov) else factor(fw, tikhonov, known)
    if not (0 <= tolerance < math.inf and (not is_plain(weight) or 0 <= weight < math.inf)):
        raise ValueError("the Tikhonov factor and the tolerance must be finite, and at least 0")

    def whole(x: Array) -> Array:
        response = fw.exactly(operator(x), dtype, "the operator's result")
        if response.shape != x.shape:
            raise ValueError(
                f"the operator's result has shape {tuple(response.shape)} but the right side has "
                f"{tuple(x.shape)}; give them one shape"
            )
        return response if is_plain(weight) and weight == 0 else response + weight * x

    axes = tuple(range(-problem_rank(known, options["batch_axes"]), 0))
    steps = functools.partial(_iterate, fw, count("steps", options["steps"]), axes, tolerance)
    return fw.solve(
        whole, known, None if start is None else fw.exactly(start, dtype, "start"), steps
    )


def _iterate(
    fw: Framework,
    steps: int,
    axes: tuple[int, ...],
    tolerance: float,
    operator: Callable[[Array], Array],
    right_side: Array,
    start: Array,
) -> Array:
    """The compiled solver's iteration, which runs on values of about 1."""
    xp, limits = fw.xp, fw.xp.finfo(right_side.real.dtype)

    def total(terms: Array) -> Array:
        return xp.sum(terms, axis=axes, keepdims=True) if axes else terms

    def dot(left: Array, right: Array) -> Array:
        return total(left.real * right.real + left.imag * right.imag)

    def reciprocal(value: Array) -> Array:
        is_zero = abs(value) < limits.tiny
        return xp.where(is_zero, 0, 1 / xp.where(is_zero, 1, value))

    residual = right_side if start is None else right_side - operator(start)
    share = 1 / max(1, math.prod([right_side.shape[axis] for axis in axes]))
    unit = total((abs(right_side) + abs(residual)) * share)
    residual, whole = residual * reciprocal(unit), right_side * reciprocal(unit)
    energy, rounding = dot(residual, residual), float(limits.eps)
    # Steps beyond the goal would amplify rounding.
    goal = dot(whole, whole) * min(1, max(tolerance, rounding)) ** 2 + energy * rounding**2

    def advance(state: tuple[Array, ...]) -> tuple[Array, ...]:
        solution, residual, direction, energy = state
        response = operator(direction)
        step = xp.where(energy <= goal, 0, energy * reciprocal(dot(direction, response)))
        solution, residual = solution + direction * (step * unit), residual - response * step
        new = dot(residual, residual)
        kept = xp.where(new <= goal, 0, new * reciprocal(energy))
        return solution, residual, direction * kept + residual, new

    first = residual * 0 if start is None else start + residual * 0
    return fw.repeat(steps, advance, (first, residual, residual, energy))[0]
