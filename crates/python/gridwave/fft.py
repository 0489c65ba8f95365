"""All of numpy.fft and SciPy's dct and dst, with callbacks, filters, convolutions and plans.

The arguments mean what they do in NumPy, except that a repeated axis is an error. Single precision
stays single, and integers become double. `out` may be any writable array, even the input.
Half precision is read as it is and computed in single. The result is a half again, if the array's
library has such a type.

Each transform also takes two callbacks, which are functions of `(value, at)`: an Expr and a
Position. They are called once, and what they return is fused into the transform's kernels.

    load    acts on the input, before cropping and padding
    store   acts on the result, after scaling, and may change its type

With `keep`, only so many results are computed on each of the axes, from the first.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from gridwave import _core
from gridwave._arguments import Axes, DeviceLike, Shape, axes_of, count, device_of, real
from gridwave._array import Array
from gridwave._call import Call
from gridwave._expr import Callback
from gridwave._fft_plan import Plan
from gridwave._frameworks import dispatch
from gridwave._libraries import library_of
from gridwave._promotion import Role, convert, unify
from gridwave._transform import Norm, apply, transform
from gridwave._trigonometric import dct, dctn, dst, dstn, idct, idctn, idst, idstn
from gridwave._types import COMPLEX, KIND, REAL, STORED, AnyArray, Value, cast, computed_in, name_of

__all__ = [
    "Plan",
    "convolve",
    "correlate",
    "dct",
    "dctn",
    "dst",
    "dstn",
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "filter",
    "hfft",
    "idct",
    "idctn",
    "idst",
    "idstn",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "next_fast_len",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]


def fft(
    x: AnyArray,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    out: AnyArray = None,
    *,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The transform along one axis.

    >>> gw.fft.fft([1, 0, 0, 0]).real
    array([1., 1., 1., 1.])
    """
    return apply("fftn", x, None if n is None else (n,), (axis,), norm, out, load, store, keep)


