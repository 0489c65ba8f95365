"""The standard's `fft` extension."""

from __future__ import annotations

from typing import Any

from gridwave import fft as _own
from gridwave._array import Array
from gridwave.fft import (
    fft,
    fftn,
    fftshift,
    hfft,
    ifft,
    ifftn,
    ifftshift,
    ihfft,
    irfft,
    irfftn,
    rfft,
    rfftn,
)

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]


def fftfreq(n: int, /, *, d: float = 1.0, dtype: Any = None, device: Any = None) -> Array:
    return _own.fftfreq(n, d, device or "cpu", dtype=dtype or "float64")  # type: ignore[no-any-return]


def rfftfreq(n: int, /, *, d: float = 1.0, dtype: Any = None, device: Any = None) -> Array:
    return _own.rfftfreq(n, d, device or "cpu", dtype=dtype or "float64")  # type: ignore[no-any-return]
