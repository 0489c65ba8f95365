"""Deposits with the B-splines on a periodic grid, against a plain loop over the particles."""

import functools
import math
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch

import gridwave as gw
from surveys.host import Call, Case, Host, distance, lengths, log_uniform

WINDOWS: tuple[Any, ...] = ("nearest", "cic", "tsc", "pcs")
THREADS = 256


def draw(random: Random, host: Host) -> Case:
    order, rank = random.randint(1, 4), random.randint(2, 3)
    wanted = log_uniform(random, 1e5, min(1e8, host.most_elements / 2))
    side = lengths(random, wanted ** (1 / rank), 1)[0]
    shape, count, is_lattice = (side,) * rank, side**rank, random.random() < 0.5
    points = host.uniform((rank, count), torch.float32)
    if is_lattice:
        axis = (torch.arange(side, device=host.device) + 0.5) / side
        lattice = torch.stack(torch.meshgrid([axis] * rank, indexing="ij")).reshape(rank, -1)
        points = (lattice + (points - 0.5) * (4 / side)) % 1
    weights = host.uniform([count], torch.float32)
    plain = functools.partial(_on_gpu if host.is_gpu else _on_cpu, order, side, points, weights)
    expected = functools.cache(lambda: plain()())
    arguments = tuple(host.user(axis) for axis in points), host.user(weights), shape
    return Case(
        f"{WINDOWS[order - 1]} {shape} {'lattice' if is_lattice else 'random'}",
        "deposit",
        count,
        lambda: functools.partial(
            gw.scatter.deposit, *arguments, window=WINDOWS[order - 1], periodic=True
        ),
        [("a plain loop", plain)],
        # In single precision, the plain loop puts a few particles in the next cell.
        lambda result: distance(result, expected()) < (5e-2 if order == 1 else 2e-3),
    )


def _on_gpu(order: int, side: int, points: Any, weights: Any) -> Call:
    import cupy

    rank, count = points.shape
    text = Path(__file__).with_name("deposit.cu").read_text()
    kernel = cupy.RawKernel(text, "deposit", (f"-DORDER={order}", f"-DRANK={rank}"))

    def call() -> Any:
        grid = weights.new_zeros((side,) * rank)
        arrays = (np.uint64(array.data_ptr()) for array in (points, weights, grid))
        kernel(
            (math.ceil(count / THREADS),), (THREADS,), (*arrays, np.int32(count), np.int32(side))
        )
        return grid

    return call


def _on_cpu(order: int, side: int, points: Any, weights: Any) -> Call:
    loop, shape = _compiled(order, len(points)), (side,) * len(points)
    return lambda: loop(points.numpy(), weights.numpy(), side).reshape(shape)


@functools.cache
def _compiled(order: int, rank: int) -> Any:
    import numba

    def loop(points: Any, weights: Any, side: int) -> Any:
        grid = np.zeros(side**rank, np.float32)
        cells, shares = np.zeros((3, order), np.int64), np.ones((3, order), np.float32)
        for particle in range(len(weights)):
            for axis in range(rank):
                start = points[axis, particle] * side - (order - 1) / 2
                first = math.floor(start)
                t, w = start - first, shares[axis]
                if order == 2:
                    w[0], w[1] = 1 - t, t
                elif order == 3:
                    w[0], w[1], w[2] = (1 - t) ** 2 / 2, 0.5 + t * (1 - t), t * t / 2
                elif order == 4:
                    w[0], w[3] = (1 - t) ** 3 / 6, t**3 / 6
                    w[1], w[2] = 2 / 3 - t * t + 3 * w[3], 2 / 3 - (1 - t) ** 2 + 3 * w[0]
                for tap in range(order):
                    cell = first + tap
                    cells[axis, tap] = cell + side if cell < 0 else cell - side * (cell >= side)
            for i in range(order):
                for j in range(order):
                    row = cells[0, i] * side + cells[1, j]
                    share = weights[particle] * shares[0, i] * shares[1, j]
                    if rank == 2:
                        grid[row] += share
                    else:
                        for k in range(order):
                            grid[row * side + cells[2, k]] += share * shares[2, k]
        return grid

    return numba.njit(loop, fastmath=True)
