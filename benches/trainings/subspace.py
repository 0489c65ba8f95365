"""A step of a 3-D subspace reconstruction: the gradient of its squared residual."""

import math
from collections.abc import Iterator
from typing import Any

import torch

from gridwave.imaging import mri
from surveys.host import Call, Setup
from trainings.scan import TOLERANCE, Scan

PIXELS, COILS, VECTORS, FRAMES, SPOKES = 192, 8, 5, 500, 64


def variants(scan: Scan) -> Iterator[tuple[str, Setup]]:
    """Each frame has so many random `SPOKES`. The CPU takes a quarter of the size on each axis."""
    host = scan.host
    pixels, spokes = (PIXELS, SPOKES) if host.is_gpu else (PIXELS // 4, SPOKES // 16)
    shape, directions = (pixels,) * 3, host.normal((3, FRAMES * spokes, 1), torch.float32)
    radii = (torch.arange(2 * pixels, device=host.device) / pixels - 1) * math.pi
    points = (directions / directions.norm(dim=0) * radii).reshape(3, -1)
    maps = host.normal((COILS, *shape), torch.complex64)
    maps /= torch.linalg.vector_norm(maps, dim=0)
    basis = torch.linalg.qr(host.normal((FRAMES, VECTORS), torch.float32))[0].T.contiguous()
    coefficients = host.normal((VECTORS, *shape), torch.complex64)
    samples = host.normal((COILS, FRAMES, points.shape[1] // FRAMES), torch.complex64)

    def ours(toeplitz: bool) -> Call:
        sense = mri.Sense(mri.Trajectory(points / math.tau, shape, tolerance=TOLERANCE), maps)
        subspace = mri.Subspace(sense, basis, toeplitz=toeplitz)
        known = subspace.adjoint(samples.reshape(COILS, -1))
        return lambda: subspace.normal(coefficients).sub_(known)

    def peer(together: int) -> Call:
        import mrinufft
        from mrinufft.operators.subspace import MRISubspace

        whole = mrinufft.get_operator("cufinufft" if host.is_gpu else "finufft")(
            points.T.cpu().numpy(),
            shape,
            n_coils=COILS,
            n_trans=together,
            smaps=maps.cpu().numpy(),
            squeeze_dims=True,
            eps=TOLERANCE,
            **({"smaps_cached": True} if host.is_gpu else {}),
        )
        subspace, scale = MRISubspace(whole, basis), float(whole.norm_factor)
        known: Any = subspace.adj_op(samples.transpose(0, 1)) * scale
        return lambda: subspace.adj_op(subspace.op(coefficients)).mul_(scale**2).sub_(known)

    name = f"mri-nufft on {'cuFINUFFT' if host.is_gpu else 'FINUFFT'}"
    yield "Gridwave, Toeplitz", lambda: ours(True)
    yield "Gridwave, by NUFFTs", lambda: ours(False)
    yield name, lambda: peer(COILS)
    yield f"{name}, a coil at a time", lambda: peer(1)
