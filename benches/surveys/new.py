"""Sizes that the process has never seen, each of which is called once."""

import functools
import math
from random import Random

import scipy.fft
import torch

import gridwave as gw
from surveys.host import Case, Host, distance, log_uniform
from surveys.nufft import Problem

#: The sizes that go untimed, and then as many that are timed.
SIZES = 20


def sizes(random: Random, least: int, most: int) -> list[int]:
    """Different ones, of which every other is a round number."""
    found: dict[int, None] = {}
    while len(found) < 2 * SIZES:
        size = log_uniform(random, least, most)
        found[int(round(size, 1 - int(math.log10(size)) if len(found) % 2 else 0))] = None
    return list(found)


def clips(host: Host, length: int) -> Case:
    x = host.user(host.normal((16, length), torch.float32))
    name, peer = ("torch.fft", torch.fft) if host.is_gpu else ("SciPy", scipy.fft)
    return Case(
        f"16 x {length}",
        "clips",
        0,
        lambda: functools.partial(gw.fft.rfft, x),
        [(name, lambda: functools.partial(peer.rfft, x))],
        lambda result: distance(result, peer.rfft(x)) < 1e-5,
    )


def series(host: Host, count: int) -> Case:
    points = (2 * host.uniform((1, count), torch.float64) - 1) * math.pi
    problem = Problem(host, 1, (count,), 1e-6, points, host.normal((1, count), torch.complex128))
    case = problem.case(f"{count} points and modes", False)
    return Case(case.name, "series", 0, case.ours, case.peers, case.accepts)


STREAMS = [(clips, 16_000, 160_000), (series, 3_000, 300_000)]
