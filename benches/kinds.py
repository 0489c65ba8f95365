#!/usr/bin/env python3
"""Times cosine transforms, half storage and short convolutions from Python, beside others' calls.

It fails unless the results agree.
"""

import argparse
import importlib
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gridwave as gw
from peers.problems import Call
from peers.timing import time_ms
from results import RECORDED, machine_of, write_figures
from run import HOSTS

#: The shapes of one transform. A batch of them has about so many values, on each backend.
SHAPES = [(512,), (4096,), (1 << 22,), (64, 64), (512, 512), (4096, 4096), (256, 256, 256)]
VALUES = {"cpu": 1 << 24, "cuda": 1 << 27}
HALF_SHAPES = [(256,), (1000,), (4096,), (96, 96), (256, 256), (2048, 2048)]
#: Those of the data and the kernel of a convolution.
PAIRS = [((1 << 24,), (65,)), ((1 << 24,), (1025,)), ((4096, 4096), (9, 9))]
ROUNDS = 3
"""The calls take turns, and each one's median counts."""


class Host:
    """The arrays and the peers of a backend: NumPy's with ducc0 and SciPy, or CuPy's."""

    def __init__(self, backend: str) -> None:
        self.backend, self.device = backend, gw.Device(backend)
        self.xp: Any = importlib.import_module("numpy" if backend == "cpu" else "cupy")
        self.signal: Any = importlib.import_module(
            "scipy.signal" if backend == "cpu" else "cupyx.scipy.signal"
        )

    def noise(self, shape: Sequence[int]) -> Any:
        return self.xp.random.default_rng(1).standard_normal(shape, dtype="float32")

    def batch(self, shape: Sequence[int]) -> tuple[Any, tuple[int, ...]]:
        """Values, and the axes of each transform."""
        count = VALUES[self.backend] // math.prod(shape)
        return self.noise((count, *shape)), tuple(range(1, len(shape) + 1))

    def cosines(self, x: Any, kind: int, axes: tuple[int, ...]) -> Any:
        if self.backend == "cpu":
            return importlib.import_module("ducc0").fft.dct(x, kind, axes, nthreads=0)
        return importlib.import_module("cupyx.scipy.fft").dctn(x, kind, axes=axes)

    def times(self, *calls: Call) -> list[float]:
        wait = self.xp.cuda.Device().synchronize if self.backend == "cuda" else lambda: None
        rounds = [[time_ms(call, wait, math.inf) for call in calls] for _ in range(ROUNDS)]
        return list(np.median(rounds, axis=0))


def require_close(name: str, ours: Any, other: Any, bound: float) -> None:
    error = math.sqrt((abs(ours - other) ** 2).sum() / (abs(other) ** 2).sum())
    if not error <= bound:
        sys.exit(f"FAILED: the results of {name} differ by {error:.1e}")


def label(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape))


def figures(*values: float) -> list[str]:
    return [f"{value:#.3g}".rstrip(".") for value in values]


def cosine(host: Host) -> Iterator[list[str]]:
    yield ["shape", "type", "ms", "over our real FFT's", "peer ms", "ratio"]
    for shape in SHAPES:
        x, axes = host.batch(shape)
        spectrum = gw.fft.rfftn(x, axes=axes)
        real = {2: partial(gw.fft.rfftn, x), 3: partial(gw.fft.irfftn, spectrum)}
        for kind, fourier in real.items():
            ours, peer = (
                partial(gw.fft.dctn, x, kind, axes=axes),
                partial(host.cosines, x, kind, axes),
            )
            require_close(label(shape), ours(), peer(), 4e-6)
            own, plain, other = host.times(ours, partial(fourier, axes=axes), peer)
            yield [label(shape), str(kind), *figures(own, own / plain, other, other / own)]


def half(host: Host) -> Iterator[list[str]]:
    yield ["shape", "function", "half ms", "single ms", "ratio"]
    torch = importlib.import_module("torch")
    for shape in HALF_SHAPES:
        x, axes = host.batch(shape)
        real = torch.from_dlpack(x).half()
        pairs = torch.view_as_complex(real[: len(x) // 2 * 2].reshape(-1, *shape, 2))
        for name, narrow, wide in [
            ("fftn", pairs, torch.complex64),
            ("rfftn", real, torch.float32),
        ]:
            calls = [
                partial(getattr(gw.fft, name), own, axes=axes) for own in (narrow, narrow.to(wide))
            ]
            require_close(label(shape), calls[0]().to(torch.complex64), calls[1](), 2.0**-11)
            own, single = host.times(*calls)
            yield [label(shape), name, *figures(own, single, single / own)]


def convolve(host: Host) -> Iterator[list[str]]:
    yield ["data", "kernel", "ms", "oaconvolve ms", "fftconvolve ms", "ratio"]
    for shapes in PAIRS:
        functions = gw.fft.convolve, host.signal.oaconvolve, host.signal.fftconvolve
        calls = [partial(call, *map(host.noise, shapes), mode="same") for call in functions]
        require_close(label(shapes[0]), calls[0](), calls[1](), 4e-6)
        own, *peers = host.times(*calls)
        yield [*map(label, shapes), *figures(own, *peers, min(peers) / own)]


TABLES: dict[str, Callable[[Host], Iterator[list[str]]]] = {
    table.__name__: table for table in (cosine, half, convolve)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--backend", default="cpu", choices=VALUES)
    parser.add_argument("--output", type=Path, default=RECORDED, help="the folder to write to")
    arguments = parser.parse_args()
    host = Host(arguments.backend)
    machine = machine_of(HOSTS[host.backend], host.device.product)
    for name in arguments.tables:
        write_figures(f"{machine}-{name}", list(TABLES[name](host)), arguments.output)


if __name__ == "__main__":
    main()
