"""Numbers that a smaller type would change."""

import jax
import numpy as np
import pytest

import gridwave as gw
from conftest import require
from support import assert_close, assert_same


def test_numpy_s_integers_and_lists_widen_an_array(own):
    x = own.put(np.int32([100_000]))
    for other in (np.int64(100_000), np.uint32(100_000), np.uint64(100_000), [100_000]):
        assert_same(own.get(x * other), np.int64([10**10]))
    assert own.get(x * 2).dtype == np.int32
    assert_same(own.get((x > 0) * 2**40), np.int64([2**40]))
    assert (x < 2**40).item()


def test_camera_counts_never_wrap(own):
    counts = own.put(np.uint16([65535, 3]))
    assert_same(own.get(counts - 100), np.int32([65435, -97]))
    assert_same(own.get(counts * counts), np.int64([65535**2, 9]))
    squares = gw.fft.fft(counts[:, None], load=lambda count, at: (count - 100) ** 2)
    assert_close(own.get(squares)[:, 0], [65435**2, 97**2])


def test_an_index_widens_when_its_arithmetic_must(own):
    x, index = own.put(np.zeros((100_000, 1), "complex64")), np.arange(100_000)[:, None]
    steps = np.full((100_000, 1), 2**20, "int32")
    for ours, expected in [
        (lambda at: at.index(0) ** 2, index**2),
        (lambda at: (at.index(0) - 50_000) * -at.index(0), (index - 50_000) * -index),
        (lambda at: at.index(0) * own.put(steps), index * steps),
        (lambda at: 3 * at.index(0) + 1, np.int32(3 * index + 1)),
    ]:
        assert_same(own.get(gw.fft.fft(x, store=lambda _, at, ours=ours: ours(at))), expected)
    with pytest.raises(ValueError, match="index overflows i64"):
        gw.fft.fft(x, store=lambda _, at: at.index(0) ** 4 * 1.0)


def test_a_long_chirp_of_single_data_keeps_its_phase(own):
    length = 100_000
    x, index = own.put(np.ones((length, 1), "complex64")), np.arange(length)[:, None]
    for phase in (lambda i: np.pi * i**2 / length, lambda i: 2 * np.pi * 0.3 * i):
        chirp = gw.fft.fft(x, load=lambda value, at, p=phase: value * gw.exp(1j * p(at.index(0))))
        assert chirp.dtype == "complex64"
        assert_close(own.get(chirp), np.exp(1j * phase(index)))
    assert gw.fft.fft(x, store=lambda _, at: at.index(0) / 2).dtype == "float32"


def test_a_number_beyond_float32_makes_the_result_double(own):
    x = own.put(np.float32([1e-30, 2]))
    exact = np.float32([1e-30, 2]).astype(float)
    for number in (1e40, np.float64(1e-50), np.float64(1e-30), 10**40, [1e40, 1.0], 1e-50j):
        assert_close(own.get(x * number), exact * np.asarray(number, complex), 1e-14)
    assert_same(own.get(gw.where(x > 1, x, -1e300)), np.array([-1e300, 2]))
    for same in (x + 1e-300, gw.clip(x, 0, 1e300), x * [1, 1e-60] + x * [0, 1]):
        assert_same(own.get(same), np.float32([1e-30, 2]))
    x[:1] *= 1e40
    assert_close(own.get(x), [1e10, 2])


def test_weights_beyond_float32_keep_their_value_beside_single_points():
    point = np.float32([[0.25]])
    assert_close(gw.scatter.deposit(point, 2e42, 2), [2e42, 0])
    assert_close(gw.nufft.type1(point, [1e-50], 1), [1e-50], 1e-6)


def test_last_digits_count_in_a_difference_and_a_comparison(own):
    x = own.put(np.float32([2**24, 0.1]))
    assert_same(own.get(own.put(np.int64([2**24 + 1])) - x[:1]), np.float32([1]))
    assert_same(own.get(x[:1] - np.float64(2**24 + 0.25)), np.float32([-0.25]))
    assert (x[1] > np.float64(0.1)).item()


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.__setitem__(..., np.int64([1, 2**32 + 7])),
        lambda x: x.__setitem__(x > 0, np.uint32([2**31])),
        lambda x: x.__iadd__(np.int64([1, 2**32])),
        lambda x: x.__imul__(np.int64(2**32 + 1)),
        lambda x: gw.scatter.add([0], np.int64([2**32 + 7]), into=x),
        lambda x: gw.scatter.add([0, 0], np.int64([2**30, 2**30]), into=x),
        lambda x: gw.scatter.Plan([1], 2).assign(np.uint32([2**31]), into=x),
    ],
)
def test_a_destination_refuses_what_it_cannot_hold_and_stays_as_it_was(write):
    x = gw.Array([1, 2], "int32")
    with pytest.raises(OverflowError, match="does not fit int32"):
        write(x)
    assert_same(x.numpy(), np.int32([1, 2]))


def test_a_smaller_destination_takes_results_that_fit(own):
    bins, index = own.put(np.uint8([250, 7])), own.put(np.int32([0, 1, 1]))
    gw.scatter.add(index, own.put(np.int64([5, 2**40, -(2**40)])), into=bins)
    gw.scatter.min(index, own.put(np.int64([2**40, 2**40, 6])), into=bins)
    assert_same(own.get(bins), np.uint8([255, 6]))
    with pytest.raises(OverflowError, match="256"):
        gw.scatter.add(index, 1, into=bins)


@pytest.mark.parametrize(
    "call",
    [
        lambda: gw.full(2, 1e40, "float32"),
        lambda: gw.zeros(2, "complex64").__setitem__(0, 1e40j),
        lambda: gw.arange(0, 1e10, 1e9, "int32"),
        lambda: gw.arange(0, 1e40, 1e39, "float32"),
        lambda: gw.linspace(0, 1e40, 3, "float32"),
        lambda: gw.scatter.add([0], [1e40], into=np.zeros(1, "float32")),
        lambda: gw.fft.Plan("fftn", np.ones(1, "complex64")).run([1e40]),
    ],
)
def test_a_number_that_a_fixed_type_cannot_hold_is_refused(call):
    with pytest.raises(OverflowError, match="does not fit"):
        call()


def test_a_new_sum_of_integers_does_not_wrap(own):
    index, values = own.put(np.int32([0, 0])), own.put(np.int32([2**30] * 2))
    assert_same(own.get(gw.scatter.add(index, values, 1)), np.int64([2**31]))


def test_jax_in_32_bits_does_not_wrap_a_sum():
    with jax.enable_x64(False):
        index, values = jax.numpy.array([0, 0]), jax.numpy.array([2**30, 2**30])
        assert gw.scatter.add(index, values - 1, 1)[0] == 2**31 - 2
        with pytest.raises(OverflowError, match="int32"):
            gw.scatter.add(index, values, 1)


def test_numpy_s_default_types_give_a_result_or_a_remedy_without_float64():
    require("wgpu")
    device, host = gw._core.open_separate("wgpu-baseline"), np.linspace(-3, 3, 50)
    points, values = (gw.asarray(own, device=device) for own in (host, host + 1j))
    with pytest.raises(gw.UnsupportedError, match="astype float32 or complex64"):
        gw.nufft.type1(points, values, 8)
    found = gw.nufft.type1(points, values.astype("complex64"), 8)
    assert_close(found.numpy(), gw.nufft.type1(host, host + 1j, 8).astype("complex64"), 1e-5)
    with pytest.raises(gw.UnsupportedError, match="1e-09 needs float64"):
        gw.nufft.Plan(points, 8, tolerance=1e-9)
