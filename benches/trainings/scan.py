"""A radial scan with several coils, and the peers' operators for it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from surveys.host import Host

TOLERANCE = 1e-4


class Operators(NamedTuple):
    """Unscaled, between an image and the samples of all coils. `move` takes new points."""

    forward: Callable[[Any], Any]
    adjoint: Callable[[Any], Any]
    move: Callable[[Any], None]


@dataclass(frozen=True)
class Scan:
    host: Host
    #: In radians, with the shape (2, M).
    points: Any
    maps: Any
    image: Any

    @classmethod
    def radial(cls, host: Host, pixels: int, coils: int, spokes: int) -> "Scan":
        torch.manual_seed(0)
        angles = torch.arange(spokes)[:, None] * math.pi * (math.sqrt(5) - 1) / 2
        radii = (torch.arange(2 * pixels) / pixels - 1) * math.pi
        points = torch.stack([radii * angles.cos(), radii * angles.sin()]).reshape(2, -1)
        maps = host.normal((coils, pixels, pixels), torch.complex64)
        maps /= torch.linalg.vector_norm(maps, dim=0)
        return cls(host, points.to(host.device), maps, host.normal(maps.shape[1:], maps.dtype))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.image.shape)

    def peers(self) -> Iterator[tuple[str, Callable[[], Operators]]]:
        yield "torchkbnufft", self._torchkbnufft
        yield f"mri-nufft on {'cuFINUFFT' if self.host.is_gpu else 'FINUFFT'}", self._mrinufft

    def _torchkbnufft(self) -> Operators:
        import torchkbnufft

        there, back = (
            kind(self.shape).to(self.host.device)
            for kind in (torchkbnufft.KbNufft, torchkbnufft.KbNufftAdjoint)
        )
        points, maps = self.points.clone(), self.maps[None]
        return Operators(
            lambda image: there(image[None, None], points, smaps=maps)[0],
            lambda samples: back(samples[None], points, smaps=maps)[0, 0],
            points.copy_,
        )

    def _mrinufft(self) -> Operators:
        import mrinufft

        backend, coils = "cufinufft" if self.host.is_gpu else "finufft", len(self.maps)
        options = {"smaps_cached": True} if self.host.is_gpu else {}
        operator = mrinufft.get_operator(backend)(
            self.points.T.cpu().numpy(),
            self.shape,
            n_coils=coils,
            n_trans=coils,
            smaps=self.maps.cpu().numpy(),
            squeeze_dims=True,
            eps=TOLERANCE,
            **options,
        )
        scale = float(operator.norm_factor)

        def move(points: Any) -> None:
            samples = points.T
            if self.host.is_gpu:
                import cupy

                samples = cupy.from_dlpack(samples)
            operator.update_samples(samples if self.host.is_gpu else samples.numpy(), unsafe=True)

        return Operators(
            lambda image: operator.op(image.resolve_conj()) * scale,
            lambda samples: operator.adj_op(samples.resolve_conj()) * scale,
            move,
        )
