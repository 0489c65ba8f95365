"""The physics of an unrolled network: 5 blocks of 10 steps of conjugate gradients.

A learnt gain stands for each block's denoiser. The peers too get the implicit gradient.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch

from gridwave.imaging import mri
from surveys.host import Call, Setup
from trainings.scan import TOLERANCE, Operators, Scan

BLOCKS, STEPS = 5, 10


def _iterate(normal: Callable[[Any], Any], weight: float, right_side: Any) -> Any:
    solution, residual, direction = torch.zeros_like(right_side), right_side.clone(), right_side
    energy = torch.vdot(residual.ravel(), residual.ravel()).real
    for _ in range(STEPS):
        response = normal(direction).add_(direction, alpha=weight)
        step = energy / torch.vdot(direction.ravel(), response.ravel()).real
        solution.addcmul_(direction, step)
        residual.addcmul_(response, step, value=-1)
        previous, energy = energy, torch.vdot(residual.ravel(), residual.ravel()).real
        direction = torch.addcmul(residual, direction, energy / previous)
    return solution


class _Inverse(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, right_side: Any, inverse: Callable[[Any], Any]) -> Any:
        context.inverse = inverse
        return inverse(right_side)

    @staticmethod
    def backward(context: Any, cotangent: Any) -> Any:
        return context.inverse(cotangent.contiguous()), None


def variants(scan: Scan) -> Iterator[tuple[str, Setup]]:
    weight, pixels = float(scan.points.shape[1]), scan.image.numel()
    gains = torch.ones((BLOCKS, *scan.shape), device=scan.host.device, requires_grad=True)
    samples = scan.host.normal((len(scan.maps), scan.points.shape[1]), torch.complex64)

    def loss(adjoint: Callable[[Any], Any], solve: Callable[[Any], Any], gains: Any) -> Any:
        back = adjoint(samples)
        image = back / weight
        for gain in gains:
            image = solve(back + weight * gain * image)
        return torch.view_as_real(image - scan.image / math.sqrt(pixels)).square().sum()

    def step(function: Callable[[Any], Any]) -> Call:
        def call() -> Any:
            torch.compiler.cudagraph_mark_step_begin()
            return torch.autograd.grad(function(gains), gains)[0]

        return call

    def ours(compiles: bool) -> Call:
        trajectory = mri.Trajectory(scan.points / math.tau, scan.shape, tolerance=TOLERANCE)
        sense = mri.Sense(trajectory, scan.maps, toeplitz=True)

        def solve(known: Any) -> Any:
            return mri.conjugate_gradients(sense.normal, known, steps=STEPS, tikhonov=weight)

        def function(gains: Any) -> Any:
            return loss(sense.adjoint, solve, gains)

        return step(
            torch.compile(function, fullgraph=True, mode="reduce-overhead")
            if compiles
            else function
        )

    def theirs(make: Callable[[], Operators], convolves: bool) -> Call:
        forward, adjoint, _ = make()
        normal = _toeplitz(scan) if convolves else lambda image: adjoint(forward(image))
        inverse = functools.partial(_iterate, normal, weight)
        return step(functools.partial(loss, adjoint, lambda known: _Inverse.apply(known, inverse)))

    yield "Gridwave", functools.partial(ours, False)
    for name, make in scan.peers():
        convolves = name == "torchkbnufft"
        yield name + ", Toeplitz" * convolves, functools.partial(theirs, make, convolves)
    if scan.host.is_gpu:
        yield "Gridwave, compiled", functools.partial(ours, True)


def _toeplitz(scan: Scan) -> Callable[[Any], Any]:
    import torchkbnufft

    kernel = torchkbnufft.calc_toeplitz_kernel(scan.points, scan.shape)
    filtered = torchkbnufft.ToepNufft()
    return lambda image: filtered(image[None, None], kernel, smaps=scan.maps[None])[0, 0]
