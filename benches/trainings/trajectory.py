"""Learning a trajectory: the gradient, in the points, of the error of the adjoint reconstruction.

The points move in every step. torchkbnufft has no such gradient, and mri-nufft's takes a transform
for each axis of each operator, so both get those transforms here.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch

import gridwave as gw
from surveys.host import Call, Setup
from trainings.scan import TOLERANCE, Operators, Scan


def variants(scan: Scan) -> Iterator[tuple[str, Setup]]:
    scale = 1 / scan.points.shape[1]
    # Two trajectories take turns, which are too close for their gradients to differ.
    turns = itertools.cycle([scan.points, scan.points * (1 - 2e-7)])

    def error(image: Any) -> Any:
        return torch.view_as_real(image * scale - scan.image).square().sum()

    def ours() -> Any:
        points = next(turns).clone().requires_grad_()
        plan = gw.nufft.Plan(points, scan.shape, tolerance=TOLERANCE, batch=6 * len(scan.maps))
        images = plan.type1(plan.type2(scan.maps * scan.image))
        return torch.autograd.grad(error((scan.maps.conj() * images).sum(0)), points)[0]

    def theirs(make: Callable[[], Operators]) -> Call:
        forward, adjoint, move = make()
        lines = (torch.arange(n, device=scan.host.device) - n // 2 for n in scan.shape)
        places = torch.meshgrid(*lines, indexing="ij")

        def slope(image: Any, samples: Any) -> Any:
            return torch.stack(
                [(samples.conj() * forward(place * image)).imag.sum(0) for place in places]
            )

        def call() -> Any:
            move(next(turns))
            samples = forward(scan.image)
            image = adjoint(samples).requires_grad_()
            (cotangent,) = torch.autograd.grad(error(image), image)
            return slope(cotangent, samples) + slope(scan.image, forward(cotangent))

        return call

    yield "Gridwave", lambda: ours
    for name, make in scan.peers():
        yield name, functools.partial(theirs, make)
