"""Transforms of half precision, against those of the same values in double."""

import pickle

import numpy as np
import pytest
import scipy.fft
import scipy.signal

import gridwave as gw
from support import assert_close, noise, run_python

#: Half a unit in the last place.
ROUNDING = {"float16": 2.0**-11, "complex32": 2.0**-11, "bfloat16": 2.0**-8}
pytestmark = pytest.mark.filterwarnings("ignore:ComplexHalf")


def blur(spectrum, at):
    return spectrum * (1 - abs(at.frequency(-1)))


def blurred(x):
    return np.fft.ifft(np.fft.fft(x) * (1 - abs(np.fft.fftfreq(x.shape[-1]))))


def check(found, expected, dtype):
    """For a tensor, whose only error beyond single precision's is its last rounding."""
    assert str(found.dtype) == f"torch.{dtype}"
    assert_close(exactly(found), expected, ROUNDING.get(dtype, 2e-6))


def exactly(tensor):
    torch = pytest.importorskip("torch")
    wide = torch.complex128 if tensor.is_complex() else torch.float64
    return tensor.detach().to(wide).cpu().numpy()


def halves(place, shape, dtype):
    host = noise(shape, "complex64" if dtype == "complex32" else "float32")
    tensor = place.put(host).to(getattr(place.module, dtype))
    return tensor, exactly(tensor)


@pytest.mark.parametrize("shape", [(3, 64), (2, 101), (5, 320, 315), (2, 3 << 16)])
def test_complex32_has_any_length(torch_place, shape):
    (x, host), axes = halves(torch_place, shape, "complex32"), range(1, len(shape))
    check(gw.fft.fftn(x, axes=axes), np.fft.fftn(host, axes=axes), "complex32")
    check(
        gw.fft.irfft(x[..., 1:], norm="ortho"), np.fft.irfft(host[..., 1:], norm="ortho"), "float16"
    )
    check(gw.fft.filter(x, blur, axes=-1), blurred(host), "complex32")


@pytest.mark.parametrize(("dtype", "paired"), [("float16", "complex32"), ("bfloat16", "complex64")])
@pytest.mark.parametrize("length", [64, 75])
def test_real_halves_give_halves_where_there_are_any(torch_place, dtype, paired, length):
    x, host = halves(torch_place, (6, length), dtype)
    check(gw.fft.rfft2(x), np.fft.rfft2(host), paired)
    check(gw.fft.fft(x), np.fft.fft(host), paired)
    check(gw.fft.dctn(x), scipy.fft.dctn(host), dtype)
    check(gw.fft.filter(x, blur, axes=-1), blurred(host).real, dtype)
    full = scipy.signal.convolve(host, host[:2, :5])
    check(gw.fft.convolve(x, x[:2, :5]), full, dtype)
    check(gw.fft.convolve(x, x[:2, :5].float()), full, "float32")


def test_a_spectrum_is_single_where_there_is_no_complex32(foreign):
    x = noise((4, 30), "float16")
    spectrum, cosines = gw.fft.rfft(foreign.put(x)), foreign.get(gw.fft.dct(foreign.put(x)))
    assert cosines.dtype == "float16"
    assert_close(cosines, scipy.fft.dct(x.astype(float)), ROUNDING["float16"])
    if foreign.library != "torch":
        assert spectrum.dtype == "complex64"
        assert_close(foreign.get(spectrum), np.fft.rfft(x.astype(float)))


def test_only_a_result_that_overflows_is_infinite(torch_place):
    x = torch_place.put(np.full((128, 512), -300, "float16"))
    sums = exactly(gw.fft.rfft2(x))
    assert sums[0, 0] == -np.inf
    assert np.isfinite(sums.ravel()[1:]).all()
    assert exactly(gw.fft.rfft2(x, norm="forward"))[0, 0] == -300


