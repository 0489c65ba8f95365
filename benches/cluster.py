#!/usr/bin/env python3
"""Projects particles from files through Dask workers, whose memory holds a quarter of them.

It fails if a worker passes its limit or is restarted, or if mass is lost. It needs Linux.
"""

import argparse
import math
import os
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import gridwave as gw
from peers.deposits import CLUMP_DEVIATION, CLUMPS
from results import RECORDED, machine_of, write_figures
from run import HOSTS

MIB = 2**20
CHUNK = 2**20
SIDE = 1024
FIELDS = {"positions": (3,), "sizes": (), "masses": ()}
PARTICLE_BYTES = 20
HEADER = ["device", "workers", "particles", "data MiB", "limit MiB each", "peak MiB"]
HEADER += ["traffic MiB", "seconds", "speed-up"]


class Column:
    """A file of float32 rows that is read on demand, as a data set of HDF5 or Zarr is."""

    dtype = np.dtype(np.float32)

    def __init__(self, path: Path, shape: tuple[int, ...]) -> None:
        self.path, self.shape, self.ndim = path, shape, len(shape)

    def __getitem__(self, key: tuple[slice, ...]) -> Any:
        rows, width = range(self.shape[0])[key[0]], math.prod(self.shape[1:])
        offset = rows.start * width * self.dtype.itemsize
        flat = np.fromfile(self.path, self.dtype, len(rows) * width, offset=offset)
        return flat.reshape(-1, *self.shape[1:])[(slice(None), *key[1:])]


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    traffic_bytes: int
    product: str
    image: Any


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="cpu", choices=list(HOSTS))
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2], help="each count in turn")
    parser.add_argument("--limit", type=int, default=400, help="each worker's memory, in MiB")
    parser.add_argument("--output", type=Path, default=RECORDED, help="the folder to write to")
    arguments = parser.parse_args()
    limit = arguments.limit * MIB
    count = CHUNK * math.ceil(4 * max(arguments.workers) * limit / PARTICLE_BYTES / CHUNK)
    with tempfile.TemporaryDirectory() as name:
        mass = write_particles(Path(name), count)
        runs = [project(Path(name), count, n, limit, arguments.backend) for n in arguments.workers]
    lines = [HEADER]
    for workers, run in zip(arguments.workers, runs, strict=True):
        if not abs(run.image.mean(dtype=float) / mass - 1) < 1e-4 or run.peak_bytes > limit:
            sys.exit(f"FAILED: mass {run.image.mean()} of {mass}, in {run.peak_bytes} bytes")
        sizes = [count * PARTICLE_BYTES, limit, run.peak_bytes, run.traffic_bytes]
        times = [f"{run.seconds:.1f}", f"{runs[0].seconds / run.seconds:.2f}"]
        figures = [workers, count, *(round(size / MIB) for size in sizes), *times]
        lines.append([arguments.backend, *map(str, figures)])
    machine = machine_of(HOSTS[arguments.backend], runs[0].product)
    write_figures(f"{machine}-dask", lines, arguments.output)


def write_particles(folder: Path, count: int) -> float:
    """Those of the `sph` family, in three dimensions and mixed. Gives their mass."""
    random, spacing, mass = np.random.default_rng(0), count ** (-1 / 3), 0.0
    centres, half = random.random((CLUMPS, 3)), CHUNK // 2
    for _ in range(count // CHUNK):
        clumps = centres[(CLUMPS * random.random(half) ** 3).astype(int)]
        clumps += random.normal(0, CLUMP_DEVIATION, (half, 3))
        sizes = [random.lognormal(0.4, 0.4, half), random.lognormal(-2, 0.7, half)]
        masses = random.uniform(1, 2, CHUNK).astype(np.float32)
        mass += float(masses.sum(dtype=float))
        positions = np.concatenate([random.random((half, 3)), clumps])
        columns = [positions, spacing * np.concatenate(sizes), masses]
        for name, values in zip(FIELDS, columns, strict=True):
            with (folder / name).open("ab") as file:
                values.astype(np.float32).tofile(file)
    os.sync()
    return mass


def image_of(folder: Path, count: int) -> Any:
    positions, sizes, masses = (
        da.from_array(
            Column(folder / name, (count, *row)),
            (CHUNK, *row),
            inline_array=True,
            meta=np.empty((0, *row), np.float32),
        )
        for name, row in FIELDS.items()
    )
    view = gw.imaging.sph.View.of_box(1)
    return gw.dask.projection(positions.T, masses, SIDE, view, smoothing_length=sizes)


def usage(dask_worker: Any) -> tuple[int, int]:
    """The peak of the process's resident bytes, and the bytes that it sent to other workers."""
    peak = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]
    return 1024 * int(peak), sum(
        sent["total"] for sent in dask_worker.transfer_outgoing_log if sent["who"]
    )


def project(folder: Path, count: int, workers: int, limit: int, backend: str) -> Run:
    options = {"n_workers": workers, "threads_per_worker": 1, "memory_limit": limit}
    with LocalCluster(dashboard_address=None, **options) as cluster, Client(cluster) as client:
        dealt = gw.dask.use_devices(client, backend)
        # Each worker compiles its kernels.
        for address in dealt:
            client.compute(image_of(folder, CHUNK), workers=address).result()
        start = time.perf_counter()
        image = image_of(folder, count).compute()
        seconds, used = time.perf_counter() - start, client.run(usage)
        if used.keys() != dealt.keys():
            sys.exit("FAILED: a worker was restarted")
        product = client.submit(lambda: gw.Device(backend).product).result()
    peaks, sent = zip(*used.values(), strict=True)
    return Run(seconds, max(peaks), sum(sent), product, image)


if __name__ == "__main__":
    main()
