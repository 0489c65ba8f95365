"""Times the variants of one step, and checks their gradients against the first one's."""

import gc
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch

import gridwave as gw
from surveys.host import Host, Setup, distance

#: torchkbnufft's tables are good to about 1e-3, which a solver amplifies.
AGREEMENT = 0.03
WARMING_CALLS = 3
COLUMNS = ("step", "by", "ms", "over Gridwave's", "peak MiB", "difference")


class Row(NamedTuple):
    cells: list[str]
    is_right: bool


def _outside_torch(host: Host) -> int:
    """The bytes in CuPy's pool. What cuFINUFFT allocates by itself is not counted."""
    cupy = sys.modules.get("cupy")
    return cupy.get_default_memory_pool().total_bytes() if cupy and host.is_gpu else 0


def compare(step: str, host: Host, variants: Iterable[tuple[str, Setup]]) -> Iterator[Row]:
    first, device = None, gw.Device(host.device)
    for name, setup in variants:
        gc.collect()
        device.clear_caches()
        before = _outside_torch(host)
        if host.is_gpu:
            torch.cuda.reset_peak_memory_stats()
            before += torch.cuda.memory_allocated()
        call = setup()
        for _ in range(WARMING_CALLS):
            result = call()
        gradient = torch.from_numpy(np.array(gw.asarray(result).numpy()))
        ms, peak = host.steady(call), ""
        if host.is_gpu and "JAX" not in name:
            held = torch.cuda.max_memory_allocated() + _outside_torch(host)
            peak = f"{(held + device.memory_usage()['peak'] - before) / 2**20:.0f}"
        first = first or (ms, gradient)
        difference = distance(gradient, first[1])
        cells = [step, name, f"{ms:.3g}", f"{ms / first[0]:.2f}", peak, f"{difference:.0e}"]
        yield Row(cells, difference < AGREEMENT)
        del call, result
