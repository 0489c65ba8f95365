"""Ten thousand mixed calls over changing sizes leave the host's and the device's memory flat."""

import gc

import numpy as np
import psutil
import pytest

import gridwave as gw
from support import is_software

pytestmark = pytest.mark.long

CALLS = 10_000
#: Each gets kernels and tables, whose caches have their own tests. Batches and counts never recur.
LENGTHS = [24, 37, 64, 100]


def mixed_call(number, random, device):
    count, batch, length = random.integers(1, 3000), random.integers(1, 30), random.choice(LENGTHS)

    def put(*shape):
        return gw.asarray(random.random(shape, np.float32), device=device)

    match number % 8:
        case 0:
            return gw.fft.rfft2(put(batch, length, 16))
        case 1:
            return gw.fft.filter(put(count, length), lambda bins, at: bins * count, axes=1)
        case 2:
            return gw.nufft.type1(put(2, count), put(batch, count), (length, 16))
        case 3:
            return gw.nufft.Plan(put(1, count), length).type2(put(batch, length))
        case 4:
            return gw.scatter.add((put(count) * 50).astype("int32"), put(batch, count), 50 + count)
        case 5:
            return gw.scatter.deposit(put(2, count), put(count), (length, 16), radius=0.1)
        case 6:
            return gw.exp(put(batch, count))[:, ::-1].median(1)
    with pytest.raises(ValueError, match="range|outside"):
        gw.scatter.add([0, 9], put(batch, 2), 3)
    return put(count)


def test_memory_stays_flat(device):
    if is_software(device):
        pytest.skip("slow on software Vulkan")
    # The pool may fill up to its limit, which is by default far above what these calls would show.
    device.limit_pool(16 << 20)
    random, resident, in_use = np.random.default_rng(0), [], []
    # In the first round a GPU still meets sizes that want another variant of a kernel.
    for _ in range(2):
        for number in range(CALLS):
            assert np.isfinite(mixed_call(number, random, device).numpy()).all()
        gc.collect()
        resident.append(psutil.Process().memory_info().rss >> 20)
        in_use.append(device.memory_usage()["in_use"] >> 10)
    print(f"{device}: resident MiB {resident}, device KiB {in_use}")
    assert resident[1] - resident[0] <= 16
    if str(device).startswith("cpu"):
        # Its fine grids follow the number of points, so their tables fill a cache and take turns.
        assert max(in_use) <= 16 << 10
    else:
        assert in_use[1] - in_use[0] <= 64
    device.clear_caches()
    assert device.memory_usage()["in_use"] == 0
