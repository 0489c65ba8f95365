import numpy as np
import pytest

import gridwave as gw
from support import assert_close, noise


def test_a_filter_reads_arrays_of_the_data_s_library(place):
    x, gain = noise((4, 16), "complex64"), noise(16, "float32", seed=3)
    expected = np.fft.ifft(np.fft.fft(x.astype(complex)) * gain)
    data, response = place.put(x), place.put(gain)
    for given in (response, lambda s, at: s * response, lambda s, at: response * s):
        assert_close(place.get(gw.fft.filter(data, given, axes=-1)), expected)


def test_a_real_filter_sees_the_half_spectrum_and_its_frequencies(backend):
    x, shapes = noise((6, 10), "float32"), []

    def blur(spectrum, at):
        shapes.append(at.shape)
        return spectrum * np.exp(-8 * gw.hypot(at.frequency(0), at.frequency(-1)))

    radii = np.hypot(np.fft.fftfreq(6)[:, None], np.fft.rfftfreq(10))
    expected = np.fft.irfft2(np.fft.rfft2(x.astype(float)) * np.exp(-8 * radii))
    blurred = backend.get(gw.fft.filter(backend.put(x), blur))
    assert (blurred.dtype, shapes) == (np.float32, [(6, 6)])
    assert_close(blurred, expected)


def test_load_acts_before_padding_and_store_after_scaling(backend):
    counts, window = np.arange(24, dtype=np.uint16).reshape(3, 8), noise(8, "float32")
    taper = backend.put(window)
    power = gw.fft.rfft(
        backend.put(counts),
        12,
        norm="forward",
        load=lambda count, at: (count.astype("float32") - 10) * taper + 1,
        store=lambda value, at: abs(value) ** 2 + at.index(0) / 4,
    )
    spectrum = np.fft.rfft((counts - 10.0) * window + 1, 12, norm="forward")
    assert backend.get(power).dtype == np.float32
    assert_close(backend.get(power), abs(spectrum) ** 2 + np.arange(3)[:, None] / 4)


def test_a_complex_load_makes_a_filter_of_real_data_complex():
    x = noise(8)
    assert_close(gw.fft.filter(x, 2, load=lambda value, at: 1j * value), 2j * x)


@pytest.mark.parametrize("shape", [(1, 4093), (2, 4093), (6, 268), (13, 270)])
@pytest.mark.parametrize("dtype", ["float32", "complex64", "complex128"])
def test_a_filter_of_a_few_long_rows_is_right(shape, dtype):
    x = noise(shape, dtype)
    assert_close(gw.fft.filter(x, 2), 2 * x)


def test_a_callback_may_ignore_its_value():
    x, other = noise(8, "complex64"), noise(8, "complex64", seed=5)
    assert_close(gw.fft.fft(x, load=lambda value, at: other), np.fft.fft(other.astype(complex)))
    assert_close(gw.fft.fft(x, load=lambda value, at: 1.0), np.eye(8)[0] * 8)
    assert_close(gw.fft.filter(x, lambda spectrum, at: 1), np.eye(8)[0])


def test_numpy_s_functions_and_scalars_keep_single_precision():
    x = noise(8, "complex64")
    phases = gw.fft.fft(
        x, store=lambda z, at: np.where(z.real > 0, np.clip(np.angle(z), -1, 1), np.sqrt(2))
    )
    z = np.fft.fft(x.astype(complex))
    assert phases.dtype == np.float32
    assert_close(phases, np.where(z.real > 0, np.clip(np.angle(z), -1, 1), np.sqrt(2)))


def test_a_plan_traces_once_and_keeps_the_arrays_as_they_were():
    x, gain, calls = noise(8, "complex128"), noise(8), []
    expected = np.fft.ifft(np.fft.fft(x) * gain)
    plan = gw.fft.Plan("filter", x, response=lambda s, at: calls.append(at) or s * gain)
    gain[:] = 0
    assert_close(plan.run(x), expected)
    assert_close(plan.run(2 * x), 2 * expected)
    assert len(calls) == 1


def test_a_one_shot_call_sees_what_its_callback_reads_now():
    x, gain = noise(8), np.ones(5)
    assert_close(gw.fft.filter(x, gain), x)
    gain *= 3
    assert_close(gw.fft.filter(x, gain), 3 * x)


@pytest.mark.parametrize("stage", ["load", "response", "store"])
@pytest.mark.parametrize(
    ("data", "other"), [("complex128", "float32"), ("complex64", "complex128")]
)
def test_a_precision_mismatch_names_both_types(stage, data, other):
    callbacks = {"response": 1, stage: lambda value, at: value * np.ones(8, other)}
    with pytest.raises(TypeError, match=f"{data}.*{other}"):
        gw.fft.filter(noise(8, data), **callbacks)


@pytest.mark.parametrize("stage", ["load", "response"])
def test_a_single_precision_callback_on_double_data_is_refused(stage):
    callbacks = {"response": 1, stage: lambda value, at: value.astype("complex64")}
    with pytest.raises(TypeError, match="(?=.*complex64)(?=.*complex128)"):
        gw.fft.filter(noise(8, "complex128"), **callbacks)


@pytest.mark.parametrize(
    ("store", "error", "words"),
    [
        (lambda value, at: value if value.real > 0 else 0, TypeError, "gw.where"),
        (lambda value, at: None, TypeError, "store returned None"),
        (lambda value, at: np.sum(value), TypeError, "sum cannot be traced"),
        (lambda value, at: np.cbrt(value), TypeError, "cbrt cannot be traced"),
        (lambda value, at: gw.fft.fft(value), TypeError, "holds no values"),
        (lambda value, at: value * np.ones(3), ValueError, r"\[3\]"),
        (lambda value, at: at.index(1), IndexError, "axis 1"),
        (lambda value, at: value < 1, TypeError, "complex128"),
        (lambda value, at: 1 / 0, ZeroDivisionError, "zero"),
        ("value * 2", TypeError, "function"),
    ],
)
def test_a_bad_callback_is_explained(store, error, words):
    with pytest.raises(error, match=words):
        gw.fft.fft(noise(8), store=store)


def test_a_value_means_nothing_in_another_callback():
    kept = []
    gw.fft.fft(noise(8), store=lambda value, at: kept.append(value) or value)
    with pytest.raises(ValueError, match="callback"):
        gw.fft.fft(noise(8), store=lambda value, at: value + kept[0])


def test_an_array_on_another_device_is_refused_naming_both(gpu):
    with pytest.raises(gw.DeviceMismatchError, match=f"(?=.*cpu)(?=.*{gpu.kind}:0)"):
        gw.fft.filter(gpu.put(noise(8, "complex64")), np.ones(8, "float32"))
