"""Remainders, tables, rolls, pads, resampling, and the array API's namespace."""

import numpy as np
import pytest
import scipy.ndimage

import gridwave as gw
from support import assert_close, assert_same, noise


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "float32", "float64"])
def test_division_rounds_down_as_in_numpy(own, dtype):
    values = [0, 1, 2, 3, 7, 1000003, 2**31 - 1]
    if dtype[0] != "u":
        values += [-1, -2, -7, -(2**31)]
    if dtype[0] == "f":
        values += [-0.0, 0.1, -2.5, 1e-30, 1e30, np.inf, -np.inf, np.nan]
    a, b = np.meshgrid(*[np.array(values, dtype)] * 2)
    x, y = own.put((a, b))
    with np.errstate(all="ignore"):
        rest, quotient = a % b, a // b
    assert_same(own.get(x % y), rest)
    assert_same(np.signbit(own.get(x % y))[rest == 0], np.signbit(rest[rest == 0]))
    np.testing.assert_allclose(own.get(x // y), quotient, rtol=3e-7 if dtype[0] == "f" else 0)
    x %= 5
    assert_same(own.get(7 // (x[:1, :5] + 1)), 7 // (a[:1, :5] % 5 + 1))


def test_a_remainder_of_indices_widens_when_it_must():
    def store(_, at):
        return (at.index(0) - 2) % 3 * 2**30 * 4 + at.index(0) // 2

    assert_same(
        gw.fft.fft(np.zeros(5), store=store), (np.arange(5) - 2) % 3 * 2**32 + np.arange(5) // 2
    )


def test_sinc_keeps_its_digits_far_out(own):
    x = np.array([0, 1e-20, -0.3, 1, 2.5, 100000.25], "float32")
    found = own.get(np.sinc(own.put(x)))
    np.testing.assert_allclose(
        found[[0, 1, 2, 4, 5]], np.sinc(x.astype(float))[[0, 1, 2, 4, 5]], 2e-6
    )
    assert abs(found[3]) < 1e-7


def test_a_callback_looks_up_its_values_and_its_place(own):
    counts = np.random.default_rng(0).integers(0, 256, (3, 40)).astype("uint8")
    curve, gains = noise(512, "float32"), noise(5, "complex64")
    table, steps = own.put(curve)[::-2], own.put(gains)
    found = gw.fft.fft(
        own.put(counts),
        load=lambda count, at: table[count],
        store=lambda value, at: value * gw.take(steps, at.index(1) - 7, mode="wrap"),
    )
    assert_close(own.get(found), np.fft.fft(curve[::-2][counts]) * gains[(np.arange(40) - 7) % 5])


def test_an_index_outside_a_table_is_never_read_in_silence(backend):
    index, table = backend.put((np.array([-4, -3, 2, 3], "int32"), np.array([1, 2, 4], "float32")))

    def loaded(table, **options):
        return backend.get(
            gw.fft.fftn(index, axes=(), load=lambda i, _: gw.take(table, i, **options))
        ).real

    np.testing.assert_array_equal(loaded(table), [np.nan, 1, 4, np.nan])
    np.testing.assert_array_equal(loaded(table, mode="clip"), [1, 1, 4, 4])
    with pytest.raises(ValueError, match="clip or wrap"):
        loaded(index)
    with pytest.raises(ValueError, match="out of range"):
        gw.take(table, index)
    assert backend.get(gw.take(table, index[1:3])).tolist() == [1, 4]


@pytest.mark.parametrize(
    ("shift", "axis"), [(4, None), (-1, 1), ((1, 2), (1, 0)), ((1, 7), 1), (1, (0, 0))]
)
def test_roll(backend, shift, axis):
    x = noise((3, 5), "float32")
    assert_same(backend.get(gw.roll(backend.put(x), shift, axis)), np.roll(x, shift, axis))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_pad(backend, mode):
    x, options = noise((3, 4), "float32"), {"constant_values": 2.5} if mode == "constant" else {}
    for widths in (1, (2, 0), ((0, 1), (9, 2))):
        assert_same(
            backend.get(gw.pad(backend.put(x), widths, mode, **options)),
            np.pad(x, widths, mode, **options),
        )


@pytest.mark.parametrize(
    ("border", "mode"), [("zero", "grid-constant"), ("reflect", "mirror"), (7, "constant")]
)
def test_resample(backend, border, mode):
    x, places = noise((6, 7), "float32"), 3 + 3 * noise((2, 4, 5), "float32")
    found = gw.resample(backend.put(x), backend.put(places), border=border)
    assert_close(
        backend.get(found),
        scipy.ndimage.map_coordinates(x, places, order=1, mode=mode, cval=7 * (border == 7)),
    )


@pytest.mark.parametrize(
    "work",
    [
        lambda xp, x: xp.fft.irfftn(
            xp.fft.rfftn(x, s=(4, 6), axes=(0, 1)), axes=(0, 1), norm="ortho"
        ),
        lambda xp, x: xp.fft.fftshift(
            xp.fft.fft(x, n=3, axis=0) * xp.fft.fftfreq(3, d=2.0), axes=1
        ),
        lambda xp, x: (
            xp.sum(xp.pow(xp.abs(x), 1.5), axis=0, keepdims=True) + xp.atan2(x, xp.ones_like(x))
        ),
        lambda xp, x: xp.std(xp.concat([x, xp.flip(x, axis=0)], axis=1), axis=1, correction=1),
        lambda xp, x: xp.moveaxis(xp.stack(xp.meshgrid(x[0, :], x[:, 0])), 0, -1),
        lambda xp, x: xp.squeeze(xp.expand_dims(x.mT, axis=-2), axis=1) @ xp.eye(2, 3, k=1),
        lambda xp, x: (
            xp.take(xp.reshape(x, (-1,)), xp.arange(1, 5, 2)) * xp.linspace(0, 1, 2, endpoint=False)
        ),
        lambda xp, x: xp.astype(xp.where(x > 0, xp.round(x), xp.finfo(x.dtype).eps), xp.float32),
    ],
)
def test_the_namespace_does_what_numpys_does(work):
    x = gw.Array(noise((2, 3)))
    found, expected = work(x.__array_namespace__(), x), work(np, x.numpy())
    assert type(found) is gw.Array and found.dtype == expected.dtype
    assert_close(found.numpy(), expected)
