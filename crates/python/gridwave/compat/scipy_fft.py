"""This module is a backend for scipy.fft, and so for the parts of SciPy that call that.

>>> import scipy.fft
>>> with scipy.fft.set_backend(gw.compat.scipy_fft):
...     scipy.fft.rfft([1, 1]).real
array([2., 0.])

`scipy.fft.set_global_backend(gw.compat.scipy_fft)` also needs
`scipy.fft.register_backend("scipy")`, as without it nothing is there to hand back to.

SciPy itself does the Hankel transforms, long double, and calls with a `plan`. It
also raises the errors for bad arguments, if the array is on the host. `workers` and
`scipy.fft.set_workers` limit the threads; without them, all are used.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Sequence
from typing import Any

from gridwave._arguments import Axes, integer
from gridwave._libraries import NUMPY, library_of
from gridwave._process import limit_workers
from gridwave._transform import apply, variant
from gridwave._types import STORED, AnyArray

__all__: list[str] = []
__ua_domain__ = "numpy.scipy.fft"


class _Unset(int):
    """SciPy's default of one worker, which unlike a 1 that the user set is no limit here."""


def _default_workers() -> int | None:
    """The limit of the `set_workers` block that this thread is in."""
    if (scipy_fft := sys.modules.get("scipy.fft")) is None:
        return None
    # SciPy gives 1 outside a block too. A block puts back the very object that it found.
    if (setting := scipy_fft.get_workers.__globals__.get("_config")) is not None:
        vars(setting).setdefault("default_workers", _Unset(1))
    workers = scipy_fft.get_workers()
    return None if isinstance(workers, _Unset) else int(workers)


_default_workers()


def _threads(workers: int | None) -> contextlib.AbstractContextManager[None]:
    if workers is None and (workers := _default_workers()) is None:
        return contextlib.nullcontext()
    return limit_workers(workers)


def _many(
    function: str,
    /,
    x: AnyArray,
    s: Sequence[int] | None = None,
    axes: Axes = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> AnyArray:
    if plan is not None:
        return NotImplemented
    # SciPy's results for half precision are single.
    is_half = str(getattr(x, "dtype", "")).removeprefix("torch.") in STORED
    with _threads(workers):
        return apply(
            function, x, s, axes, norm, store=(lambda value, _: value) if is_half else None
        )


def _two(
    function: str, /, x: AnyArray, s: Any = None, axes: Axes = (-2, -1), *rest: Any, **named: Any
) -> AnyArray:
    return _many(function, x, s, axes, *rest, **named)


def _lengths(n: Any) -> tuple[Any] | None:
    if n is not None and integer("n", n) < 0:
        raise ValueError(f"n is {n}; use a positive length")
    return None if n is None else (n,)


def _one(
    function: str, /, x: AnyArray, n: Any = None, axis: int = -1, *rest: Any, **named: Any
) -> AnyArray:
    return _many(function, x, _lengths(n), (axis,), *rest, **named)


def _many_real(
    function: str,
    /,
    x: AnyArray,
    type: int = 2,
    s: Any = None,
    axes: Axes = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> AnyArray:
    return _many(variant(function, type, norm, orthogonalize), x, s, axes, norm, False, workers)


def _one_real(
    function: str,
    /,
    x: AnyArray,
    type: int = 2,
    n: Any = None,
    axis: int = -1,
    *rest: Any,
    **named: Any,
) -> AnyArray:
    return _many_real(function, x, type, _lengths(n), (axis,), *rest, **named)


_OFFERED: dict[str, Any] = {
    stem + ending: (form, f"{stem}n")
    for stem in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
    for ending, form in (("", _one), ("2", _two), ("n", _many))
} | {
    stem + ending: (form, f"{stem}n")
    for stem in ("dct", "idct", "dst", "idst")
    for ending, form in (("", _one_real), ("n", _many_real))
}


def __ua_function__(method: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> AnyArray:
    if method.__name__ not in _OFFERED:
        return NotImplemented
    form, function = _OFFERED[method.__name__]
    try:
        return form(function, *arguments, **named)
    except (TypeError, ValueError):
        x = arguments[0] if arguments else named.get("x")
        if x is None or library_of(x) in (None, NUMPY):
            return NotImplemented
        raise
