"""The peers' inputs, drawn as the Rust side draws its own, and direct sums to check their results.

`xp` is NumPy or CuPy, so both stay on the device under test.
"""

import functools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from cases import Case, Row

Array = Any
"""A NumPy or CuPy array."""
Call = Callable[[], object]
"""A prepared peer, which fills its problem's output."""

SAMPLES = 16
"""Outputs checked in each of two transforms: enough to tell a right answer from a wrong one."""
CHARTED_SAMPLES = 256
"""The same where the error itself is the result, which must then be good to about a tenth."""


class Problem:
    """An input, an array for the output, and some exact values of it."""

    def __init__(self, xp: Any, case: Case, nufft_type: int) -> None:
        self.xp, self.case = xp, case
        self.real = "float64" if case.is_double else "float32"
        self.complex = "complex128" if case.is_double else "complex64"
        self._random, self._choices = xp.random.RandomState(1), np.random.default_rng(1)
        input_size = output_size = case.size
        reference = self._fft
        if case.is_nufft:
            self.points = [axis.astype(self.real) for axis in points_of(xp, case, self._random)]
            self.frequencies = self._frequencies() if nufft_type == 3 else []
            input_size, output_size, reference = {
                1: ((case.points,), case.size, self._type1),
                2: (case.size, (case.points,), self._type2),
                3: ((case.points,), (case.points,), self._type3),
            }[nufft_type]
        elif case.family == "filter":
            self._taps = [(self._choices.normal(), self._index(case.size)) for _ in range(4)]
            self.response, reference = self._response(), self._filter
        elif case.dtype == self.real:
            output_size = (*case.size[:-1], case.size[-1] // 2 + 1)
        self.input = self._values((case.batch, *input_size))
        self.output = xp.empty((case.batch, *output_size), self.complex)

        self._items = sorted({0, case.batch - 1})
        samples = CHARTED_SAMPLES if case.family == "accuracy" else SAMPLES
        self._indices = [self._index(output_size) for _ in range(samples)]
        wide = xp.stack([self.input[item] for item in self._items]).astype("complex128")
        with ThreadPoolExecutor(4) as pool:
            each: Any = pool.map if xp is np else map
            sums = each(lambda index: reference(wide, index).tolist(), self._indices)
            self._exact = np.array(list(sums))

    def clear(self) -> None:
        self.output.fill(math.nan)

    def error(self) -> float:
        """The output's relative L2 error, over the sample."""
        actual = [[self.output[(i, *index)].item() for i in self._items] for index in self._indices]
        return float(np.linalg.norm(np.array(actual) - self._exact) / np.linalg.norm(self._exact))

    def _index(self, size: Sequence[int]) -> tuple[int, ...]:
        return tuple(int(self._choices.integers(length)) for length in size)

    def _values(self, shape: tuple[int, ...]) -> Array:
        parts = 1 if self.case.dtype == self.real else 2
        values = self._random.uniform(-1, 1, parts * math.prod(shape))
        return values.astype(self.real).view(self.case.dtype).reshape(shape)

    def _frequencies(self) -> list[Array]:
        axes = [self._random.uniform(-n / 2, n / 2, self.case.points) for n in self.case.size]
        return [axis.astype(self.real) for axis in axes]

    def _response(self) -> Array:
        """The taps' spectrum, times the inverse transform's factor so that no peer pays for it."""
        response = self.xp.zeros(self.case.size, "complex128")
        for weight, shifts in self._taps:
            spectrum = functools.reduce(lambda a, b: a[..., None] * b, self._roots(shifts))
            response += weight / self.case.volume * spectrum
        return response.astype(self.complex)

    def _roots(self, index: Sequence[int]) -> list[Array]:
        """For each axis, the forward transform's factors for one output."""
        turns = [self.xp.arange(n) * k % n / n for k, n in zip(index, self.case.size, strict=True)]
        return [self.xp.exp(-2j * np.pi * turn) for turn in turns]

    # Each reference gives the output at `index` for every transform in `wide`.

    def _fft(self, wide: Array, index: Sequence[int]) -> Array:
        return _contract(wide, self._roots(index))

    def _filter(self, wide: Array, index: Sequence[int]) -> Array:
        sources = [np.subtract(index, shifts).tolist() for _, shifts in self._taps]
        return sum(w * wide[(..., *at)] for (w, _), at in zip(self._taps, sources, strict=True))

    def _type1(self, wide: Array, index: Sequence[int]) -> Array:
        axes = zip(index, self.case.size, self.points, strict=True)
        phases = sum(float(entry - n // 2) * x.astype("float64") for entry, n, x in axes)
        return _contract(wide, [self.xp.exp(1j * phases)])

    def _type2(self, wide: Array, index: Sequence[int]) -> Array:
        axes = zip(self.case.size, self.points, strict=True)
        phases = [(self.xp.arange(n) - n // 2) * x[index[0]].item() for n, x in axes]
        return _contract(wide, [self.xp.exp(-1j * phase) for phase in phases])

    def _type3(self, wide: Array, index: Sequence[int]) -> Array:
        axes = zip(self.frequencies, self.points, strict=True)
        phases = sum(t[index[0]].item() * x.astype("float64") for t, x in axes)
        return _contract(wide, [self.xp.exp(1j * phases)])


def points_of(xp: Any, case: Case, random: Any) -> Array:
    """The coordinates on each axis, in double precision."""
    count, dimensions = case.points, len(case.size)
    if case.layout == "uniform":
        return random.uniform(-np.pi, np.pi, (dimensions, count))
    if case.layout != "radial":
        raise ValueError(f"the peers have no {case.layout} layout")
    samples = 2 * case.size[0]
    directions = random.standard_normal((dimensions, count // samples, 1))
    directions /= xp.sqrt((directions * directions).sum(axis=0))
    radii = xp.asarray(np.linspace(-np.pi, np.pi, samples, endpoint=False))
    return (directions * radii).reshape(dimensions, count)


def error_bound(row: Row) -> float:
    """The largest error for which a peer's time counts.

    It is generous, so that no fast setting is lost. The peers treat a tolerance as a hint, and
    round their points' phases to the working precision. Their sums are plain f32, and their SPH
    kernels are sampled at the pixels' centres.
    """
    case = row.case
    if case.family in ("scatter", "sph"):
        return 0.5
    rounding = np.finfo(case.dtype).eps * max(case.size) if case.is_nufft else 0
    return 10 * (case.tolerance + float(rounding))


def _contract(wide: Array, factors: Sequence[Array]) -> Array:
    for along_axis in reversed(factors):
        wide = (wide.reshape(-1, along_axis.size) * along_axis).sum(axis=1)
    return wide
