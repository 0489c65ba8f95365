"""The operators of a scan, and the solver of their normal equations."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from gridwave import _core, _planning
from gridwave._arguments import count, real
from gridwave._core import Routine
from gridwave._traced.framework import Array, Framework, Spec, broadcast, is_plain
from gridwave._traced.linear import Linear, chain, plus, scale, total
from gridwave._traced.nufft import Nufft
from gridwave._traced.operation import Operation
from gridwave._traced.sides import Located
from gridwave._types import COMPLEX_OF, PRECISION

#: The inputs that each action can use, in their order.
_USES = {
    "forward": ("maps", "points"),
    "adjoint": ("maps", "weights", "points"),
    "normal": ("maps", "weights", "response", "points"),
    "solve": ("maps", "weights", "response", "tikhonov", "start", "points"),
    "response": ("points",),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sense(Operation):
    """One `action` for images with the `lengths`. The inputs after the first have the `names`.

    The points have the shape (..., 1, d, M), with an axis for the coils. A "response" comes from
    the weights and the points, and only makes "normal" quicker: the derivatives go through those.
    """

    action: str
    names: tuple[str, ...] = ()
    tolerance: float | None
    deterministic: bool
    steps: int = 0
    #: The last axes, which form one problem of the solver's.
    problem_rank: int = 0
    tikhonov: float = 0.0
    goal: float = 0.0

    _SIDES = 1

    @property
    def reads_result(self) -> bool:
        return self.action == "solve"

    @property
    def waits(self) -> bool:
        return not self.is_planned or self.action == "response"

    def cores(self, *inputs: Spec) -> tuple[Sequence[int], int]:
        rank = len(self.lengths)
        ranks = {"maps": rank + 1, "weights": 1, "response": rank + 1, "points": 3}
        first = 2 if self.action in ("adjoint", "response") else rank
        own = {"forward": 2, "response": rank + 1}.get(self.action, rank)
        return [first, *(ranks.get(name, rank) for name in self.names)], own

    def result(self, *inputs: Spec) -> Spec:
        named = dict(zip(self.names, inputs[1:], strict=True))
        (points,) = self.side_shapes([named["points"]] if "points" in named else [])
        cores, dtype = self.cores(*inputs)[0], inputs[0].dtype
        batches = (spec.shape[:-core] for spec, core in zip(inputs, cores, strict=True))
        frames = broadcast(points[:-3], *batches)
        if self.action == "response":
            return Spec((*frames, 1, *(_core.next_fast_len(2 * n) for n in self.lengths)), dtype)
        samples = (*named["maps"].shape[-1 - len(self.lengths) :][:1], points[-1])
        for subject, shape, item in [
            ("maps", named["maps"].shape, (*samples[:1], *self.lengths)),
            ("samples", inputs[0].shape, samples)
            if self.action == "adjoint"
            else ("images", inputs[0].shape, self.lengths),
        ]:
            if tuple(shape[-len(item) :]) != tuple(item):
                raise ValueError(
                    f"the {subject} have shape {shape}; their last axes must be {item}"
                )
        return Spec((*frames, *(samples if self.action == "forward" else self.lengths)), dtype)

    def routine(self, dtype: str) -> Routine:
        options = _planning.options(self.tolerance, self.deterministic, None)
        held = (self.held.trajectory, self.held.tensors) if self.held else None
        return Routine.sense({**vars(self), "pixels": self.lengths}, options, held)

    def batched(self, fw: Framework, inputs: Sequence[Array], are_batched: Sequence[bool]) -> Array:
        arrays, flags = list(inputs), list(are_batched)
        size = arrays[flags.index(True)].shape[0]
        for number, name in enumerate(("start", *self.names)):
            # The solver's state has the whole batch.
            if self.action == "solve" and name == "start" and not flags[number]:
                arrays[number] = fw.xp.broadcast_to(arrays[number], (size, *arrays[number].shape))
                flags[number] = True
        return super().batched(fw, arrays, flags)

    def adjoint(self, fw: Framework, cotangent: Array, *others: Array) -> Array:
        scan = Scan(fw, self, dict(zip(self.names, others, strict=True)))
        if self.action == "forward":
            return scan.apply("adjoint", cotangent)
        if self.action == "adjoint":
            return scan.weighted(scan.apply("forward", cotangent))
        return fw.bind(self, cotangent, *others)

    def derivative(
        self, fw: Framework, number: int, inputs: Sequence[Array], result: Array
    ) -> Linear | None:
        name = ("first", *self.names)[number]
        if self.action == "response" or name in ("response", "start"):
            return None
        arrays = {
            own: array for own, array in zip(self.names, inputs[1:], strict=True) if own != "start"
        }
        scan = Scan(fw, self, arrays)
        if name == "first":
            return scan.linear(self.action)
        if self.action != "solve":
            return scan.derivative(self.action, name, inputs[0])
        # The solution keeps the residual at zero, so no iterate matters.
        change = (
            scale(fw, -result) if name == "tikhonov" else scan.derivative("normal", name, -result)
        )
        return chain(change, scan.linear("solve"))


class Scan:
    """The operators for some arrays, by their names."""

    def __init__(self, fw: Framework, operation: Sense, arrays: Mapping[str, Array]) -> None:
        self._fw, self._operation, self._arrays = fw, operation, arrays
        self._coils = -1 - len(operation.lengths)

    @property
    def frames(self) -> int:
        """The number of their axes."""
        operation: Sense = self._operation.but(action="normal", names=tuple(self._arrays))
        specs = [self._fw.spec(array) for array in self._arrays.values()]
        image = Spec(operation.lengths, "complex64")
        return len(operation.result(image, *specs).shape) - len(operation.lengths)

    def linear(self, action: str, *unused: str) -> Linear:
        names = tuple(name for name in _USES[action] if name in self._arrays and name not in unused)
        operation: Sense = self._operation.but(action=action, names=names)
        return operation.linear(self._fw, *(self._arrays[name] for name in names))

    def apply(self, action: str, first: Array) -> Array:
        return self.linear(action).forward(first)

    def weighted(self, samples: Array) -> Array:
        weights = self._arrays.get("weights")
        return samples if weights is None else samples * weights[..., None, :]

    def derivative(self, action: str, name: str, first: Array) -> Linear:
        fw, maps, coils = self._fw, self._arrays["maps"], self._coils
        points = [self._arrays["points"]] if "points" in self._arrays else []
        if action == "normal":
            outer = self.derivative("adjoint", name, self.apply("forward", first))
            if name == "weights":
                return outer
            inner = chain(self.derivative("forward", name, first), self.linear("adjoint"))
            return plus(fw, fw.spec(self._arrays[name]), outer, inner)
        if name == "weights":
            return chain(total(fw, -2).reversed(), scale(fw, first), self.linear("adjoint", name))
        nufft = self._nufft(action == "adjoint")
        values = self.weighted(first) if action == "adjoint" else fw.with_axis(first, coils)
        if name == "maps" and action == "forward":
            return chain(scale(fw, values), nufft.linear(fw, *points))
        if name == "maps":
            images = fw.bind(nufft, values, *points)
            return chain(Linear(fw.conj, fw.conj), scale(fw, images), total(fw, coils))
        moved = nufft.derivative(
            fw, 1, [values * maps if action == "forward" else values, *points], None
        )
        assert moved is not None
        return (
            moved
            if action == "forward"
            else chain(moved, scale(fw, fw.conj(maps)), total(fw, coils))
        )

    def _nufft(self, from_points: bool) -> Nufft:
        shared = ("lengths", "held", "is_planned", "tolerance", "deterministic")
        return Nufft(
            kind="modes",
            from_points=from_points,
            plus=from_points,
            periods=(1.0,) * len(self._operation.lengths),
            **{name: getattr(self._operation, name) for name in shared},
        )


def _scan(
    fw: Framework, points: Any, options: Mapping[str, Any]
) -> tuple[Sense, dict[str, Array], str, int]:
    """A trajectory's operation, its inputs, its precision, and its number of samples."""
    located = Located(fw, points, len(options["shape"]))
    precision = str(options["dtype"] or located.precision)
    sides = located.sides(
        lambda own: _planning.hold_trajectory(None, own[0], {**options, "dtype": precision}),
        lambda array: fw.with_axis(fw.cast(array, precision), -3),
    )
    shared = {name: options[name] for name in ("tolerance", "deterministic")}
    operation = Sense(action="", lengths=tuple(options["shape"]), **shared, **sides.fields)
    return (
        operation,
        dict(zip(["points"], sides.inputs, strict=False)),
        precision,
        located.shapes[0][-1],
    )


