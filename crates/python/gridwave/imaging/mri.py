"""Reconstruction of non-Cartesian scans with several coils.

Coordinates `k` are in cycles per pixel, from -0.5 to 0.5, and the pixel `r` counts from `N // 2`:

    sample[coil, j] = sum_r map[coil, r] image[r] exp(-2 pi i k_j.r)

Leading axes count frames, and broadcast:

    each coordinate, and the weights    (..., samples)
    samples                             (..., coils, samples)
    coil maps                           (..., coils, *pixels)
    images, and a field map             (..., *pixels)
    the coefficients of a subspace      (..., vectors, *pixels)
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from gridwave import _core, _planning, _points
from gridwave._arguments import Shape, count, length_of, optional, real, several
from gridwave._attached import check_bare
from gridwave._call import Call
from gridwave._core import Tensor
from gridwave._described import Described, stored
from gridwave._frameworks import dispatch, framework_of
from gridwave._held import Held, Kept, Learnt
from gridwave._points import Points
from gridwave._promotion import as_complex, exactly, inexact
from gridwave._types import COMPLEX_OF, AnyArray, evaluated, precision_of
from gridwave.imaging._dynamics import OffResonance, Subspace

__all__ = ["OffResonance", "Sense", "Subspace", "Trajectory", "coil_maps", "conjugate_gradients"]


class Trajectory(Described):
    """Where a scan sampled k-space, for images of `shape`.

    It and its operators work in the precision of `dtype`, by default that of the points. A
    coordinate beyond 0.9 cycles per pixel is a ValueError, as its unit must be another.

    >>> k = np.meshgrid(*[np.arange(-8, 8) / 16] * 2)
    >>> trajectory = gw.imaging.mri.Trajectory([axis.ravel() for axis in k], (16, 16))
    >>> np.allclose(trajectory.density_weights(), 1 / 256, rtol=0.01)
    True
    """

    __slots__ = ("_held", "_home", "_options", "_plan")

    def __init__(
        self,
        points: Points,
        shape: Shape,
        *,
        tolerance: float | None = None,
        deterministic: bool = False,
        dtype: Any = None,
    ) -> None:
        self._options: dict[str, Any] = {
            "tolerance": optional(real, "tolerance", tolerance),
            "deterministic": bool(deterministic),
            "dtype": None if dtype is None else precision_of(dtype),
        }
        self._held: Held | Learnt
        if framework := framework_of(points):
            rank = _points.rank_of(points, length_of(shape))
            self._options["shape"] = tuple(several(count, "shape", shape, rank))
            self._held = Learnt(framework.NAME, framework.keep((points,)))
            return
        with Call(points) as call:
            (side,) = _points.stacked(call, [points], length_of(shape))
            self._options["shape"] = tuple(several(count, "shape", shape, side.shape[-2]))
            self._options["dtype"] = self._options["dtype"] or side.dtype
            self._held = held = _planning.hold_trajectory(call, side, self._options)
        assert held.trajectory is not None
        self._home, self._plan = call.home, held.trajectory

    _restore = __init__

    def _description(self) -> dict[str, Any]:
        if isinstance(self._held, Learnt):
            return {"points": self._held.given[0], **self._options}
        (side,) = self._held.tensors
        axes = _points.unstacked(side.reshape([*side.shape[:-3], *side.shape[-2:]]))
        return {"points": tuple(stored(self._home, axis) for axis in axes), **self._options}

    def _fixed(self) -> Trajectory:
        """The trajectory as it is now, for a call that has no derivative in its points."""
        if isinstance(self._held, Held):
            return self
        check_bare(self._held.given, "the trajectory")
        return Trajectory(self._held.given[0], **self._options)

    def density_weights(self, *, iterations: int = 10) -> AnyArray:
        """Pipe and Menon's weights: each sample's share of k-space."""
        fixed = self._fixed()
        with Call(home=fixed._home) as call:
            return call.give(fixed._plan.density_weights(count("iterations", iterations)))


def coil_maps(
    trajectory: Trajectory, samples: AnyArray, weights: AnyArray, *, radius: float = 0.04
) -> AnyArray:
    """Each coil's sensitivity, from the samples within about `radius` of the centre of k-space.

    >>> trajectory = gw.imaging.mri.Trajectory(np.zeros((2, 5)), (8, 8))
    >>> gw.imaging.mri.coil_maps(trajectory, np.ones((4, 5)), np.ones(5)).shape
    (4, 8, 8)
    """
    trajectory = trajectory._fixed()
    with Call(samples, weights, home=trajectory._home) as call:
        data = exactly(call, samples, COMPLEX_OF[trajectory._options["dtype"]], "samples")
        shares = exactly(call, weights, trajectory._options["dtype"], "weights")
        return call.give(trajectory._plan.coil_maps(data, shares, real("radius", radius)))


class Sense(Described):
    """The operator `A` from images to samples, with weights `W`. It copies the maps and weights.

    With `toeplitz`, `normal` is one padded FFT filter, whatever the number of samples.

    >>> trajectory = gw.imaging.mri.Trajectory(np.zeros((2, 5)), (8, 8))
    >>> sense = gw.imaging.mri.Sense(trajectory, np.ones((4, 8, 8)))
    >>> image = np.ones((8, 8))
    >>> sense.forward(image).shape
    (4, 5)
    >>> np.allclose(sense.adjoint(sense.forward(image)), sense.normal(image))
    True
    """

    __slots__ = ("_arrays", "_home", "_operator", "_toeplitz", "_trajectory")

    def __init__(
        self,
        trajectory: Trajectory,
        maps: AnyArray,
        *,
        weights: AnyArray = None,
        toeplitz: bool = False,
    ) -> None:
        self._trajectory, self._toeplitz = trajectory, bool(toeplitz)
        #: The maps, the weights, and the response of the convolution.
        self._arrays: list[Any] = [maps, weights, None]
        points, options = trajectory._held, trajectory._options
        if framework := framework_of(maps, weights, points):
            self._arrays = [
                own if own is None else Learnt(framework.NAME, framework.keep(own))
                for own in self._arrays
            ]
            if toeplitz and not framework.may_change((weights, points)):
                # JAX keeps a response that can be computed now, as a constant.
                is_known = framework.NAME == "jax" and not framework_of(weights, points)
                self._arrays[2] = (
                    self._response(weights)
                    if is_known
                    else framework.call("response", weights, points, options)
                )
            return
        with Call(maps, weights, home=trajectory._home) as call:
            own_maps, shares = (
                exactly(call, maps, COMPLEX_OF[options["dtype"]], "maps").copy(),
                None,
            )
            if weights is not None:
                shares = exactly(call, weights, options["dtype"], "weights").copy()
            self._home, self._operator = (
                call.home,
                _core.Sense(trajectory._plan, own_maps, shares, None),
            )
            self._arrays = [own and Kept(own, call) for own in (own_maps, shares, None)]
        if toeplitz:
            self._arrays[2] = self._response(weights)
            self._operator = _core.Sense(trajectory._plan, own_maps, shares, self._arrays[2].tensor)

    _restore = __init__

    def _response(self, weights: AnyArray) -> Kept:
        trajectory = self._trajectory
        with Call(weights, home=trajectory._home) as call:
            shares = exactly(
                call, 1.0 if weights is None else weights, trajectory._options["dtype"], "weights"
            )
            frames = shares.shape[:-1]
            samples = trajectory._held.tensors[0].shape[-1]  # type: ignore[union-attr]
            shares = shares.broadcast_to([*frames, samples]).reshape([*frames, 1, samples])
            return Kept(trajectory._plan.response(shares), call)

    def _description(self) -> dict[str, Any]:
        arrays = {
            name: own.given if isinstance(own, Learnt) else stored(self._home, own.tensor)
            for name, own in zip(("maps", "weights"), self._arrays, strict=False)
            if own is not None
        }
        return {"trajectory": self._trajectory, **arrays, "toeplitz": self._toeplitz}

    def _apply(
        self, action: str, array: AnyArray, solver: Mapping[str, Any] | None = None, *others: Any
    ) -> AnyArray:
        scan = self._trajectory
        return dispatch(
            self._plainly,
            "sense",
            array,
            scan._held,
            (*self._arrays, *others),
            action,
            scan._options,
            solver,
        )

    def _plainly(
        self,
        array: AnyArray,
        _: Any,
        given: tuple[Any, ...],
        action: str,
        options: Mapping[str, Any],
        solver: Mapping[str, Any] | None,
    ) -> AnyArray:
        with Call(array, home=self._home) as call:
            first = exactly(
                call,
                array,
                COMPLEX_OF[options["dtype"]],
                "samples" if action == "adjoint" else "images",
            )
            if solver is None:
                return call.give(getattr(self._operator, action)(first))
            return call.give(
                self._operator.solve(first, _solving(call, first, given[3], given[4], solver))
            )

    def forward(self, images: AnyArray) -> AnyArray:
        """`A x`"""
        return self._apply("forward", images)

    def adjoint(self, samples: AnyArray) -> AnyArray:
        """`A^H W y`"""
        return self._apply("adjoint", samples)

    def normal(self, images: AnyArray) -> AnyArray:
        """`A^H W A x`"""
        return self._apply("normal", images)


def conjugate_gradients(
    operator: Callable[[AnyArray], AnyArray],
    right_side: AnyArray,
    *,
    steps: int = 10,
    batch_axes: int = 0,
    tikhonov: AnyArray = 0.0,
    tolerance: float = 0.0,
    start: AnyArray = None,
) -> AnyArray:
    """Solves `operator(x) + tikhonov * x = right_side`, for a Hermitian, semidefinite operator.

    The operator takes and gives complex arrays of the right side's kind, and is called `steps`
    times. The first `batch_axes` axes count separate problems. One stops changing when its residual
    is `tolerance` times its right side.

    Under PyTorch and JAX its derivatives are those of the exact solution, from further solves. They
    reach the right side, `tikhonov` and what the operator reads, and are zero in `start`.

    >>> gw.imaging.mri.conjugate_gradients(lambda x: x * [2, 4], [2.0, 2.0]).real.round(9)
    array([1. , 0.5])
    """
    options = {"steps": steps, "batch_axes": batch_axes, "tolerance": tolerance}
    if getattr(operator, "__func__", None) is Sense.normal:
        return operator.__self__._apply("solve", right_side, options, tikhonov, start)  # type: ignore[attr-defined]
    return dispatch(_solve, "conjugate_gradients", right_side, tikhonov, start, operator, options)


def _solving(
    call: Call, right_side: Tensor, tikhonov: Any, start: AnyArray, options: Mapping[str, Any]
) -> dict[str, Any]:
    return {
        "steps": count("steps", options["steps"]),
        "batch_axes": count("batch_axes", options["batch_axes"]),
        "tikhonov": real("tikhonov", tikhonov),
        "tolerance": real("tolerance", options["tolerance"]),
        "start": None if start is None else exactly(call, start, right_side.dtype, "start"),
    }


def _solve(
    right_side: AnyArray,
    tikhonov: Any,
    start: AnyArray,
    operator: Callable[[AnyArray], AnyArray],
    options: Mapping[str, Any],
) -> AnyArray:
    with Call(right_side, start) as call:
        known = evaluated(as_complex(inexact(call, right_side)))

        def apply(x: Tensor) -> Tensor:
            with Call(home=call.home) as handing_over:
                given = handing_over.give(x)
            response = operator(given)
            with Call(response, home=call.home) as step:
                # The solver reads it after this loan has ended.
                return exactly(step, response, known.dtype, "the operator's result").copy()

        return call.give(
            _core.conjugate_gradients(apply, known, _solving(call, known, tikhonov, start, options))
        )
