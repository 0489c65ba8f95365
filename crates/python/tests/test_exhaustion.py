"""Device memory runs out at each request that an operation makes, in turn."""

import gc
import itertools

import numpy as np
import pytest

import gridwave as gw
from gridwave import _core
from gridwave.imaging import mri, sph
from support import angles, assert_close, drifting_movie, is_software, noise

POINTS, VALUES = angles(3, 300, "float32"), noise((3, 300), "complex64")
INDEX = np.arange(300, dtype="int32") * 7 % 50


def solve(put):
    trajectory = mri.Trajectory(put(POINTS[:2] / 7), (8, 8))
    sense = mri.Sense(trajectory, put(noise((3, 8, 8), "complex64")), toeplitz=True)
    return mri.conjugate_gradients(sense.normal, sense.adjoint(put(VALUES)), steps=1)


#: Each plans and runs, with a function that puts arrays on the device.
LIGHT = {
    "fft": lambda put: gw.fft.fft2(put(VALUES), (5, 67)),
    "type1": lambda put: gw.nufft.type1(put(POINTS[:2]), put(VALUES), (20, 12)),
    "add": lambda put: gw.scatter.add(put(INDEX), put(VALUES.real), 50),
    "median": lambda put: gw.asarray(put(VALUES.real)).median(),
}
HEAVY = {
    "long fft": lambda put: gw.fft.rfft(put(noise(70001, "float32"))),
    "convolve": lambda put: gw.fft.convolve(put(VALUES), put(VALUES[:2, :40])),
    "type2": lambda put: gw.nufft.type2(put(POINTS), put(noise((2, 6, 8, 10), "complex64"))),
    "exact type1": lambda put: gw.nufft.type1(put(POINTS[0]), put(VALUES), 99, deterministic=True),
    "type3": lambda put: gw.nufft.type3(
        *map(put, [angles(1, 9000), noise(9000, "F"), angles(1, 9000)])
    ),
    "planned mean": lambda put: gw.scatter.Plan(put(INDEX), 50).mean(put(VALUES)),
    "deposit": lambda put: gw.scatter.deposit(put(POINTS), put(VALUES.real), 9, periodic=True),
    "projection": lambda put: sph.projection(put(POINTS), 1, 64, sph.View.of_box(2), radius=0.3),
    "motion": lambda put: gw.imaging.correct_motion(put(drifting_movie(2)), rigid=True).frames,
    "propagate": lambda put: gw.imaging.propagate(put(VALUES), 0.01),
    "solve": solve,
}


def in_use(device):
    gc.collect(1)
    device.clear_caches()
    return device.memory_usage()["in_use"]


@pytest.mark.parametrize("name", LIGHT | HEAVY)
def test_a_full_device_gives_an_error_leaks_nothing_and_works_afterwards(device, name):
    if name in HEAVY and is_software(device):
        pytest.skip("slow on software Vulkan")
    operation = (LIGHT | HEAVY)[name]
    expected, before = np.asarray(operation(np.asarray)), in_use(device)
    for requests in itertools.count():
        _core.ration_memory(device, requests)
        try:
            found = operation(lambda host: gw.Array(host, device=device))
            break
        except MemoryError as error:
            assert "bytes" in str(error)
        finally:
            _core.ration_memory(device, None)
    assert requests > 1
    assert_close(found.numpy(), expected, 1e-3)
    del found
    assert in_use(device) == before


@pytest.mark.parametrize(
    "operation",
    [
        lambda put, into: gw.scatter.add(put(INDEX), put(VALUES.real[0]), into=into),
        lambda put, into: gw.scatter.deposit(put(POINTS[:1]), put(VALUES.real[0]), into=into),
    ],
    ids=["add", "deposit"],
)
def test_sums_so_far_survive_a_full_device(device, operation):
    start = noise(50, "float32")
    into = gw.Array(start, device=device)
    for requests in itertools.count():
        _core.ration_memory(device, requests)
        try:
            operation(lambda host: gw.Array(host, device=device), into)
            break
        except MemoryError:
            pass
        finally:
            _core.ration_memory(device, None)
    assert_close(into.numpy(), operation(np.asarray, start.copy()))


def test_a_cuda_device_that_another_library_has_filled_recovers(cuda):
    import cupy

    x, ballast = gw.ones((64, 1 << 16), "complex64", device=cuda), []
    points = gw.Array(POINTS, device=cuda)
    cuda.clear_caches()
    for size in (1 << 30, 1 << 25, 1 << 21):
        with pytest.raises(cupy.cuda.runtime.CUDARuntimeError):
            while True:
                ballast.append(cupy.cuda.Memory(size))
    for call in (lambda: gw.fft.fft(x), lambda: gw.nufft.type1(points, VALUES.tolist(), 256)):
        with pytest.raises(MemoryError):
            call()
    ballast.clear()
    assert gw.fft.fft(x)[0, 0].item() == 1 << 16