def test_out_and_store_may_keep_single_precision():
    x = noise((3, 16), "float16")
    expected = scipy.fft.dct(x.astype(float) ** 2)
    square = {"load": lambda value, at: value * x}
    for dtype in ("float16", "float32"):
        out = np.empty(x.shape, dtype)
        assert gw.fft.dct(x, out=out, **square) is out
        assert_close(out, expected, ROUNDING.get(dtype))
    assert gw.fft.dct(x, store=lambda value, at: value).dtype == "float32"
    with pytest.raises(TypeError, match="the result is float16"):
        gw.fft.dct(x, out=np.empty(x.shape))
    with pytest.raises(ValueError, match="float16"):
        gw.fft.dct(x.astype("float32"), out=x)


def test_a_plan_keeps_the_type_of_its_sample(torch_place):
    x, host = halves(torch_place, (3, 20), "complex32")
    plan = gw.fft.Plan("fftn", x)
    for own in (plan, pickle.loads(pickle.dumps(plan))):
        check(own.run(x), np.fft.fftn(host), "complex32")
    single = gw.fft.Plan("fftn", torch_place.put(host.astype("complex64")))
    check(single.run(x), np.fft.fftn(host), "complex64")


@pytest.mark.parametrize(
    ("name", "dtype", "stored", "single"),
    [
        ("fftn", "complex32", "complex32", "complex64"),
        ("irfftn", "complex32", "float16", "float32"),
        ("rfftn", "float16", "complex32", "complex64"),
        ("rfftn", "bfloat16", "complex64", "complex64"),
        ("dctn", "bfloat16", "bfloat16", "float32"),
    ],
)
def test_a_repeated_call_gives_the_type_of_the_first(torch_place, name, dtype, stored, single):
    torch, (x, host) = torch_place.module, halves(torch_place, (3, 20), dtype)
    wide = x.to(torch.complex64 if x.is_complex() else torch.float32)
    expected, plans = getattr(scipy.fft, name)(host), [gw.fft.Plan(name, own) for own in (x, wide)]
    for _ in range(2):
        check(getattr(gw.fft, name)(x), expected, stored)
        for own in (x, wide):
            check(plans[0].run(own), expected, stored)
            check(plans[1].run(own), expected, single)


def test_no_widened_copy_is_made(tmp_path):
    code = """
        import tracemalloc
        x, dct = np.ones((8192, 1024), "float16"), gw.fft.dct
        tracemalloc.start()
        dct(x, out=x)
        peak = tracemalloc.get_traced_memory()[1] + gw.Device("cpu").memory_usage()["peak"]
        print(peak / x.nbytes)
    """
    # An input that is also the destination takes one copy of the result.
    assert float(run_python(tmp_path, code)) < 1.5


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "complex32"])
def test_gradients_have_their_input_s_type(torch_place, dtype):
    torch, (x, _) = torch_place.module, halves(torch_place, (3, 16), dtype)
    wide = torch.complex64 if x.is_complex() else torch.float32
    gains = torch_place.put(np.linspace(1, 2, 16 if x.is_complex() else 9, dtype="float32"))
    calls = [
        lambda x, gains: gw.fft.fft(x) * gains[0],
        lambda x, gains: gw.fft.idct(x, norm="ortho") * gains[1],
        lambda x, gains: gw.fft.filter(x, gains, axes=-1),
    ]
    for call in calls:
        found = []
        for own in (x, x.to(wide)):
            leaves = own.clone().requires_grad_(), gains.clone().requires_grad_()
            loss = call(*leaves).to(torch.complex64).abs().square().sum()
            found.append(torch.autograd.grad(loss, leaves))
        assert found[0][0].dtype == x.dtype
        for narrow, single in zip(*found, strict=True):
            assert_close(exactly(narrow), exactly(single), 4 * ROUNDING[dtype])


def test_jax_compiles_and_differentiates_halves():
    jax = pytest.importorskip("jax")
    x = jax.numpy.asarray(noise((3, 16)), "bfloat16")
    result, gradient = jax.jit(
        lambda x: (gw.fft.dct(x), jax.grad(lambda x: gw.fft.dct(x)[1, 0])(x))
    )(x)
    assert result.dtype == gradient.dtype == "bfloat16"
    assert_close(
        result.astype("float32"), scipy.fft.dct(np.asarray(x, float)), ROUNDING["bfloat16"]
    )
    assert_close(gradient.astype("float32"), np.outer([0, 2, 0], np.ones(16)))
