"""The gradient of a NUFFT loss in its coefficients and its points, under `jax.jit`."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

import gridwave as gw
from surveys.host import Call, Setup
from trainings.scan import TOLERANCE, Scan


def variants(scan: Scan) -> Iterator[tuple[str, Setup]]:
    images, ours = scan.maps * scan.image, functools.partial(gw.nufft.type2, tolerance=TOLERANCE)

    def in_jax(transform: Callable[[Any, Any], Any]) -> Call:
        import jax

        def loss(points: Any, images: Any) -> Any:
            samples = transform(points, images)
            return (samples.real**2 + samples.imag**2).sum()

        device = jax.devices("gpu" if scan.host.is_gpu else "cpu")[0]
        inputs = [jax.device_put(array.cpu().numpy(), device) for array in (scan.points, images)]
        gradient = jax.jit(jax.grad(loss, (0, 1)))
        return lambda: jax.block_until_ready(gradient(*inputs))[0]

    def in_torch() -> Any:
        inputs = [array.detach().requires_grad_() for array in (scan.points, images)]
        gradients = torch.autograd.grad(torch.view_as_real(ours(*inputs)).square().sum(), inputs)
        # JAX's step waits too.
        if scan.host.is_gpu:
            torch.cuda.synchronize()
        return gradients[0]

    def peer(points: Any, images: Any) -> Any:
        import jax_finufft

        return jax_finufft.nufft2(images, *points, eps=TOLERANCE)

    yield "Gridwave in JAX", functools.partial(in_jax, ours)
    yield "Gridwave in PyTorch", lambda: in_torch
    if not scan.host.is_gpu:
        yield "jax-finufft", functools.partial(in_jax, peer)
