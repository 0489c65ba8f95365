"""Propagation of scalar wave fields between parallel planes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gridwave import _core
from gridwave._arguments import CPU, is_single, real
from gridwave._attached import check_one_unit
from gridwave._call import Call
from gridwave._described import Described, stored_sample
from gridwave._frameworks import framework_of
from gridwave._held import Kept, Learnt
from gridwave._optical import Model, check_field, planes
from gridwave._promotion import array_as, as_complex, coerce, inexact, widest_real
from gridwave._types import AnyArray, evaluated


def fresnel_number(pixel: float, wavelength: float, distance: AnyArray) -> AnyArray:
    """`pixel ** 2 / (wavelength * distance)`, for lengths in any one unit.

    >>> gw.imaging.fresnel_number(2, 0.5, 80)
    0.1
    """
    check_one_unit("the lengths", pixel, wavelength, distance)
    if framework_of(distance) or not is_single(distance):
        distances = np.asarray(distance) if isinstance(distance, (list, tuple)) else distance
        return (
            _core.fresnel_number(real("pixel", pixel), real("wavelength", wavelength), 1)
            / distances
        )
    lengths = real("pixel", pixel), real("wavelength", wavelength), real("distance", distance)
    return _core.fresnel_number(*lengths)


class Propagator(Described):
    """One propagation, for fields with the rows, columns, precision and device of `like`.

    The other arguments are those of `propagate`.

    >>> field = np.eye(8)
    >>> step = gw.imaging.Propagator(field, 0.05)
    >>> np.allclose(step.backward(step.forward(field)), field)
    True
    """

    __module__ = "gridwave.imaging"
    __slots__ = ("_dtype", "_factors", "_home", "_model", "_multiples", "_plane")

    def __init__(
        self,
        like: AnyArray,
        fresnel_number: AnyArray = None,
        *,
        pixel: float | None = None,
        wavelength: float | None = None,
        distance: AnyArray = None,
    ) -> None:
        lengths = {"pixel": pixel, "wavelength": wavelength, "distance": distance}
        if any((length is None) == (fresnel_number is None) for length in lengths.values()):
            raise TypeError("give either a Fresnel number, or the pixel, wavelength and distance")
        check_one_unit("the lengths", pixel, wavelength, distance)
        last = distance if fresnel_number is None else fresnel_number
        framework = framework_of(last, like)
        # A number is part of the model, and an array has the multiples of 1.
        multiples = last if framework_of(last) or not is_single(last) else None
        number = (
            1.0
            if multiples is not None
            else real("distance" if fresnel_number is None else "fresnel_number", last)
        )
        model: Model = (
            (real("pixel", pixel), real("wavelength", wavelength), number)
            if fresnel_number is None
            else number
        )
        known = (
            like if framework is None else None if framework_of(last) else framework.sample(like)
        )
        if known is None:
            check_field(tuple(like.shape))
            self._model, self._plane = model, tuple(like.shape[-2:])
            self._dtype: str | None = None
            self._factors: list[Kept] | None = None
            self._multiples: Any = Learnt(framework.NAME, framework.keep(multiples))
            return
        with Call(known) as call:
            field = as_complex(inexact(call, known))
            check_field(field.shape)
            self._prepare(call, field.dtype, field.shape[-2:], model, multiples)

    def _prepare(
        self, call: Call, dtype: str, plane: Sequence[int], model: Model, multiples: AnyArray = None
    ) -> None:
        self._home, self._dtype, self._plane, self._model = call.home, dtype, tuple(plane), model
        with Call(multiples) as own:
            (given,) = widest_real(own, [1.0 if multiples is None else multiples], "the distances")
            host = evaluated(given).copy(CPU)
        self._multiples = None if multiples is None else np.asarray(_core.Loan(host)).tolist()
        self._factors = [
            Kept(
                _core.transfer_functions(part, model, host, dtype == "complex128", call.device),
                call,
            )
            for part in planes(model, plane)
        ]

    def _description(self) -> dict[str, Any]:
        if self._dtype is None:
            raise TypeError(
                "a propagator whose distance is traced or learnt has no pickle; make it anew"
            )
        sample = stored_sample(self._home, self._dtype)
        return {
            "sample": sample,
            "plane": self._plane,
            "model": self._model,
            "multiples": self._multiples,
        }

    def _restore(self, sample: AnyArray, **description: Any) -> None:
        with Call(sample) as call:
            self._prepare(call, call.take(sample).dtype, **description)

    def _run(self, field: AnyArray, is_forward: bool) -> AnyArray:
        learnt = self._multiples if self._factors is None else None
        if framework := framework_of(field, learnt):
            plan = self._model, self._dtype, self._plane
            return framework.call("propagate", field, self._factors, learnt, plan, is_forward)
        assert self._dtype is not None and self._factors is not None
        with Call(field, home=self._home) as call:
            value = evaluated(
                coerce(array_as(call, field, self._dtype, "field"), self._dtype, "the field")
            )
            check_field(value.shape, self._plane)
            if value.device != self._home[1]:
                raise _core.DeviceMismatchError(
                    f"the field is on {value.device} but the propagator on {self._home[1]}; "
                    "move one"
                )
            step = _core.Routine.filter((-2, -1), self._plane, not is_forward)
            return call.give(step.run([value, *(factor.tensor for factor in self._factors)]))

    def forward(self, field: AnyArray) -> AnyArray:
        """The field in the other plane."""
        return self._run(field, True)

    def backward(self, field: AnyArray) -> AnyArray:
        """The adjoint of `forward`, and its inverse where no wave is evanescent."""
        return self._run(field, False)


def propagate(
    field: AnyArray,
    fresnel_number: AnyArray = None,
    *,
    pixel: float | None = None,
    wavelength: float | None = None,
    distance: AnyArray = None,
) -> AnyArray:
    """The periodic field in another plane. Its last two axes are its rows and columns.

    A Fresnel number multiplies the spectrum by `exp(-1j * pi * f**2 / fresnel_number)`, with `f` in
    cycles per pixel. The three lengths choose the angular spectrum instead. A negative Fresnel
    number or distance goes back. An array of them broadcasts with the field's other axes.

    >>> gw.imaging.propagate(np.ones((4, 4)), pixel=2, wavelength=0.5, distance=[10, 20, 30]).shape
    (3, 4, 4)
    >>> np.allclose(gw.imaging.propagate(np.ones((4, 4)), 0.01), 1)
    True
    """
    step = Propagator(field, fresnel_number, pixel=pixel, wavelength=wavelength, distance=distance)
    return step.forward(field)
