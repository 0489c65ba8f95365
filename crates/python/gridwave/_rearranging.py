"""Rolls, pads, and reading between an array's entries."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from gridwave._arguments import Axes, axes_of, count, integer, is_single, several
from gridwave._attached import to_host
from gridwave._call import Call
from gridwave._frameworks import dispatch
from gridwave._narrowing import check_plain
from gridwave._promotion import convert, inexact
from gridwave._types import PRECISION, AnyArray, evaluated


def roll(x: AnyArray, shift: int | Sequence[int], axis: Axes = None) -> AnyArray:
    """Moves the entries forward, cyclically, along some axes or else in C order.

    >>> gw.roll([1, 2, 3, 4], 1)
    array([4, 1, 2, 3])
    """
    return dispatch(_roll, "roll", x, shift, axis)


def _roll(x: AnyArray, shift: Any, axis: Axes) -> AnyArray:
    with Call(x) as call:
        tensor = call.take(x)
        line = tensor.reshape([math.prod(tensor.shape)]) if axis is None else tensor
        axes, moves = axes_of(axis, len(line.shape)), dict[int, int]()
        if len(axes) == 1 and not is_single(shift):
            axes *= len(shift)
        for own, distance in zip(axes, several(integer, "shift", shift, len(axes)), strict=True):
            moves[own] = (moves.get(own, 0) + distance) % max(1, line.shape[own])
        return call.give(line.roll([*moves.values()], [*moves]).reshape(tensor.shape))


def _number(value: Any, dtype: str, name: str) -> Any:
    host = to_host(value)
    if host.ndim:
        raise TypeError(f"{name} has several elements; give one number")
    check_plain(host.item(), dtype)
    return host.astype(dtype).item()


def pad(
    x: AnyArray,
    pad_width: Any,
    mode: Literal["constant", "edge", "reflect", "wrap"] = "constant",
    *,
    constant_values: complex = 0,
) -> AnyArray:
    """Adds entries before and after each axis, as `numpy.pad` does in these modes.

    >>> gw.pad([1, 2, 3], (2, 1), "reflect")
    array([3, 2, 1, 2, 3, 2])
    """
    if mode not in ("constant", "edge", "reflect", "wrap"):
        raise ValueError(f"mode is {mode!r}; use one of constant, edge, reflect, wrap")
    with Call(x) as call:
        tensor = call.take(x)
        pairs = np.broadcast_to(to_host(pad_width), (len(tensor.shape), 2))
        widths = [
            (count("pad_width", before), count("pad_width", after)) for before, after in pairs
        ]
        border = (
            _number(constant_values, tensor.dtype, "constant_values")
            if mode == "constant"
            else mode
        )
        return call.give(tensor.pad(widths, border))


def resample(
    x: AnyArray,
    coordinates: Sequence[AnyArray] | AnyArray,
    *,
    interpolation: Literal["linear", "cubic"] = "linear",
    border: Literal["zero", "edge", "reflect", "wrap"] | complex = "zero",
) -> AnyArray:
    """Reads the last 1 to 3 axes at `coordinates`, an array for each. Entry `i` lies at `i`.

    The result has the shape that they broadcast to, with any other axes of `x` in front. A number
    as the `border` is the result at every coordinate past an end entry.

    >>> gw.resample([0.0, 10.0, 20.0], [[0.5, 3.0]], border="edge")
    array([ 5., 20.])
    """
    with Call(x, coordinates) as call:
        tensor = evaluated(inexact(call, x))
        places = [
            convert(call, axis, PRECISION[tensor.dtype], "a coordinate") for axis in coordinates
        ]
        own = border if isinstance(border, str) else _number(border, tensor.dtype, "border")
        return call.give(tensor.resample(places, str(interpolation), own))
