"""Each GPU against the CPU, whose algorithms are its own, on the seeded draws of `draws.py`.

`pytest test_differential.py --draws 0:5000` runs it long.
"""

import numpy as np
import pytest

import gridwave as gw
from draws import OPERATIONS, Draw
from support import is_software

#: On the CPU a draw is only checked for a panic, and against the same on one thread.
USUAL_DRAWS = 420
SOFTWARE_DRAWS = len(OPERATIONS)


def outcome(seed, device, is_full):
    """The result and its allowed error, or the refusal without the device's name."""
    draw, operation = Draw(seed, device, is_full), OPERATIONS[seed % len(OPERATIONS)]
    try:
        result, error = operation(draw)
    except (ValueError, IndexError) as refusal:
        return str(refusal).replace(device.name, "the device"), 0, draw.notes
    except gw.DeviceError as failure:
        return f"{failure!r} on {device}", 0, draw.notes
    return result.numpy(), error, [operation.__name__, *draw.notes]


def difference(found, expected, allowed):
    if isinstance(found, str) or isinstance(expected, str):
        shown = [side if isinstance(side, str) else "a result" for side in (found, expected)]
        return None if shown[0] == shown[1] else f"{shown[0]} for {shown[1]}"
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return f"{found.dtype} {found.shape} for {expected.dtype} {expected.shape}"
    is_finite = np.isfinite(expected)
    if not np.array_equal(found[~is_finite], expected[~is_finite], equal_nan=True):
        return "other values that are not finite"
    found, expected = (side[is_finite].astype(complex) for side in (found, expected))
    miss, size = np.linalg.norm(found - expected), np.linalg.norm(expected)
    return (
        None
        if miss <= allowed * size
        else f"an error of {miss:.2g} in {size:.2g}, over {allowed:.1g}"
    )


def test_random_calls_agree_with_the_cpu(device, pytestconfig):
    seeds = range(USUAL_DRAWS)
    if given := pytestconfig.getoption("--draws"):
        seeds = range(*map(int, given.split(":")))
    elif is_software(device):
        first = SOFTWARE_DRAWS * device.supports_float64
        seeds = range(first, first + SOFTWARE_DRAWS)
    faults, refusals = [], 0
    for seed in seeds:
        with gw.limit_threads(1):
            expected, allowed, notes = outcome(seed, gw.Device("cpu"), device.supports_float64)
        refusals += isinstance(expected, str)
        if fault := difference(
            outcome(seed, device, device.supports_float64)[0], expected, allowed
        ):
            faults.append(f"seed {seed}: {fault}: {notes}")
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
    assert refusals <= 1 + len(seeds) / 3
