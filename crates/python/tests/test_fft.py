import pickle

import numpy as np
import pytest
import scipy.signal

import gridwave as gw
from support import assert_close, assert_same, noise

STEMS = ["fft", "ifft", "rfft", "irfft"]
ONE_AXIS = [*STEMS, "hfft", "ihfft"]
SEVERAL_AXES = [stem + ending for stem in STEMS for ending in "2n"]
NORMS = [None, "backward", "ortho", "forward"]


def signal(name, precision, shape=(3, 6, 7)):
    is_real = name.startswith(("rfft", "ihfft"))
    return noise(shape, precision if is_real else np.result_type(precision, 1j))


def compare(name, x, *arguments):
    expected = getattr(np.fft, name)(x.astype(np.result_type(x, np.float64(1))), *arguments)
    actual = getattr(gw.fft, name)(x, *arguments)
    assert actual.dtype.kind == expected.dtype.kind
    assert actual.real.dtype == x.real.dtype
    assert_close(actual, expected)


def test_every_name_of_numpy_fft_is_there():
    assert set(np.fft.__all__) <= set(gw.fft.__all__)


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("name", ONE_AXIS)
def test_one_axis_matches_numpy(name, precision):
    compare(name, signal(name, precision))
    for norm, (n, axis) in zip(NORMS, [(4, -1), (11, 1), (None, 0), (9, -2)], strict=True):
        compare(name, signal(name, precision), n, axis, norm)


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("name", SEVERAL_AXES)
def test_several_axes_match_numpy(name, precision):
    compare(name, signal(name, precision))
    cases = [((4, 9), (0, 2)), (None, (2, 0)), ((5, 8), (-1, -2)), ((2, 3, 4), (0, 1, 2))]
    for norm, (s, axes) in zip(NORMS, cases, strict=True):
        compare(name, signal(name, precision), s, axes, norm)


def test_lengths_alone_apply_to_the_last_axes_and_minus_one_keeps_a_length():
    x = noise((3, 6, 7))
    assert_close(gw.fft.fftn(x, (-1, 9)), np.fft.fftn(x, (6, 9), (1, 2)))


def test_results_are_of_the_same_kind_on_the_same_device(place):
    x = noise((4, 16), "float32")
    spectrum = gw.fft.rfft(place.put(x))
    assert_close(place.get(spectrum), np.fft.rfft(x.astype(float)))
    assert_close(place.get(gw.fft.irfft(spectrum)), x)
    assert_same(place.get(gw.fft.fftshift(place.put(x))), np.fft.fftshift(x))


@pytest.mark.parametrize(
    "dtype",
    ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", ">f8"],
)
@pytest.mark.parametrize("name", ONE_AXIS)
def test_integers_and_real_values_are_taken_as_numpy_takes_them(name, dtype):
    x = np.array([3, 0, 100, 7, 1]).astype(dtype)
    actual, expected = getattr(gw.fft, name)(x), getattr(np.fft, name)(x.astype(float))
    assert actual.dtype == expected.dtype
    assert_close(actual, expected)


@pytest.mark.parametrize("x", [[1, 2, 3], (1.5, 2j), [[1, 2], [3, 4]], range(5)])
def test_plain_sequences_give_numpy_arrays(x):
    assert_close(gw.fft.fft(x), np.fft.fft(x))


def test_half_precision_becomes_single_and_long_double_is_refused():
    assert gw.fft.fft(np.ones(4, np.float16)).dtype == np.complex64
    if np.finfo(np.longdouble).bits > 64:
        with pytest.raises(TypeError, match="float128"):
            gw.fft.fft(np.ones(4, np.longdouble))


def test_an_empty_batch_gives_an_empty_result(place):
    assert place.get(gw.fft.rfft(place.put(np.zeros((0, 2, 16), "float32")))).shape == (0, 2, 9)


