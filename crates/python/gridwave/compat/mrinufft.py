"""The backend "gridwave" of mri-nufft, which importing this module registers.

An operator runs on the device of each call's data, and gives the same kind of array.

>>> import mrinufft
>>> import gridwave.compat.mrinufft
>>> operator = mrinufft.get_operator("gridwave")(np.array([[0.0, 3.0]]), (4, 4))
>>> operator.adj_op(operator.op(np.ones((4, 4)))).shape
(4, 4)
"""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from mrinufft._utils import proper_trajectory
from mrinufft.operators.base import FourierOperatorBase

from gridwave import nufft
from gridwave._array import Array
from gridwave._core import Device
from gridwave._creation import asarray
from gridwave._types import AnyArray
from gridwave.imaging.mri import Trajectory

__all__ = ["MRIGridwave"]


def _detached(array: AnyArray) -> AnyArray:
    """mri-nufft's own wrapper carries the gradients."""
    return array.detach() if hasattr(array, "detach") else array


def _radians(samples: AnyArray) -> Any:
    """On the host, with the shape (M, d). mri-nufft guesses the unit from the range."""
    host = asarray(_detached(samples)).numpy()
    return proper_trajectory(host if host.dtype.kind == "f" else host.astype(float), normalize="pi")


class MRIGridwave(FourierOperatorBase):  # type: ignore[misc]
    """The arguments are those of mri-nufft's other backends. `eps` is Gridwave's tolerance.

    All coils and batches are transformed together, whatever `n_trans` is. Maps and weights that lie
    on another device than the data are copied there once after each assignment.

    >>> from gridwave.compat.mrinufft import MRIGridwave
    >>> MRIGridwave(np.array([[0.0, 3.0]]), (4, 4), n_coils=3).op(np.ones((3, 4, 4))).shape
    (3, 1)
    """

    backend = "gridwave"
    available = True
    autograd_available = True

    def __init__(
        self,
        samples: AnyArray,
        shape: tuple[int, ...],
        density: Any = False,
        n_coils: int = 1,
        n_batchs: int = 1,
        n_trans: int = 1,
        smaps: Any = None,
        squeeze_dims: bool = True,
        eps: float | None = None,
    ) -> None:
        super().__init__()
        self.shape, self.n_coils, self.n_batchs, self.n_trans = shape, n_coils, n_batchs, n_trans
        self.squeeze_dims, self.eps = squeeze_dims, eps
        self._samples = _radians(samples)
        self.dtype = self._samples.dtype
        self._plans: dict[Device, nufft.Plan] = {}
        self._copies: dict[tuple[str, Device], Array] = {}
        self._is_conjugate = False
        self.compute_density(density)
        self.compute_smaps(smaps)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("_smaps", "_density"):
            self._copies = {}
        super().__setattr__(name, value)

    @property
    def smaps(self) -> AnyArray:
        """The coil maps, of any library."""
        return self._smaps

    @smaps.setter
    def smaps(self, maps: AnyArray) -> None:
        if maps is not None:
            if tuple(maps.shape[1:]) != self.shape:
                raise ValueError(
                    f"the maps have shape {tuple(maps.shape)} for images of {self.shape}"
                )
            self.n_coils = maps.shape[0]
        self._smaps: AnyArray = maps

    def update_samples(self, new_samples: AnyArray, *, unsafe: bool = False) -> None:
        """With `unsafe`, they are taken to be in radians."""
        host = asarray(_detached(new_samples)).numpy() if unsafe else _radians(new_samples)
        self._samples, self._plans = host.reshape(-1, self.ndim), {}
        if self._density_method is not None:
            self.compute_density(self._density_method)

    def op(self, data: AnyArray, ksp: AnyArray = None) -> AnyArray:
        """From images to samples."""
        self.check_shape(image=data, ksp=ksp)
        images, device = self._input(data, self.img_full_shape)
        maps, scale = self._beside("smaps", device, self.cpx_dtype), 1 / float(self.norm_factor)

        def load(value: Any, _: Any) -> Any:
            return (
                value * scale
                if maps is None
                else value * (maps.conj() if self._is_conjugate else maps) * scale
            )

        return self._output(
            self._plan(device).type2(images, sign=1 if self._is_conjugate else -1, load=load), ksp
        )

    def adj_op(self, coeffs: AnyArray, img: AnyArray = None) -> AnyArray:
        """From samples, with their density weights, to images."""
        self.check_shape(image=img, ksp=coeffs)
        samples, device = self._input(coeffs, self.ksp_full_shape)
        maps, weights = (
            self._beside("smaps", device, self.cpx_dtype),
            self._beside("density", device, None),
        )

        def load(value: Any, _: Any) -> Any:
            value = value / float(self.norm_factor)
            return value if weights is None else value * weights

        store = None if maps is None else lambda value, _: value * maps.conj()
        images = self._plan(device).type1(samples, load=load, store=store)
        return self._output(images if maps is None else images.sum(axis=1, keepdims=True), img)

    def data_consistency(self, image_data: AnyArray, obs_data: AnyArray) -> AnyArray:
        """`adj_op(op(image_data) - obs_data)`"""
        return self.adj_op(
            self.op(image_data).reshape(self.ksp_full_shape) - obs_data.reshape(self.ksp_full_shape)
        )

    def toggle_grad_traj(self) -> None:
        """Makes `op` its own complex conjugate, or undoes that."""
        self._is_conjugate = not self._is_conjugate

    @contextlib.contextmanager
    def grad_traj_plan(self) -> Iterator[None]:
        """A block in which `op` is its own complex conjugate."""
        self.toggle_grad_traj()
        try:
            yield
        finally:
            self.toggle_grad_traj()

    @classmethod
    def pipe(
        cls,
        kspace_loc: AnyArray,
        volume_shape: tuple[int, ...],
        max_iter: int = 10,
        osf: float = 2,
        normalize: bool = True,
        eps: float | None = None,
    ) -> Any:
        """Pipe and Menon's weights, on Gridwave's own grid whatever `osf` is."""
        radians = _radians(kspace_loc)
        weights = Trajectory(radians.T / math.tau, volume_shape).density_weights(
            iterations=max_iter
        )
        if normalize:
            weighted = cls(radians, volume_shape, density=weights, eps=eps)
            weights /= np.abs(
                weighted.adj_op(weighted.op(np.ones(volume_shape, weighted.cpx_dtype)))
            ).mean()
        return weights

    def _plan(self, device: Device) -> nufft.Plan:
        if device not in self._plans:
            points = asarray(self._samples.T, device=device)
            self._plans[device] = nufft.Plan(
                points, self.shape, tolerance=self.eps, dtype=self.dtype
            )
        return self._plans[device]

    def _beside(self, name: str, device: Device, dtype: Any) -> Array | None:
        """The maps or the weights, on a device."""
        if (given := getattr(self, name)) is None:
            return None
        own = asarray(_detached(given))
        dtype = dtype or (self.cpx_dtype if own.dtype.kind == "c" else self.dtype)
        if own.device == device:
            return asarray(own, dtype)
        if (name, device) not in self._copies:
            self._copies[name, device] = asarray(own, dtype, device=device)
        return self._copies[name, device]

    def _input(self, data: AnyArray, shape: tuple[int, ...]) -> tuple[AnyArray, Device]:
        """The data in the operator's type, with a whole axis of coils."""
        data = data.reshape(shape)
        own = asarray(_detached(data))
        if hasattr(data, "detach"):
            kind = getattr(sys.modules["torch"], self.cpx_dtype.name)
            return data.to(kind).expand(-1, self.n_coils, *shape[2:]), own.device
        whole = (shape[0], self.n_coils, *shape[2:])
        return np.broadcast_to(data.astype(self.cpx_dtype, copy=False), whole), own.device

    def _output(self, result: AnyArray, out: AnyArray) -> AnyArray:
        if out is not None:
            out[...] = result.reshape(out.shape)
        for axis in (1, 0) if self.squeeze_dims else ():
            result = result.squeeze(axis) if result.shape[axis] == 1 else result
        return result
