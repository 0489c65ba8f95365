"""Arrays that wgpu's default limit of 128 MiB to a binding cannot take whole."""

import numpy as np
import pytest

import gridwave as gw
from conftest import require
from support import angles, assert_close, assert_same

pytestmark = pytest.mark.long

SHAPE = (512, 66_000)
LIMIT = 128 << 20


@pytest.fixture(scope="module")
def host():
    values = np.random.default_rng(0).random(SHAPE, np.float32)
    assert values.nbytes > LIMIT
    values[[500, 505], 60_000] = 2
    return values


@pytest.fixture(scope="module")
def x(host):
    require("wgpu")
    return gw.Array(host, device=gw._core.open_separate("wgpu-baseline"))


def beside(x, host):
    return gw.asarray(host, device=x.device) if isinstance(x, gw.Array) else host


def pairs(x):
    return (x[:, : SHAPE[1] // 2] * 1j).reshape(-1)


#: The CPU gives the expected values.
DIVISIBLE = {
    "elementwise": lambda x: (2 * x.T)[::997],
    "sum of all": lambda x: x.sum(),
    "norm of all": lambda x: x.T.norm(),
    "max of columns": lambda x: x.max(0),
    "argmax of all": lambda x: x.reshape(-1).argmax(),
    "argmax of columns": lambda x: x[:, -300:].argmax(0),
    "median of all": lambda x: x.median(),
    "median of columns": lambda x: x[:, :50].median(0),
    "product": lambda x: x[:, :4].T @ x[:, 4:9],
    "fft of rows": lambda x: gw.fft.rfft(x.reshape(-1, 64))[::997],
    "fft of columns": lambda x: gw.fft.rfft(x[:, :90], axis=0),
    "fft of one line": lambda x: gw.fft.fft(pairs(x))[::997],
    "nufft of many points": lambda x: gw.nufft.type2((x[:300].reshape(-1),), x[0, :8])[::997],
    "filter of columns": lambda x: gw.fft.filter(x[:, :9], x[::2, :9][[*range(256), 0]], axes=0),
    "scatter": lambda x: gw.scatter.max((x * 99).astype("int32").reshape(-1), x.reshape(-1), 200),
    "scatter of rows": lambda x: gw.scatter.add(
        beside(x, np.arange(512, dtype="i") % 3), x[:, :9], 3, axis=0
    ),
    "gather of rows": lambda x: x[:, :9][beside(x, np.int32([511, 0, 300]))],
    "type 3 of strided points": lambda x: gw.nufft.type3((x[:, 0],), x[:, 1], (x[:, 2],)),
    "deposit": lambda x: gw.scatter.deposit((x[:, 0], x[:, 1]), x[:, 2], (5, 6)),
    "deposit of channels": lambda x: gw.scatter.deposit((x[0, :9],), x[::511, :9], 5),
    "sample": lambda x: gw.scatter.sample(
        (x[0, :9999] * SHAPE[0], x[1, :9999] * SHAPE[1]),
        x,
        window="pcs",
        extent=[(0, cells) for cells in SHAPE],
        periodic=True,
    ),
    "sample of columns": lambda x: gw.scatter.sample(x[:2, :999], x[:, :9].T),
    "sample of channels": lambda x: gw.scatter.sample((x[0, :9],), x[::511, :9]),
    "type 1 of a batch": lambda x: gw.nufft.type1(beside(x, angles(1, 50, "f")), x[:, :50], 8),
    "type 2 of strided points": lambda x: gw.nufft.type2((x[:, 0],), x[:3, :8]),
}


@pytest.mark.parametrize("name", DIVISIBLE)
def test_work_that_divides_is_done_in_pieces(host, x, name):
    found, expected = DIVISIBLE[name](x).numpy(), DIVISIBLE[name](gw.asarray(host)).numpy()
    assert_close(found, expected, 0 if "max" in name or "median" in name else 1e-5)


def test_a_transform_writes_to_columns(host, x):
    expected, target = np.fft.fft(host[:, :33_000] * 1j, axis=0)[:, ::999], x[:, :33_000] * 1j
    gw.fft.fft(target, axis=0, out=target)
    assert_close(target[:, ::999].numpy(), expected)


@pytest.mark.parametrize(
    ("shape", "radius"),
    [((2, 256, 66_000), 0.03), ((1, 1 << 26), 2e-7)],
    ids=["the channels", "the coarser grid"],
)
def test_an_sph_deposit_fills_a_grid_of_which_even_parts_are_too_large(x, shape, radius):
    # One particle is where a halved axis is cut, and one wraps around.
    points = np.float32([[0.5, 0.0]] * (len(shape) - 1))
    weights = np.float32([[1, 2], [3, 4]])[: shape[0]]
    found, expected = (
        gw.scatter.deposit(points, given, shape[1:], radius=radius, periodic=True)
        for points, given in [(beside(x, points), beside(x, weights)), (points, weights)]
    )
    assert_close(found.numpy(), expected, 1e-3)


def test_a_deposit_adds_to_columns(host, x):
    target, points = x.copy(), np.float32([[0.1, 0.99], [0.5, 0.5]])
    gw.scatter.deposit(beside(x, points), beside(x, points[0]), into=target[:, :3])
    expected = gw.scatter.deposit(points, points[0], into=host[:, :3].copy())
    assert_close(target[:, :4].numpy(), np.c_[expected, host[:, 3]])


def test_a_nufft_writes_to_columns(host, x):
    points, target = (
        angles(1, SHAPE[0], "float32"),
        gw.zeros((SHAPE[0], 33_000), "F", device=x.device),
    )
    gw.nufft.type2(beside(x, points), x[0, :8] * 1j, out=target[:, 7])
    assert_close(target[:, 7].numpy(), gw.nufft.type2(points, host[0, :8] * 1j), 1e-5)


def test_a_line_of_a_gather_is_refused_with_the_limit(host, x):
    with pytest.raises(gw.UnsupportedError, match=str(LIMIT)):
        gw.scatter.gather([0], x.reshape(-1))
    assert_same(x[-1, -3:].numpy(), host[-1, -3:])
