"""The cosine and sine transforms, against SciPy's."""

import pickle

import numpy as np
import pytest
import scipy.fft

import gridwave as gw
from support import assert_close, noise

STEMS = ["dct", "idct", "dst", "idst"]


@pytest.mark.parametrize("kind", [1, 2, 3, 4])
@pytest.mark.parametrize("stem", STEMS)
def test_every_type_and_norm_is_scipy_s(stem, kind):
    x = noise((4, 7, 10))
    for norm in (None, "ortho", "forward"):
        for orthogonalize in (None, False, True):
            options = {"norm": norm, "orthogonalize": orthogonalize}
            for name, arguments in [(stem, (12, 1)), (f"{stem}n", ((5, 3), (2, 0)))]:
                expected = getattr(scipy.fft, name)(x, kind, *arguments, **options)
                assert_close(getattr(gw.fft, name)(x, kind, *arguments, **options), expected)


def test_arrays_stay_in_their_library_and_precision(place):
    x = noise((3, 12), "float32")
    result = place.get(gw.fft.dct(place.put(x)))
    assert result.dtype == "float32"
    assert_close(result, scipy.fft.dct(x.astype(float)))


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_callbacks_out_and_keep(dtype):
    x, window = noise((5, 8), dtype), noise(8, seed=1)
    expected = scipy.fft.dstn(x * window, 3)[:4, :3] * (np.arange(3) / 16)
    options = {
        "load": lambda value, at: value * window,
        "store": lambda value, at: value * at.frequency(-1),
        "keep": (4, 3),
    }
    assert_close(gw.fft.dstn(x, 3, **options), expected)
    plan = gw.fft.Plan("dstn", x, type=3, **options)
    assert_close(pickle.loads(pickle.dumps(plan)).run(x), expected)

    expected = scipy.fft.dctn(x)
    assert gw.fft.dctn(x, out=x) is x
    assert_close(x, expected)


def test_integers_become_double_and_no_axes_give_a_copy():
    assert_close(gw.fft.dct(np.arange(6), workers=-1), scipy.fft.dct(np.arange(6)))
    assert_close(gw.fft.dctn(noise(3, "complex128"), axes=()), noise(3, "complex128"))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: gw.fft.dct(x, 5), ValueError, "type is 5"),
        (lambda x: gw.fft.dst(x, 2.0), TypeError, "type"),
        (lambda x: gw.fft.idct(x, 1, 1), ValueError, "type 1 needs 2"),
        (lambda x: gw.fft.dctn(x, axes=(0, 0)), ValueError, "axis"),
        (lambda x: gw.fft.dct(x, n=2**62), ValueError, "overflows"),
        (lambda x: gw.fft.Plan("fftn", x, type=2), ValueError, "only a cosine"),
    ],
)
def test_bad_arguments_are_refused(call, error, words):
    with pytest.raises(error, match=words):
        call(noise(4))
