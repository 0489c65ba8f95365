import numpy as np
import pytest
import scipy.fft
import scipy.signal

from gridwave.compat import scipy_fft
from support import Watched, assert_close, noise, run_python

STEMS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
ARGUMENTS = {
    "": [((), {}), ((9, 1, "ortho", True, 1), {}), ((), {"n": 4, "workers": -1})],
    "2": [((), {}), (((4, 9), (0, 2), "forward"), {}), ((), {"s": (5, -1)})],
    "n": [((), {}), (((4, 9),), {"norm": "ortho"}), ((), {"axes": 1, "overwrite_x": True})],
}


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
@pytest.mark.parametrize("ending", ARGUMENTS)
@pytest.mark.parametrize("stem", STEMS)
def test_gridwave_alone_gives_scipy_s_results(stem, ending, dtype):
    x = (100 * noise((3, 6, 7))).astype(dtype)
    if stem not in ("rfft", "ihfft") and dtype != "int16":
        x = x + 1j * x[::-1]
    function = getattr(scipy.fft, stem + ending)
    for arguments, named in ARGUMENTS[ending]:
        expected = function(x.copy(), *arguments, **named)
        with scipy.fft.set_backend(scipy_fft, only=True):
            actual = function(x, *arguments, **named)
        assert actual.dtype == expected.dtype
        assert_close(actual, expected)


@pytest.mark.parametrize("dtype", ["float16", "float64", "complex64", "int16"])
@pytest.mark.parametrize("stem", ["dct", "idct", "dst", "idst"])
def test_cosine_and_sine_transforms_are_scipy_s(stem, dtype):
    x = 100 * noise((3, 6, 7), "complex64")
    x = (x if dtype == "complex64" else x.real).astype(dtype)
    calls = [
        (stem, (), {}),
        (stem, (1, 9, 1, "ortho", False, 1, False), {}),
        (f"{stem}n", (4, (4, 9), (0, 2), "forward"), {}),
        (f"{stem}n", (), {"type": 3, "s": (5, -1), "orthogonalize": True}),
    ]
    for name, arguments, named in calls:
        # SciPy drops `orthogonalize` for complex values.
        parts = [getattr(scipy.fft, name)(part, *arguments, **named) for part in (x.real, x.imag)]
        expected = parts[0] + 1j * parts[1] if dtype == "complex64" else parts[0]
        with scipy.fft.set_backend(scipy_fft, only=True):
            actual = getattr(scipy.fft, name)(x, *arguments, **named)
        assert actual.dtype == expected.dtype
        assert_close(actual, expected)


@pytest.mark.long
def test_scipy_s_own_tests_of_real_transforms_pass_on_gridwave_alone(tmp_path):
    code = """
        import pytest, scipy.fft

        class Alone:
            @pytest.fixture(autouse=True)
            def backend(self):
                with scipy.fft.set_backend(gw.compat.scipy_fft, only=True):
                    yield

        tests = ["--pyargs", "scipy.fft.tests.test_real_transforms"]
        raise SystemExit(pytest.main(["-q", "-p", "no:cacheprovider", *tests], [Alone()]))
    """
    assert " passed" in run_python(tmp_path, code, cwd=tmp_path)


def test_arrays_of_every_library_stay_on_their_device(place):
    x = noise((4, 16), "float32")
    with scipy.fft.set_backend(scipy_fft, only=True):
        assert_close(place.get(scipy.fft.rfft(x=place.put(x))), np.fft.rfft(x.astype(float)))


def test_scipy_s_own_users_run_on_it():
    a, b = noise((20, 30)), noise((4, 5), seed=1)
    with scipy.fft.set_backend(scipy_fft, only=True):
        assert_close(scipy.signal.fftconvolve(a, b), scipy.signal.convolve2d(a, b))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: scipy.fft.dct(x.astype(np.longdouble)),
        lambda x: scipy.fft.fht(x, 0.1, 0),
        lambda x: scipy.fft.fft(x.astype(np.longdouble)),
        lambda x: scipy.fft.fft(x.astype(object)),
    ],
)
def test_what_is_not_offered_goes_back_to_scipy(call):
    x = noise(8)
    with scipy.fft.set_backend(scipy_fft):
        handed_back = call(x)
    assert handed_back.dtype == call(x).dtype
    assert_close(handed_back, call(x))


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"n": 0}, ValueError),
        ({"n": -1}, ValueError),
        ({"axis": 3}, IndexError),
        ({"workers": 0}, ValueError),
        ({"plan": 1}, NotImplementedError),
    ],
)
def test_errors_are_scipy_s(arguments, error):
    with scipy.fft.set_backend(scipy_fft), pytest.raises(error):
        scipy.fft.fft(noise(8), **arguments)


def test_it_serves_as_the_global_backend(tmp_path):
    code = """
        import scipy.fft
        scipy.fft.set_global_backend(gw.compat.scipy_fft)
        scipy.fft.register_backend("scipy")
        print(type(scipy.fft.fft([1, 1]).base).__module__, scipy.fft.fht([1.0], 1, 0).shape)
    """
    assert run_python(tmp_path, code) == "gridwave._core (1,)"


def test_workers_and_set_workers_bound_the_threads_while_they_last():
    def limit(**options):
        x = Watched(noise(8))
        scipy.fft.fft(x, **options)
        return x.limits.pop()

    with scipy.fft.set_backend(scipy_fft):
        assert limit() > 1000
        for workers in (1, 3):
            with scipy.fft.set_workers(workers):
                assert (limit(), limit(workers=2)) == (workers, 2)
            assert limit() > 1000
