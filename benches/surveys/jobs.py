"""Whole jobs, whose first calls are timed with no peer."""

import functools
import math
from random import Random
from typing import Any

import torch

import gridwave as gw
from surveys.host import Case, Host, distance


def cg_sense(random: Random, host: Host) -> Case:
    """Ten steps on a radial scan of a Gaussian, by eight coils."""
    side = 16 * random.randint(12, 24)
    radii = torch.linspace(-0.5, 0.5, 2 * side, device=host.device)
    angles = torch.arange(side, device=host.device)[:, None] * math.pi * (math.sqrt(5) - 1) / 2
    k = torch.stack([radii * angles.cos(), radii * angles.sin()]).reshape(2, -1)
    maps = host.normal((8, 1, 1), torch.complex64).expand(8, side, side).contiguous()
    pixels, width = torch.arange(side, device=host.device) - side // 2, side / 40
    image = torch.exp(-(pixels[:, None] ** 2 + pixels**2) / (2 * width**2))
    spectrum = 2 * math.pi * width**2 * torch.exp(-2 * (math.pi * width) ** 2 * (k**2).sum(0))
    samples, weights = maps[:, 0, :1] * spectrum, k.norm(dim=0)

    def job() -> Any:
        mri = gw.imaging.mri
        sense = mri.Sense(mri.Trajectory(k, (side, side)), maps, weights=weights)
        return mri.conjugate_gradients(sense.normal, sense.adjoint(samples))

    def accepts(result: Any) -> bool:
        return distance(result / result.norm(), image / image.norm()) < 0.05

    return Case(f"8 coils of {side} x {side}", "CG-SENSE", 0, lambda: job, [], accepts)


def motion(random: Random, host: Host) -> Case:
    """A piecewise-rigid correction of frames that move by whole pixels."""
    side, count = 64 * random.randint(6, 9), 300
    cells = (host.uniform((1, 1, side, side), torch.float32) < 0.004).float()
    scene = functools.reduce(
        lambda x, _: torch.nn.functional.avg_pool2d(x, 3, 1, 1), range(4), cells
    )
    moves = [(random.randint(-3, 3), random.randint(-3, 3)) for _ in range(count)]
    frames = torch.stack([scene[0, 0].roll(move, (0, 1)) for move in moves])
    movie = (4000 * frames + 20 * host.uniform(frames.shape, torch.float32)).to(torch.int16)

    def accepts(result: Any) -> bool:
        inner = result.frames[:, 16:-16, 16:-16]
        return distance(inner[0], inner.mean(0)) < 0.2

    job = functools.partial(gw.imaging.correct_motion, movie)
    return Case(f"{count} frames of {side} x {side}", "motion", 0, lambda: job, [], accepts)
