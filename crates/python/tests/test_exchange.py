"""Memory that crosses to and from other libraries."""

import ctypes
import gc
import mmap
import sys
import weakref

import numpy as np
import pytest

import gridwave as gw
from support import PLACES, angles, assert_close, assert_same, noise


def address(array):
    if hasattr(array, "data_ptr"):
        return array.data_ptr()
    if hasattr(array, "unsafe_buffer_pointer"):
        return array.unsafe_buffer_pointer()
    return array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr


def receive(place, x):
    return (place.module.dlpack if place.library == "jax" else place.module).from_dlpack(x)


class Producer:
    """An array of some library that Gridwave does not know."""

    def __init__(self, array, is_old):
        self.array, self.is_old = array, is_old

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        if self.is_old and "max_version" in options:
            raise TypeError("max_version")
        return self.array.__dlpack__(**options)


def test_an_array_goes_in_and_out_without_a_copy(foreign):
    host = noise((4, 64), "complex64")
    given = foreign.put(host)
    shared = gw.asarray(given)
    assert shared.device == gw.Device(foreign.kind)
    assert_same(shared.numpy(), host)
    if foreign.library == "jax":
        # JAX would copy what it is given back, as that is read-only.
        viewer = PLACES["numpy" if foreign.kind == "cpu" else "cupy"]
        assert address(receive(viewer, shared)) == address(given)
    else:
        assert address(receive(foreign, shared)) == address(given)


def test_a_call_allocates_only_its_result(foreign):
    given, device = foreign.put(noise((64, 256), "complex64")), gw.Device(foreign.kind)
    gw.fft.fft(given)
    gc.collect()
    device.clear_caches()
    before = device.memory_usage()["in_use"]
    result = gw.fft.fft(given)
    assert device.memory_usage()["peak"] - before < 1.5 * 64 * 256 * 8
    assert foreign.get(result).shape == (64, 256)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.T,
        lambda x: x[1::2, 3:],
        lambda x: x[:, 5],
        lambda x: x.real,
        lambda x: x.imag[1:],
        lambda x: x.conj(),
        lambda x: x.conj().imag,
    ],
)
def test_strides_and_offsets_are_honoured(foreign, view):
    host = noise((6, 9), "complex64")
    found = gw.fft.fftn(view(foreign.put(host)))
    assert_close(foreign.get(found), np.fft.fftn(view(host.astype(complex))))


def test_reversed_and_broadcast_arrays_cross_both_ways(foreign):
    host = noise((6, 9), "float32")
    given = foreign.put(host)
    assert_same(foreign.get(receive(foreign, gw.asarray(given)[::-1, ::-2])), host[::-1, ::-2])
    if foreign.library in ("numpy", "cupy"):
        assert_close(foreign.get(gw.fft.fft(given[::-1, ::-2])), np.fft.fft(host[::-1, ::-2]))
    if foreign.library != "jax":
        repeated = foreign.module.broadcast_to(given[0], (3, 9))
        assert_close(foreign.get(gw.fft.fft(repeated)), np.fft.fft(np.tile(host[0], (3, 1))))
        with pytest.raises(ValueError, match="read-only|share memory"):
            gw.fft.filter(given[:3], 1, out=repeated)


@pytest.mark.parametrize(("dtype", "wider"), [("int8", "int16"), ("float16", "float32")])
def test_types_that_gridwave_lacks_are_widened(foreign, dtype, wider):
    found = gw.fft.fftshift(foreign.put(np.array([-3, 5], dtype)))
    assert_same(foreign.get(found), np.array([5, -3], wider))


def test_unaligned_and_read_only_numpy_arrays_are_read_but_not_written():
    host = noise(8, "complex128")
    packed = np.zeros(8, [("flag", "u1"), ("value", "c16")])
    packed["value"] = host
    shifted = np.frombuffer(bytearray(b"?" + host.tobytes()), complex, offset=1)
    for given in (packed["value"], shifted, np.frombuffer(host.tobytes(), complex)):
        assert_close(gw.fft.fft(given), np.fft.fft(host))
        with pytest.raises(ValueError, match="destination"):
            gw.fft.fft(host, out=given)
        assert_same(given, host)


def test_jax_arrays_are_never_written_and_tracers_are_explained():
    place = PLACES["jax-cpu"]
    x = place.put(np.ones(4, complex))
    with pytest.raises(ValueError, match="read-only"):
        gw.fft.fft(x, out=x)
    with pytest.raises(ValueError, match="read-only"):
        gw.asarray(x)[0] = 2
    with pytest.raises(TypeError, match="pure_callback"):
        place.module.jit(gw.exp)(x)


