"""Deposits, NUFFTs, FFTs and motion correction for data that outgrows one device.

The functions take and return Dask arrays, and have the arguments of their namesakes. Nothing runs
before a result is computed. Each task copies its chunks to its worker's device, which is the CPU
unless `use_devices` or the setting `gridwave.device` names another, and gives a NumPy chunk back.
"""

try:
    import dask.array as _array  # noqa: F401
    import distributed as _distributed  # noqa: F401
except ImportError as _error:
    raise ImportError("gridwave.dask needs Dask; pip install 'gridwave[dask]'") from _error

from gridwave.dask._fft import fftn, ifftn, irfftn, rfftn
from gridwave.dask._motion import correct_motion, motion_template
from gridwave.dask._nufft import type1, type2
from gridwave.dask._particles import deposit, projection
from gridwave.dask._placement import use_devices

__all__ = [
    "correct_motion",
    "deposit",
    "fftn",
    "ifftn",
    "irfftn",
    "motion_template",
    "projection",
    "rfftn",
    "type1",
    "type2",
    "use_devices",
]