def ifft(
    x: AnyArray,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    out: AnyArray = None,
    *,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The inverse of `fft`.

    >>> gw.fft.ifft([4, 0, 0, 0]).real
    array([1., 1., 1., 1.])
    """
    return apply("ifftn", x, None if n is None else (n,), (axis,), norm, out, load, store, keep)


def rfft(
    x: AnyArray,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    out: AnyArray = None,
    *,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The `n // 2 + 1` frequencies from zero upwards of real values, along one axis.

    >>> gw.fft.rfft(np.ones(4, np.float32)).real
    array([4., 0., 0.], dtype=float32)
    """
    return apply("rfftn", x, None if n is None else (n,), (axis,), norm, out, load, store, keep)


def irfft(
    x: AnyArray,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    out: AnyArray = None,
    *,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The inverse of `rfft`. By default `n` is `2 * (m - 1)`, for `m` frequencies.

    >>> gw.fft.irfft([4, 0, 0])
    array([1., 1., 1., 1.])
    """
    return apply("irfftn", x, None if n is None else (n,), (axis,), norm, out, load, store, keep)


def hfft(
    x: AnyArray,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    out: AnyArray = None,
    *,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The real transform of a Hermitian signal, from its first half.

    >>> gw.fft.hfft([1, 0, 0])
    array([1., 1., 1., 1.])
    """
    return apply("hfftn", x, None if n is None else (n,), (axis,), norm, out, load, store, keep)


def ihfft(
    x: AnyArray,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    out: AnyArray = None,
    *,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The inverse of `hfft`.

    >>> gw.fft.ihfft([1, 1, 1, 1]).real
    array([1., 0., 0.])
    """
    return apply("ihfftn", x, None if n is None else (n,), (axis,), norm, out, load, store, keep)


def fft2(
    x: AnyArray,
    s: Sequence[int] | None = None,
    axes: Axes = (-2, -1),
    norm: Norm = None,
    out: AnyArray = None,
    *,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """`fftn` of the last two axes.

    >>> gw.fft.fft2(np.ones((5, 3, 4)))[0, 0, 0].item()
    (12+0j)
    """
    return apply("fftn", x, s, axes, norm, out, load, store, keep)


def ifft2(
    x: AnyArray,
    s: Sequence[int] | None = None,
    axes: Axes = (-2, -1),
    norm: Norm = None,
    out: AnyArray = None,
    *,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """`ifftn` of the last two axes.

    >>> gw.fft.ifft2(np.ones((5, 2, 4)))[0, 0, 0].item()
    (1+0j)
    """
    return apply("ifftn", x, s, axes, norm, out, load, store, keep)


def rfft2(
    x: AnyArray,
    s: Sequence[int] | None = None,
    axes: Axes = (-2, -1),
    norm: Norm = None,
    out: AnyArray = None,
    *,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """`rfftn` of the last two axes.

    >>> gw.fft.rfft2(np.ones((5, 3, 4))).shape
    (5, 3, 3)
    """
    return apply("rfftn", x, s, axes, norm, out, load, store, keep)


def irfft2(
    x: AnyArray,
    s: Sequence[int] | None = None,
    axes: Axes = (-2, -1),
    norm: Norm = None,
    out: AnyArray = None,
    *,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """`irfftn` of the last two axes.

    >>> gw.fft.irfft2(np.ones((5, 3, 3))).shape
    (5, 3, 4)
    """
    return apply("irfftn", x, s, axes, norm, out, load, store, keep)


def fftn(
    x: AnyArray,
    s: Sequence[int] | None = None,
    axes: Axes = None,
    norm: Norm = None,
    out: AnyArray = None,
    *,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The transform along `axes`, which are cropped or padded to the lengths `s`.

    >>> gw.fft.fftn(np.ones((2, 2)), store=lambda value, at: abs(value) ** 2).ravel()
    array([16.,  0.,  0.,  0.])
    """
    return apply("fftn", x, s, axes, norm, out, load, store, keep)


def ifftn(
    x: AnyArray,
    s: Sequence[int] | None = None,
    axes: Axes = None,
    norm: Norm = None,
    out: AnyArray = None,
    *,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The inverse of `fftn`.

    >>> gw.fft.ifftn(np.ones((2, 2))).real.ravel()
    array([1., 0., 0., 0.])
    """
    return apply("ifftn", x, s, axes, norm, out, load, store, keep)


def rfftn(
    x: AnyArray,
    s: Sequence[int] | None = None,
    axes: Axes = None,
    norm: Norm = None,
    out: AnyArray = None,
    *,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The transform of real values, with the last of the `axes` halved.

    >>> gw.fft.rfftn(np.ones((8, 8), np.uint16), load=lambda n, at: n.astype("float32")).dtype
    dtype('complex64')
    """
    return apply("rfftn", x, s, axes, norm, out, load, store, keep)


def irfftn(
    x: AnyArray,
    s: Sequence[int] | None = None,
    axes: Axes = None,
    norm: Norm = None,
    out: AnyArray = None,
    *,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
) -> AnyArray:
    """The inverse of `rfftn`.

    >>> gw.fft.irfftn(np.ones((4, 3)), (4, 5)).shape
    (4, 5)
    """
    return apply("irfftn", x, s, axes, norm, out, load, store, keep)


def filter(
    x: AnyArray,
    response: Callback | AnyArray,
    *,
    s: Sequence[int] | None = None,
    axes: Axes = None,
    norm: Norm = None,
    out: AnyArray = None,
    load: Callback | None = None,
    store: Callback | None = None,
    keep: Shape | None = None,
    hermitian: bool | None = None,
) -> AnyArray:
    """The forward transform, the response and the inverse transform, with the middle passes merged.

    `response` is a function of `(spectrum, at)`, or an array that multiplies the spectrum. With `s`
    the input is padded, and the result cropped to the input's shape.

    Real data with a Hermitian response has a real result, and the response sees the half spectrum
    of `rfftn`. Any other response, and an array for the whole spectrum, gives the complex result.
    `hermitian` says which is meant, and saves the check: True drops what `irfftn` drops.

    >>> gw.fft.filter([1, 3, 1, 3], lambda spectrum, at: spectrum * (abs(at.frequency(0)) < 0.1))
    array([2., 2., 2., 2.])
    >>> gw.fft.filter([1, 3], 1j)
    array([0.+1.j, 0.+3.j])
    """
    options: dict[str, Any] = {"function": "filter", "s": s, "axes": axes, "norm": norm}
    options.update(hermitian=hermitian, keep=keep)
    callbacks = {"load": load, "response": response, "store": store}
    return dispatch(transform, "fft", x, out, options, callbacks)


_Mode = Literal["full", "same", "valid"]


def _pair(call: Call, *operands: AnyArray) -> list[Value]:
    """The operands in one type, but that halves of it stay as they are."""
    types = [call.take(own).dtype if library_of(own) else None for own in operands]
    if not STORED.keys() & types:
        return unify(call, operands, REAL, Role.SCALES)
    is_complex = any(KIND[computed_in(call.take(own).dtype)] == COMPLEX for own in operands)
    dtype = "complex64" if is_complex else "float32"

    def taken(operand: AnyArray, given: str | None) -> Value:
        if given not in STORED:
            return convert(call, operand, dtype, "the other input")
        half = call.take(operand)
        return half if STORED[given] == dtype else cast(cast(half, STORED[given]), dtype)

    return list(map(taken, operands, types))


def _convolve(a: AnyArray, b: AnyArray, mode: _Mode, axes: Axes, correlates: bool) -> AnyArray:
    with Call(a, b, keeps=STORED) as call:
        pair = _pair(call, a, b)
        rank = max(len(value.shape) for value in pair)
        return call.give(_core.convolve(pair, axes_of(axes, rank), mode, correlates))


def convolve(a: AnyArray, b: AnyArray, *, mode: _Mode = "full", axes: Axes = None) -> AnyArray:
    """The linear convolution along `axes`, as scipy.signal.fftconvolve. The other axes broadcast.

    >>> gw.fft.convolve([1, 2, 3], [1, 1]).round(9)
    array([1., 3., 5., 3.])
    """
    return dispatch(_convolve, "convolve", a, b, mode, axes, False)


def correlate(a: AnyArray, b: AnyArray, *, mode: _Mode = "full", axes: Axes = None) -> AnyArray:
    """The convolution of `a` with `b` reversed and conjugated, as scipy.signal.correlate.

    >>> gw.fft.correlate([1, 2, 3], [1, 2], mode="valid").round(9)
    array([5., 8.])
    """
    return dispatch(_convolve, "convolve", a, b, mode, axes, True)


def _shift(x: AnyArray, axes: Axes, is_inverse: bool) -> AnyArray:
    with Call(x) as call:
        tensor = call.take(x)
        return call.give(_core.fftshift(tensor, axes_of(axes, len(tensor.shape)), is_inverse))


def fftshift(x: AnyArray, axes: Axes = None) -> AnyArray:
    """Moves the zero frequency to entry `n // 2` of each of the `axes`.

    >>> gw.fft.fftshift([0, 1, -1])
    array([-1,  0,  1])
    """
    return dispatch(_shift, "shift", x, axes, False)


def ifftshift(x: AnyArray, axes: Axes = None) -> AnyArray:
    """The inverse of `fftshift`.

    >>> gw.fft.ifftshift([-1, 0, 1])
    array([ 0,  1, -1])
    """
    return dispatch(_shift, "shift", x, axes, True)


def _frequencies(
    n: int, d: float, is_halved: bool, dtype: Any, device: DeviceLike | None
) -> AnyArray:
    place = device_of("cpu" if device is None else device)
    bins = _core.fftfreq(count("n", n), real("d", d), is_halved, name_of(dtype), place)
    return Call().give(bins) if device is None else Array._of(bins)


def fftfreq(
    n: int, d: float = 1.0, device: DeviceLike | None = None, *, dtype: Any = "float64"
) -> AnyArray:
    """The frequencies of `fft`, for samples `d` apart: in NumPy, or as an Array on a `device`.

    >>> gw.fft.fftfreq(4, 0.5)
    array([ 0. ,  0.5, -1. , -0.5])
    """
    return _frequencies(n, d, False, dtype, device)


def rfftfreq(
    n: int, d: float = 1.0, device: DeviceLike | None = None, *, dtype: Any = "float64"
) -> AnyArray:
    """The frequencies of `rfft`, for samples `d` apart: in NumPy, or as an Array on a `device`.

    >>> gw.fft.rfftfreq(4, 0.5)
    array([0. , 0.5, 1. ])
    """
    return _frequencies(n, d, True, dtype, device)


def next_fast_len(n: int) -> int:
    """The least length from `n` upwards with no prime factor above 7.

    >>> gw.fft.next_fast_len(1021)
    1024
    """
    return _core.next_fast_len(count("n", n))