def test_a_gradient_is_never_dropped_in_silence(torch_place):
    torch, x = torch_place.module, torch_place.put(np.ones(4)).requires_grad_()
    with pytest.raises(TypeError, match="no rule"):
        gw.exp(x)
    with torch.no_grad():
        assert gw.fft.fft(x)[0] == 4
    saved = torch_place.put(np.ones(4))
    loss = (x * saved).sum()
    gw.scatter.add([0], [1], into=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()


def test_results_are_writable_and_outlive_their_inputs():
    given = noise(8)
    expected, alive = np.fft.fft(given), weakref.ref(given)
    result = gw.fft.fft(given)
    del given
    assert alive() is None
    result *= 2
    gw.fft.fft(np.zeros(8))
    assert_close(result, 2 * expected)


def test_shared_memory_lives_as_long_as_its_last_holder():
    host = np.arange(4.0)
    alive, view = weakref.ref(host), gw.asarray(host)[1:]
    unused_capsule = view.__dlpack__()
    del host, view
    assert alive() is not None
    del unused_capsule
    assert alive() is None


def test_a_failed_call_keeps_no_array():
    host = np.ones(4)
    count = sys.getrefcount(host)
    with pytest.raises(ValueError, match="norm"):
        gw.fft.fft(host, norm="odd")
    gc.collect()
    assert sys.getrefcount(host) == count


@pytest.mark.parametrize("is_old", [False, True])
def test_any_producer_of_dlpack_gives_an_array(torch_place, is_old):
    host = noise(8)
    found = gw.fft.fft(Producer(torch_place.put(host), is_old))
    assert_close(PLACES[f"gridwave-{torch_place.kind}"].get(found), np.fft.fft(host))


def test_the_options_of_dlpack_are_obeyed():
    x = gw.arange(4.0)
    assert np.shares_memory(np.from_dlpack(x, copy=False), np.asarray(x))
    assert not np.shares_memory(np.from_dlpack(x, copy=True), np.asarray(x))
    assert not np.shares_memory(x.numpy(), np.asarray(x))
    with pytest.raises(BufferError, match="copy"):
        np.from_dlpack(x[::-1], copy=False)
    with pytest.raises(BufferError, match="to_device"):
        x.__dlpack__(dl_device=(2, 0))


def test_a_gpu_array_reaches_the_host_only_by_an_explicit_copy(gpu):
    host = noise(4, "float32")
    x = gpu.put(host)
    with pytest.raises((BufferError, RuntimeError)):
        np.from_dlpack(x)
    assert_same(np.from_dlpack(x, device="cpu"), host)
    assert_same(np.asarray(gw.asarray(x, device="cpu")), host)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs mprotect")
@pytest.mark.parametrize("at_end", [False, True])
def test_no_byte_beside_a_borrowed_array_is_touched(at_end):
    def fenced(host):
        """A copy that borders on a page whose use would end the process."""
        page = mmap.PAGESIZE
        inner = -(-host.nbytes // page) * page
        memory = np.frombuffer(mmap.mmap(-1, inner + 2 * page), np.uint8)
        for fence in (0, page + inner):
            start = ctypes.c_void_p(memory.ctypes.data + fence)
            assert ctypes.CDLL(None).mprotect(start, ctypes.c_size_t(page), 0) == 0
        first = page + (inner - host.nbytes) * at_end
        copy = memory[first : first + host.nbytes].view(host.dtype).reshape(host.shape)
        copy[...] = host
        return copy

    def check(function, *arrays, **options):
        expected = function(*arrays, **options)
        assert_close(function(*map(fenced, arrays), **options), expected)
        return expected

    for dtype in ("float32", "float64"):
        for shape in [(1,), (7,), (33, 5), (3, 61, 17), (70001,)]:
            real, rank = noise(shape, dtype), len(shape)
            values = real * (1 + 1j)
            for name, x in [("fftn", values), ("rfftn", real), ("fftshift", real)]:
                expected = check(getattr(gw.fft, name), x)
            assert_close(gw.fft.fftn(values, out=fenced(values)), gw.fft.fftn(values))
            check(gw.fft.filter, values, real)
            check(
                lambda x: (gw.exp(gw.asarray(x)) @ gw.asarray(x.reshape(-1, x.shape[-1]).T)).sum(),
                real,
            )
            points = angles(rank, 37, dtype)
            expected = check(gw.nufft.type2, points, values)
            check(gw.nufft.type1, points, expected, modes=shape)
            check(gw.scatter.sample, points, real, periodic=True)
            check(gw.scatter.deposit, points, expected.real.copy(), shape=shape, periodic=True)
            check(gw.scatter.add, np.arange(shape[-1]) % 3, real, size=3)
    movie = (abs(noise((3, 37, 41))) * 100).astype("uint16")
    check(lambda frames: gw.imaging.correct_motion(frames).frames, movie)