def test_no_axes_give_a_copy():
    x = noise(4, "complex128")
    y = gw.fft.fftn(x, axes=())
    assert_same(y, x)
    assert not np.shares_memory(x, y)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: gw.fft.fft(x, axis=2), IndexError, "axis 2"),
        (lambda x: gw.fft.fft(x, axis=1.5), TypeError, "axis is 1.5"),
        (lambda x: gw.fft.fft(x, 0), ValueError, "0"),
        (lambda x: gw.fft.fft(x, -3), ValueError, "-3"),
        (lambda x: gw.fft.fft(x, 2.5), TypeError, "2.5"),
        (lambda x: gw.fft.fft(x, 2**70), ValueError, str(2**70)),
        (lambda x: gw.fft.fft(x, norm="unit"), ValueError, "ortho"),
        (lambda x: gw.fft.fft(x, norm=""), ValueError, "ortho"),
        (lambda x: gw.fft.fftn(x, axes=(1, -1)), ValueError, "ax[ie]s"),
        (lambda x: gw.fft.fftn(x, (4,), (0, 1)), ValueError, "1 lengths for 2 axes"),
        (lambda x: gw.fft.rfft(x + 1j), TypeError, "complex128"),
        (lambda x: gw.fft.fft(x, out=x), TypeError, "float64.*complex128"),
        (lambda x: gw.fft.fft(x, out=np.empty(3, complex)), ValueError, r"\[3\]"),
        (lambda x: gw.fft.fft(x, out=[0]), TypeError, "list"),
        (lambda x: gw.fft.fft(None), TypeError, "None"),
        (lambda x: gw.fft.fft("text"), TypeError, "str"),
        (lambda x: gw.fft.fft(3.0), IndexError, "axis"),
        (lambda x: gw.fft.fft([]), ValueError, "0|empty"),
        (lambda x: gw.fft.fft(x, 2**45), MemoryError, "bytes"),
    ],
)
def test_bad_arguments_are_explained(call, error, words):
    with pytest.raises(error, match=words):
        call(noise((2, 4)))


def test_out_is_filled_and_returned_even_if_it_is_the_input(writable):
    x = noise((3, 8), "complex64")
    given, out = writable.put(x), writable.put(0 * x)
    assert gw.fft.fft(given, out=out) is out
    assert gw.fft.fft(given, out=given) is given
    assert_close(writable.get(out), np.fft.fft(x.astype(complex)))
    assert_same(writable.get(given), writable.get(out))


def test_out_may_be_strided_and_overlap_the_input():
    whole = noise((9, 16), "complex128")
    expected = whole.copy()
    expected[1:, ::2] = np.fft.fft(whole[:-1, :8])
    gw.fft.fft(whole[:-1, :8], out=whole[1:, ::2])
    assert_close(whole, expected)


def test_a_plan_serves_its_own_shape_and_precision(backend):
    x = noise((3, 8), "float32")
    plan = gw.fft.Plan("rfftn", backend.put(x), axes=-1, norm="ortho")
    expected = np.fft.rfft(x.astype(float), norm="ortho")
    assert_close(backend.get(plan.run(backend.put(x))), expected)
    assert_close(backend.get(plan.run(x.tolist())), expected)
    with pytest.raises(TypeError, match="float64 where float32"):
        plan.run(backend.put(x.astype(float)))
    with pytest.raises(ValueError, match=r"\[2, 8\]"):
        plan.run(backend.put(x[:2]))


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_convolution_and_correlation_match_scipy(mode):
    a, b = noise((9, 12), "complex128"), noise((4, 5), seed=2)
    assert_close(gw.fft.convolve(a, b, mode=mode), scipy.signal.convolve(a, b, mode))
    assert_close(
        gw.fft.correlate(a, a[:3, :4], mode=mode), scipy.signal.correlate(a, a[:3, :4], mode)
    )
    along_rows = scipy.signal.fftconvolve(a.real, b[:1], mode, axes=1)
    assert_close(gw.fft.convolve(a.real, b[:1], mode=mode, axes=1), along_rows)


@pytest.mark.parametrize("n", [1, 6, 7])
def test_frequencies_and_shifts_match_numpy(n):
    assert_close(gw.fft.fftfreq(n, 0.3), np.fft.fftfreq(n, 0.3))
    assert_close(gw.fft.rfftfreq(n, 0.3, "cpu").numpy(), np.fft.rfftfreq(n, 0.3))
    x = np.arange(3 * n).reshape(3, n)
    for axes in (None, 1, (0, -1)):
        assert_same(gw.fft.fftshift(x, axes), np.fft.fftshift(x, axes))
        assert_same(gw.fft.ifftshift(x, axes), np.fft.ifftshift(x, axes))


def test_only_the_results_that_are_kept_are_given(backend):
    x = noise((3, 12, 10), "float32")
    expected = np.fft.rfft2(x)[:, :4, :2]
    assert_close(backend.get(gw.fft.rfft2(backend.put(x), keep=(4, 2))), expected)
    plan = gw.fft.Plan("rfftn", backend.put(x), axes=(1, 2), keep=(4, 2))
    assert_close(backend.get(pickle.loads(pickle.dumps(plan)).run(backend.put(x))), expected)


def test_a_tensor_that_is_more_than_its_memory_is_not_read_directly(torch_place):
    host = noise((4, 6), "complex128")
    x = torch_place.put(host)
    for _ in range(2):
        for view, values in (
            (x, host),
            (x.conj(), host.conj()),
            (x.T, host.T),
            (x.conj().imag, -host.imag),
        ):
            assert_close(torch_place.get(gw.fft.fft(view)), np.fft.fft(values))
    graph = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx(
        lambda x: gw.fft.fft(x)
    )(x)
    assert_close(torch_place.get(graph(2 * x)), np.fft.fft(2 * host))
