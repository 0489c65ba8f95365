"""Scans of an image that changes while it is sampled: in a temporal subspace, or off resonance."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gridwave import _core
from gridwave._arguments import optional, real, several
from gridwave._attached import check_bare
from gridwave._call import Call
from gridwave._described import Described, stored
from gridwave._frameworks import dispatch, framework_of
from gridwave._held import Kept, Learnt
from gridwave._promotion import exactly, inexact
from gridwave._types import COMPLEX_OF, AnyArray

if TYPE_CHECKING:
    from gridwave.imaging.mri import Sense

#: Those of the NUFFT.
_TOLERANCES = {"float32": 3e-6, "float64": 1e-6}


class _Sum(Described):
    """A sum of the samples that a Sense takes of several images, each with factors of its own."""

    __slots__ = ("_arrays", "_home", "_layout", "_operator", "_sense")

    _sense: Sense
    #: The factors, the field and the response.
    _arrays: tuple[Any, Any, Any]
    _layout: dict[str, Any]
    _home: Any
    _operator: _core.Sense

    def _apply(self, action: str, array: AnyArray) -> AnyArray:
        scan, given = self._sense._trajectory, (*self._sense._arrays[:2], *self._arrays)
        return dispatch(
            self._plainly, "sum", array, scan._held, given, action, scan._options, self._layout
        )

    def _plainly(
        self, array: AnyArray, _: Any, __: Any, action: str, options: Mapping[str, Any], ___: Any
    ) -> AnyArray:
        with Call(array, home=self._home) as call:
            name = "samples" if action == "adjoint" else "images"
            first = exactly(call, array, COMPLEX_OF[options["dtype"]], name)
            return call.give(getattr(self._operator, action)(first))

    def _given(self, array: Kept | Learnt) -> AnyArray:
        return array.given if isinstance(array, Learnt) else stored(self._home, array.tensor)

    def forward(self, images: AnyArray) -> AnyArray:
        """`A x`"""
        return self._apply("forward", images)

    def adjoint(self, samples: AnyArray) -> AnyArray:
        """`A^H W y`"""
        return self._apply("adjoint", samples)

    def normal(self, images: AnyArray) -> AnyArray:
        """`A^H W A x`"""
        return self._apply("normal", images)


class Subspace(_Sum):
    """The operator from coefficients of the shape (..., vectors, *pixels) to a Sense's samples.

    The `basis` has the shape (vectors, times), and is copied. The scan's samples are those of one
    time after another, with as many for each, and at the time `t` it sees the image
    `sum_v basis[v, t] coefficients[v]`. With `toeplitz`, `normal` is a convolution, whatever the
    number of samples, unless the scan's own arrays or the basis are traced.

    >>> mri = gw.imaging.mri
    >>> sense = mri.Sense(mri.Trajectory(np.zeros((2, 30)), (8, 8)), np.ones((4, 8, 8)))
    >>> subspace = mri.Subspace(sense, [[1, 1, 1], [0, 1, 2]], toeplitz=True)
    >>> coefficients = np.ones((2, 8, 8))
    >>> subspace.forward(coefficients)[0, ::10].real.round()
    array([ 64., 128., 192.])
    >>> normal = subspace.adjoint(subspace.forward(coefficients))
    >>> np.allclose(subspace.normal(coefficients), normal)
    True
    """

    __module__ = "gridwave.imaging.mri"
    __slots__ = ()

    def __init__(self, sense: Sense, basis: AnyArray, *, toeplitz: bool = False) -> None:
        self._sense, self._layout = sense, {"toeplitz": bool(toeplitz)}
        if framework := framework_of(basis, sense._arrays):
            self._arrays = (Learnt(framework.NAME, framework.keep(basis)), None, None)
            return
        with Call(basis, home=sense._home) as call:
            own = exactly(
                call, basis, COMPLEX_OF[sense._trajectory._options["dtype"]], "basis"
            ).copy()
            self._operator, response = sense._operator.subspace(own, bool(toeplitz))
            self._home = call.home
            self._arrays = (Kept(own, call), None, response and Kept(response[0], call))
            self._layout["is_symmetric"] = response is not None and response[1]

    _restore = __init__

    def _description(self) -> dict[str, Any]:
        return {
            "sense": self._sense,
            "basis": self._given(self._arrays[0]),
            "toeplitz": self._layout["toeplitz"],
        }


class OffResonance(_Sum):
    """A Sense whose pixels turn at the frequencies of a `field` in Hz, which is copied:

        sample[coil, j] = sum_r map[coil, r] image[r] exp(-2 pi i (k_j.r + field[r] time[j]))

    The `times` are those in seconds of one readout's samples, and the scan is one such readout
    after another. It is cut into as many `segments` as keep each pixel's factor within the
    `tolerance`, by default the trajectory's. Each takes one NUFFT for each coil.

    The segments serve a `band` of frequencies, (lowest, highest), by default the field's range. A
    field that is learnt or traced needs one, and gives NaN once it leaves it.

    >>> mri = gw.imaging.mri
    >>> sense = mri.Sense(mri.Trajectory(np.zeros((1, 3)), 2), np.ones((1, 2)))
    >>> operator = mri.OffResonance(sense, [0, 100], [0, 0.0025, 0.005], tolerance=1e-4)
    >>> samples = operator.forward([1, 1])
    >>> abs(samples).round(3), operator.segments
    (array([[2.   , 1.414, 0.   ]]), 6)
    >>> np.allclose(operator.normal([1, 1]), operator.adjoint(samples))
    True
    """

    __module__ = "gridwave.imaging.mri"
    __slots__ = ("_options",)

    _options: dict[str, Any]

    def __init__(
        self,
        sense: Sense,
        field: AnyArray,
        times: AnyArray,
        *,
        tolerance: float | None = None,
        band: Sequence[float] | None = None,
    ) -> None:
        check_bare(times, "the array of times")
        scan, framework = sense._trajectory._options, framework_of(field, sense._arrays)
        tolerance = optional(real, "tolerance", tolerance)
        band = None if band is None else several(real, "band", band, 2)
        is_learnt = framework_of(field) is not None
        if is_learnt and band is None:
            raise ValueError(
                "a field that is learnt or traced needs a band; give its (lowest, highest) in Hz"
            )
        known = framework.sample(field) if is_learnt else field
        known = [] if known is None else known
        with Call(known, times) if framework else Call(known, times, home=sense._home) as call:
            precision = scan["dtype"] or inexact(call, times).dtype
            frequencies = exactly(call, known, precision, "field").copy()
            instants = exactly(call, times, precision, "times").copy()
            most = (
                tolerance if tolerance is not None else scan["tolerance"] or _TOLERANCES[precision]
            )
            segments = _core.TimeSegments(frequencies, instants, band, most)
            centre, nodes, factors = segments.parts()
            table = call.upload(factors.astype(COMPLEX_OF[precision]).reshape(len(nodes), -1))
            kept: Kept | Learnt = Kept(frequencies, call)
            if framework is None:
                self._operator = sense._operator.off_resonance(frequencies, segments)
            elif is_learnt:
                kept = Learnt(framework.NAME, framework.keep(field))
            self._home, self._arrays = call.home, (Kept(table, call), kept, None)
            self._options = {"times": Kept(instants), "tolerance": tolerance, "band": band}
        self._sense = sense
        self._layout = {"centre": centre, "instants": tuple(nodes), "band": band and tuple(band)}

    _restore = __init__

    def _description(self) -> dict[str, Any]:
        arrays = {
            "field": self._given(self._arrays[1]),
            "times": self._given(self._options["times"]),
        }
        return {"sense": self._sense, **self._options, **arrays}

    @property
    def segments(self) -> int:
        """The number of time segments."""
        return len(self._layout["instants"])
