"""Whole jobs: motion correction and wave propagation here, and the modules `mri` and `sph`."""

from gridwave.imaging import mri, sph
from gridwave.imaging._motion import (
    CorrectedMovie,
    apply_shifts,
    correct_motion,
    crispness,
    motion_template,
)
from gridwave.imaging._optics import Propagator, fresnel_number, propagate

__all__ = [
    "CorrectedMovie",
    "Propagator",
    "apply_shifts",
    "correct_motion",
    "crispness",
    "fresnel_number",
    "motion_template",
    "mri",
    "propagate",
    "sph",
]