def whole_scan(
    fw: Framework, points: Any, given: Sequence[Any], options: Mapping[str, Any]
) -> tuple[Scan, str, int]:
    """That of the `given` maps and weights, with its precision and its number of samples."""
    operation, arrays, precision, length = _scan(fw, points, options)
    return Scan(fw, operation, arrays | _named(fw, given, precision)), precision, length


def _named(fw: Framework, given: Sequence[Any], precision: str) -> dict[str, Array]:
    types = {"maps": COMPLEX_OF[precision], "weights": precision, "response": precision}
    pairs = zip(types.items(), given, strict=False)
    return {name: fw.exactly(own, dtype, name) for (name, dtype), own in pairs if own is not None}


def response(fw: Framework, weights: Any, points: Any, options: Mapping[str, Any]) -> Array:
    operation, arrays, precision, length = _scan(fw, points, options)
    shares = fw.exactly(
        fw.scalar(1, precision) if weights is None else weights, precision, "weights"
    )
    shares = fw.xp.broadcast_to(shares, (*shares.shape[:-1], length))
    return Scan(fw, operation, arrays).apply("response", shares[..., None, :])


def sense(
    fw: Framework,
    first: Any,
    points: Any,
    given: Sequence[Any],
    action: str,
    options: Mapping[str, Any],
    solver: Mapping[str, Any] | None,
) -> Array:
    operation, arrays, precision, _ = _scan(fw, points, options)
    arrays, dtype = arrays | _named(fw, given, precision), COMPLEX_OF[precision]
    data = fw.exactly(first, dtype, "samples" if action == "adjoint" else "images")
    if solver is not None:
        tikhonov, start = given[3:]
        operation = operation.but(
            steps=count("steps", solver["steps"]),
            problem_rank=problem_rank(data, solver["batch_axes"]),
            goal=real("tolerance", solver["tolerance"]),
            tikhonov=real("tikhonov", tikhonov) if is_plain(tikhonov) else 0.0,
        )
        if not is_plain(tikhonov):
            arrays["tikhonov"] = factor(fw, tikhonov, data)[(None,) * len(operation.lengths)]
        if start is not None:
            arrays["start"] = fw.exactly(start, dtype, "start")
    return Scan(fw, operation, arrays).apply(action, data)


def problem_rank(right_side: Array, batch_axes: Any) -> int:
    if (rank := right_side.ndim - count("batch_axes", batch_axes)) < 0:
        raise ValueError(
            f"there are {batch_axes} batch axes but the right side has shape "
            f"{tuple(right_side.shape)}; count only its leading axes"
        )
    return int(rank)


def factor(fw: Framework, tikhonov: Any, right_side: Array) -> Array:
    """The Tikhonov factor, as an array without axes."""
    array = fw.take(tikhonov)
    if any(length != 1 for length in array.shape) or "complex" in fw.dtype(array):
        raise TypeError("tikhonov must be one real number")
    return fw.cast(array.reshape(()), PRECISION[fw.dtype(right_side)])
