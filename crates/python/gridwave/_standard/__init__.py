"""What `Array.__array_namespace__` gives: the array API standard, as far as Gridwave has it.

It lacks sorting, sets, cumulative sums, products, bitwise operations on integers, and `linalg`.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from gridwave import _functions
from gridwave._arguments import Axes, axes_of
from gridwave._array import Array
from gridwave._array import matmul as matmul
from gridwave._elementwise import FUNCTIONS
from gridwave._operators import apply
from gridwave._rearranging import roll as roll
from gridwave._standard import fft as fft
from gridwave._standard.shapes import *
from gridwave._types import KIND

__array_api_version__ = "2023.12"

e, inf, nan, pi, newaxis = math.e, math.inf, math.nan, math.pi, None
clip = _functions.clip

#: The standard's names for NumPy's elementwise functions, where they differ.
_RENAMED = {
    "absolute": "abs",
    "arccos": "acos",
    "arcsin": "asin",
    "arctan": "atan",
    "arctan2": "atan2",
    "conjugate": "conj",
    "invert": "bitwise_invert",
    "power": "pow",
    "rint": "round",
}


def _reduce(
    name: str, x: Array, /, *, axis: Axes = None, keepdims: Any = False, dtype: Any = None
) -> Any:
    return getattr(x if dtype is None else x.astype(dtype), name)(axis=axis, keepdims=keepdims)


def var(x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: Any = False) -> Any:
    count = math.prod(x.shape[own] for own in axes_of(axis, x.ndim))
    deviations = apply("absolute", x - x.mean(axis=axis, keepdims=True))
    return (deviations**2).sum(axis=axis, keepdims=keepdims) / (
        count - correction if count > correction else nan
    )


def std(x: Array, /, **options: Any) -> Any:
    return apply("sqrt", var(x, **options))


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Any:
    return (x1.conj() * x2).sum(axis=axis)


def _of_types(name: str, *given: Any, **options: Any) -> Any:
    return getattr(np, name)(
        *(own.dtype if isinstance(own, Array) else own for own in given), **options
    )


globals().update(
    {name: np.dtype(name) for name in KIND},
    **{
        _RENAMED.get(name, name): functools.partial(apply, name)
        for name in FUNCTIONS.keys() - {"astype", "clip", "take"}
    },
    **{
        name: functools.partial(_reduce, name)
        for name in ("all", "any", "argmax", "argmin", "max", "mean", "min", "sum")
    },
    **{
        name: functools.partial(_of_types, name)
        for name in ("can_cast", "finfo", "iinfo", "isdtype", "result_type")
    },
)
