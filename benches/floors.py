"""The least time that a NUFFT could take on a card, from its bytes and its arithmetic."""

import math

import numpy as np

from cases import Row

#: Bytes and operations a second, from NVIDIA's data sheets. In `f64` that takes matrix units.
RATES = {"h100": (3.35e12, 67e12), "h200": (4.8e12, 67e12)}


def floors(row: Row, card: str) -> tuple[float, float]:
    """The milliseconds to move a row's arrays once, and to do its arithmetic."""
    case, (bandwidth, rate) = row.case, RATES[card]
    rank, size = len(case.size), np.dtype(case.dtype).itemsize
    sides = 2 if row.nufft_type == 3 else 1
    points, modes = sides * case.points, (2 - sides) * case.volume
    moved = case.batch * (points + modes) * size + points * rank * size // 2
    width = 1 - round(math.log10(case.tolerance))
    operations = case.batch * (4 * points * width**rank + 5 * case.volume * math.log2(case.volume))
    return 1e3 * moved / bandwidth, 1e3 * operations / rate
