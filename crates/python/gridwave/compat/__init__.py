"""Drop-in modules, which import nothing of the libraries that they stand in for.

finufft      for finufft and cufinufft
scipy_fft    a backend for scipy.fft
swiftsimio   a projection backend for swiftsimio

`gridwave.compat.mrinufft` is imported by its name, and registers a backend with mri-nufft.
"""

from gridwave.compat import finufft, scipy_fft, swiftsimio

__all__ = ["finufft", "scipy_fft", "swiftsimio"]
