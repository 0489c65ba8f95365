"""The inputs of the scatter and SPH peers, drawn as the Rust side draws its own, and their checks.

A peer may fill `output`, or replace it with any array that DLPack can read.
"""

import math
from typing import Any

import numpy as np

from cases import Case
from peers.problems import Array

SUPPORT = 1.897367
"""A support radius over its smoothing length."""
CLUMPS = 4096
CLUMP_DEVIATION = 0.002
CHECKED_PIXELS = 64
"""Half of them lie anywhere, and half under a particle of a clump."""
STEPS = 12
"""The quadrature's steps on each axis, over the part of a pixel that a kernel may reach."""


class ScatterProblem:
    """Values that are not negative, their bins, and every bin's sum in f64."""

    def __init__(self, xp: Any, case: Case) -> None:
        self.xp, self.bins = xp, case.volume
        random = xp.random.RandomState(1)
        self.values = random.random_sample(case.points).astype("float32")
        places = random.random_sample(case.points) ** (8.0 if case.layout == "skewed" else 1.0)
        self.index = (places * float(self.bins)).astype("int64")
        self._exact = xp.bincount(self.index, self.values.astype("float64"), self.bins)

    def clear(self) -> None:
        self.output = self.xp.full(self.bins, math.nan, "float32")

    def error(self) -> float:
        """The largest error of any bin, over its sum."""
        xp = self.xp
        errors = abs(xp.from_dlpack(self.output).astype("float64") - self._exact)
        # A sum keeps a NaN, which not every library's maximum does.
        if math.isnan(errors.sum().item()):
            return math.nan
        return float((errors / xp.maximum(self._exact, 1e-30)).max())


class SphProblem:
    """Particles of unit mass in a periodic unit square, and some pixels of their density."""

    def __init__(self, xp: Any, case: Case) -> None:
        self.xp, self.side, self.count = xp, case.size[0], case.points
        random, half = xp.random.RandomState(1), case.points // 2
        clumps = (random.random_sample(half) ** 3.0 * float(CLUMPS)).astype("int64")

        def coordinates() -> Array:
            centres = random.random_sample(CLUMPS)[clumps]
            clumped = (centres + CLUMP_DEVIATION * random.standard_normal(half)) % 1.0
            return xp.concatenate([random.random_sample(half), clumped]).astype("float32")

        self.x, self.y = coordinates(), coordinates()
        logarithms = [m + s * random.standard_normal(half) for m, s in [(0.4, 0.4), (-2.0, 0.7)]]
        spacing = self.count ** (-1 / 3)
        self.smoothing = (spacing * xp.exp(xp.concatenate(logarithms))).astype("float32")
        self.masses = xp.ones(self.count, "float32")

        choices = np.random.default_rng(1)
        self._pixels = choices.integers(self.side, size=(CHECKED_PIXELS // 2, 2)).tolist()
        for member in choices.integers(half, self.count, CHECKED_PIXELS // 2).tolist():
            position = self.x[member].item(), self.y[member].item()
            self._pixels.append([int(x * self.side) % self.side for x in position])
        x, y, h = (array.astype("float64") for array in (self.x, self.y, self.smoothing))
        radii = SUPPORT * h
        self._exact = np.array([self._density(pixel, x, y, radii) for pixel in self._pixels])

    def clear(self) -> None:
        self.output = self.xp.full((self.side, self.side), math.nan, "float32")

    def error(self) -> float:
        """The rms of the sampled pixels' relative errors, plus that of the total mass."""
        image = self.xp.from_dlpack(self.output).astype("float64")
        actual = np.array([image[row, column].item() for row, column in self._pixels])
        mass = image.sum().item() / self.side**2
        return float(np.sqrt(np.mean((actual / self._exact - 1) ** 2)) + abs(mass / self.count - 1))

    def _density(self, pixel: list[int], x: Array, y: Array, radii: Array) -> float:
        """The mean over a pixel, by the midpoint rule. Only the nearest periodic image counts."""
        xp, margin = self.xp, 0.5 / self.side

        def distance(coordinates: Array, index: int) -> Array:
            direct = abs(coordinates - (index + 0.5) / self.side)
            return xp.minimum(direct, 1.0 - direct)

        near = xp.flatnonzero(distance(x, pixel[0]) - margin < radii)
        near = near[xp.flatnonzero(distance(y[near], pixel[1]) - margin < radii[near])]
        radii, midpoints = radii[near], xp.asarray((np.arange(STEPS) + 0.5) / STEPS)
        squares, area = [], 1.0
        for offset in distance(x[near], pixel[0]), distance(y[near], pixel[1]):
            low = xp.maximum((offset - margin) / radii, -1.0)
            length = xp.minimum((offset + margin) / radii, 1.0) - low
            squares.append((low[:, None] + length[:, None] * midpoints) ** 2.0)
            area = area * length / float(STEPS)
        q = xp.minimum((squares[0][:, :, None] + squares[1][:, None, :]).ravel() ** 0.5, 1.0)
        profile = ((1.0 - q) ** 4.0 * (1.0 + 4.0 * q)).reshape(near.size, STEPS**2)
        return float((profile * xp.asarray(area)[:, None]).sum()) * 7 / math.pi * self.side**2
