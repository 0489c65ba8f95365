"""FFTs, non-uniform FFTs and scatters on the CPU, on CUDA, and on any GPU through wgpu.

Functions take the arrays of NumPy, PyTorch, CuPy, JAX or Gridwave. They run on the device that
holds their inputs, and return the same kind of array there. No GPU library is loaded before a GPU
is used or listed. PyTorch and JAX can differentiate, batch and compile the calls.

    fft, nufft, scatter     the transforms
    imaging                 motion correction, wave propagation, MRI and SPH images
    compat                  drop-in modules for FINUFFT, mri-nufft, scipy.fft and swiftsimio
    torch                   PyTorch's operators, and a plan that follows a model's parameters
    dask                    the same operations on Dask arrays, beyond one device

The examples assume `import gridwave as gw` and `import numpy as np`.
"""

import importlib as _importlib
import typing as _typing

from gridwave import _process
from gridwave._array import Array
from gridwave._core import (
    Device,
    DeviceError,
    DeviceMismatchError,
    UnavailableError,
    UnsupportedError,
)
from gridwave._core import __version__ as __version__
from gridwave._creation import arange, asarray, concatenate, full, linspace, ones, stack, zeros
from gridwave._expr import Expr, Position
from gridwave._functions import (
    abs,
    angle,
    arccos,
    arcsin,
    arctan,
    arctan2,
    ceil,
    clip,
    conj,
    copysign,
    cos,
    cosh,
    exp,
    expm1,
    floor,
    floor_divide,
    hypot,
    isfinite,
    isinf,
    isnan,
    log,
    log1p,
    log2,
    log10,
    maximum,
    minimum,
    remainder,
    rint,
    sign,
    sin,
    sinc,
    sinh,
    sqrt,
    take,
    tan,
    tanh,
    trunc,
    where,
)
from gridwave._process import devices, limit_threads
from gridwave._rearranging import pad, resample, roll

__all__ = [
    "Array",
    "Device",
    "DeviceError",
    "DeviceMismatchError",
    "Expr",
    "Position",
    "UnavailableError",
    "UnsupportedError",
    "abs",
    "angle",
    "arange",
    "arccos",
    "arcsin",
    "arctan",
    "arctan2",
    "asarray",
    "ceil",
    "clip",
    "concatenate",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "devices",
    "exp",
    "expm1",
    "fft",
    "floor",
    "floor_divide",
    "full",
    "hypot",
    "isfinite",
    "isinf",
    "isnan",
    "limit_threads",
    "linspace",
    "log",
    "log1p",
    "log2",
    "log10",
    "maximum",
    "minimum",
    "nufft",
    "ones",
    "pad",
    "remainder",
    "resample",
    "rint",
    "roll",
    "scatter",
    "sign",
    "sin",
    "sinc",
    "sinh",
    "sqrt",
    "stack",
    "take",
    "tan",
    "tanh",
    "trunc",
    "where",
    "zeros",
]

_LOADED_ON_USE = ("compat", "dask", "fft", "imaging", "nufft", "scatter", "torch")

if _typing.TYPE_CHECKING:
    from gridwave import compat as compat
    from gridwave import dask as dask
    from gridwave import fft, nufft, scatter
    from gridwave import imaging as imaging
    from gridwave import torch as torch
else:

    def __getattr__(name):
        if name in _LOADED_ON_USE:
            return _importlib.import_module(f"gridwave.{name}")
        raise AttributeError(f"module 'gridwave' has no attribute {name!r}")

    def __dir__():
        # Tools that visit every name would fail on the modules that need other packages.
        return sorted({*globals(), *__all__, "compat", "imaging"})


_process.install()
