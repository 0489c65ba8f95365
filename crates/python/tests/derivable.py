"""Calls that PyTorch and JAX differentiate, with differences of the plain calls as their oracle."""

import functools
from typing import NamedTuple

import numpy as np

import gridwave as gw
from gridwave.imaging import mri
from support import PLACES, angles, noise

FINE = {"tolerance": 1e-12}


class Case(NamedTuple):
    #: It takes `put`, and gives the function.
    make: object
    inputs: tuple
    #: Whether the quick checks also compile it and take its second derivatives.
    is_chosen: bool

    def at(self, place):
        return self.make(place.put), place.put(self.inputs)

    @property
    def plain(self):
        return self.make(PLACES["numpy"].put)

    def directions(self, seed=7):
        return tuple(like(array, seed + number) for number, array in enumerate(self.inputs))

    def slope(self, directions, step=1e-6):
        def at(distance):
            moved = (x + distance * d for x, d in zip(self.inputs, directions, strict=True))
            return self.plain(*map(np.asarray, moved))

        return (at(step) - at(-step)) / (2 * step)


CASES = {}


def like(array, seed):
    return noise(array.size, array.dtype, seed).reshape(array.shape)


def waves(*shape, seed=0):
    return noise(shape, "complex128", seed)


def planned(name, make, *inputs, chosen=False):
    CASES[name] = Case(make, tuple(map(np.asarray, inputs)), chosen)


def case(name, function, *inputs, chosen=False):
    planned(name, lambda put: function, *inputs, chosen=chosen)


def given(name, function, constant, *inputs, chosen=False):
    planned(name, lambda put: functools.partial(function, put(constant)), *inputs, chosen=chosen)


case("fft", lambda x: gw.fft.fft(x, 5, 0), waves(3, 2))
case("ifft of reals", lambda x: gw.fft.ifft(x, 3, norm="ortho"), noise((2, 4)))
case("rfft2", lambda x: gw.fft.rfft2(x, (2, 6)), noise((2, 3, 4)), chosen=True)
case("rfft of odd", lambda x: gw.fft.rfft(x, axis=0, norm="forward"), noise((5, 2)))
case("irfft2", gw.fft.irfft2, waves(3, 3))
case("irfftn of odd", lambda x: gw.fft.irfftn(x, (2, 5), (1, 0)), waves(4, 3))
case("hfft", lambda x: gw.fft.hfft(x, 7), waves(2, 3))
case("ihfft", lambda x: gw.fft.ihfft(x, keep=2), noise((2, 4)))
case("dct 1", lambda x: gw.fft.dctn(x, 1), noise((3, 4)))
case("dct 2", lambda x: gw.fft.dct(x, n=5, keep=4), waves(2, 3))
case("dst 3", lambda x: gw.fft.idstn(x, norm="ortho"), noise((3, 4)))
case("shifts", lambda x: gw.roll(gw.fft.ifftshift(gw.fft.fftshift(x, 0)), 1), noise((3, 5)))
case("filter", lambda x, h: gw.fft.filter(x, h, s=(3, 4)), waves(2, 2, 3), waves(3, 4), chosen=True)
case("real filter", lambda x, h: gw.fft.filter(x, h, axes=-1), noise((2, 6)), noise(4))
case("whole response", gw.fft.filter, noise(5), waves(5))
case("convolve", gw.fft.convolve, noise((3, 4)), noise((2, 2), seed=1), chosen=True)
case(
    "convolve same",
    lambda a, b: gw.fft.convolve(a, b, mode="same", axes=-1),
    waves(4),
    noise((2, 3)),
)
case("correlate", lambda a, b: gw.fft.correlate(a, b, mode="valid"), waves(2), waves(5, seed=1))


def power(x, window):
    return gw.fft.rfft(
        x,
        load=lambda value, at: (
            (window - gw.tanh(value) / window) * (value - window) * (at.index(-1) % 3 + at.shape[0])
        ),
        store=lambda value, at: gw.where(at.frequency(-1) > 0, abs(value) ** 2, value.real),
    )


def shifted(x, distance):
    def response(spectrum, at):
        return spectrum * gw.exp(distance * at.frequency(-1) * (-2j * np.pi)) / 2

    return gw.fft.filter(x, response, axes=-1)


case("callbacks", power, noise((2, 5)), noise(5, seed=1), chosen=True)
case("shift", shifted, noise((2, 5)), 0.3, chosen=True)
case("whitening", lambda x: gw.fft.filter(x, lambda s, at: s / (1 + abs(s)), s=(6,)), noise(5))


def fft_plan(put):
    window = put(noise(4, seed=1))
    return gw.fft.Plan("rfftn", put(noise((2, 4))), axes=-1, load=lambda x, at: x * window).run


planned("fft plan", fft_plan, noise((2, 4)), chosen=True)

K, T = angles(2, 5), angles(2, 3, seed=2)
SETS = angles(2, 3)[:, None]
case("type 1", lambda k, c: gw.nufft.type1(k, c, (3, 2), **FINE), K, waves(2, 5), chosen=True)
case(
    "type 2",
    lambda k, f: gw.nufft.type2(k, f, sign=1, mode_order="fft", period=(2, 5), **FINE),
    K,
    waves(2, 3, 4),
    chosen=True,
)
case("type 1 of reals", lambda k, c: gw.nufft.type1(k, c, 4, sign=-1, **FINE), K[0], noise(5))
case("sets", lambda x, y, f: gw.nufft.type2((x, y), f, **FINE), SETS, -SETS[::-1], waves(2, 2, 3))
case("type 3", lambda k, c, t: gw.nufft.type3(k, c, t, **FINE), K, waves(5), T, chosen=True)
case("plan inside", lambda k, f: gw.nufft.Plan(k, (3, 2), **FINE).type2(f), K, waves(3, 2))
given("fixed points", lambda k, f: gw.nufft.type2(k, f, **FINE), K, waves(3, 2))
planned("plan", lambda put: gw.nufft.Plan(put(K), (3, 2), **FINE).type1, waves(2, 5), chosen=True)
planned(
    "type 3 plan",
    lambda put: gw.nufft.Type3Plan(put(K), put(T), **FINE).transposed().type3,
    waves(3),
)
planned("gridding", lambda put: gw.nufft.GriddingPlan(put(K[:1]), 16).spread, waves(5))


def weighted_type1(k, c, weights):
    ends = {"load": lambda c, at: c * weights, "store": lambda f, at: f.real * at.frequency(-1)}
    return gw.nufft.type1(k, c, (2, 3), **ends, **FINE)


case("nufft callbacks", weighted_type1, K, waves(5), noise(5))

INDEX = np.array([2, 0, 2, 9, 2])
DROP = {"out_of_range": "drop"}
for combine in ("add", "mean", "min", "max", "assign"):
    given(
        combine,
        lambda index, x, name=combine: getattr(gw.scatter, name)(index, x, 4, axis=0, **DROP),
        INDEX,
        noise((5, 2)),
        chosen=combine == "max",
    )
given(
    "softmax",
    lambda index, x: gw.scatter.softmax(index, x, 4, axis=0, **DROP),
    INDEX,
    noise((5, 2)),
)
given(
    "logsumexp",
    lambda index, x: gw.scatter.logsumexp(index, x, 3, axis=0, **DROP)[::2],
    INDEX,
    noise((5, 2)),
)
given(
    "argmax",
    lambda index, x: gw.scatter.gather(gw.scatter.argmax(index, x, 4, **DROP), x, **DROP),
    INDEX,
    noise((2, 5)),
)
given(
    "gather", lambda index, x: gw.scatter.gather(index, x, out_of_range="wrap"), INDEX, waves(2, 4)
)
given(
    "index of rows",
    lambda index, x: gw.scatter.add(index, x, 3),
    INDEX[:4].reshape(2, 2) % 3,
    noise(2),
)
given(
    "bincount", lambda index, x: gw.scatter.bincount(index, 3, weights=x, **DROP), INDEX, noise(5)
)


def scatter_plan(put):
    plan = gw.scatter.Plan(put(INDEX), 4, axis=0, **DROP)
    return lambda x: plan.gather(plan.mean(x) + plan.max(x))


planned("scatter plan", scatter_plan, noise((5, 2)), chosen=True)

PICKS = np.array([1, 1, 7, 0, 2])
given(
    "gather_add",
    lambda both, x, w: gw.scatter.gather_add(*both, x, 4, weights=w, axis=1, **DROP),
    (INDEX, PICKS),
    waves(2, 3, 2),
    waves(5, seed=1),
)


def graph(put):
    edges = gw.scatter.Graph(put(INDEX), put(PICKS), 3, axis=0, **DROP)
    return lambda x, w: edges.gather_add(edges.gather_add(x), weights=w)


planned("graph", graph, noise((3, 2, 2)), noise((5, 2, 1), seed=1), chosen=True)

PLACED = {"extent": [(-3, 3), (-2, 4)], "periodic": [True, False]}
for window in ("nearest", "cic", "tsc", "pcs"):
    case(
        f"deposit {window}",
        lambda k, w, window=window: gw.scatter.deposit(k, w, (4, 3), window=window, **PLACED),
        K,
        noise((2, 5)),
        chosen=window == "pcs",
    )
    case(
        f"sample {window}",
        lambda k, grid, window=window: gw.scatter.sample(k, grid, window=window, **PLACED),
        K,
        noise((4, 3)),
    )

LIGHT = {"pixel": 1.0, "wavelength": 1.7}
case("fresnel", gw.imaging.propagate, waves(3, 4), 0.7)
case(
    "distances",
    lambda u, z: gw.imaging.propagate(u, **LIGHT, distance=z),
    waves(3, 4),
    [0.5, -1.0],
    chosen=True,
)
case("fixed distance", lambda u: gw.imaging.propagate(u, **LIGHT, distance=2), noise((3, 4)))
planned(
    "propagator", lambda put: gw.imaging.Propagator(put(waves(3, 4)), 0.3).backward, waves(2, 3, 4)
)

CYCLES, MAPS, SHARES = K / 7, waves(2, 2, 3, seed=1), 1 + abs(noise(5))
SOLVER = {"steps": 12, "tikhonov": 2.0}


case(
    "half type 1",
    lambda k, c: gw.nufft.type1(k, c, (3, 4), half=True, mode_order="fft", **FINE),
    K,
    waves(2, 5).real,
    chosen=True,
)
case(
    "half type 2",
    lambda k, f: gw.nufft.type2(k, f, half=True, modes=(2, 5), **FINE),
    K,
    waves(2, 3),
)
planned(
    "half plan",
    lambda put: gw.nufft.Plan(put(K), (2, 4), half=True, **FINE).type2,
    waves(2, 3),
    chosen=True,
)


def sense(k, maps, weights, toeplitz=False):
    return mri.Sense(mri.Trajectory(k, (2, 3), **FINE), maps, weights=weights, toeplitz=toeplitz)


def solve(operator, b, weight):
    return mri.conjugate_gradients(operator, b, steps=12, tikhonov=weight)


def fixed_scan(put):
    normal = sense(*put((CYCLES, MAPS, SHARES)), toeplitz=True).normal
    return lambda b, start: mri.conjugate_gradients(normal, b, batch_axes=1, start=start, **SOLVER)


def learnt_maps(put):
    trajectory = mri.Trajectory(put(CYCLES), (2, 3), **FINE)
    return lambda maps, x: mri.Sense(trajectory, maps, toeplitz=True).normal(x)


def any_operator(put):
    plan = gw.nufft.Plan(put(K), (2, 3), **FINE)

    def function(b, shares, weight):
        return solve(lambda x: plan.type1(shares * plan.type2(x)), b, weight)

    return function


def fixed_subspace(put):
    return mri.Subspace(sense(*put(SCAN)), put(waves(2, 5, seed=4)), toeplitz=True).normal


def drifting(put):
    times = put(np.linspace(0, 2e-3, 5))

    def function(maps, field, x):
        scan = sense(put(CYCLES), maps, None)
        return mri.OffResonance(scan, field, times, band=(-2, 2)).normal(x)

    return function


def fixed_drift(put):
    arrays = put((90 * FIELD, np.linspace(0, 2e-3, 5)))
    return mri.OffResonance(sense(*put(SCAN)), *arrays).normal


FIELD = np.linspace(-1, 1, 6).reshape(2, 3)
SCAN = CYCLES, MAPS, SHARES
case("sense forward", lambda k, m, w, x: sense(k, m, w).forward(x), *SCAN, waves(2, 2, 3))
case("sense adjoint", lambda k, m, w, y: sense(k, m, w).adjoint(y), *SCAN, waves(2, 5))
case("sense normal", lambda k, m, w, x: sense(k, m, w, True).normal(x), *SCAN, waves(2, 3))
case(
    "sense solve", lambda k, m, w, b, t: solve(sense(k, m, w).normal, b, t), *SCAN, waves(2, 3), 2.0
)
for _action, _data in [("forward", waves(3, 2, 2, 3)), ("adjoint", waves(2, 5))]:
    case(
        f"subspace {_action}",
        lambda k, m, w, b, x, action=_action: getattr(mri.Subspace(sense(k, m, w), b), action)(x),
        *SCAN,
        waves(2, 5, seed=4),
        _data,
    )
planned("fixed subspace", fixed_subspace, waves(2, 2, 3), chosen=True)
planned("off resonance", drifting, MAPS, FIELD, waves(2, 3))
planned("fixed off resonance", fixed_drift, waves(2, 2, 3), chosen=True)
planned("fixed scan", fixed_scan, waves(2, 2, 3), waves(2, 2, 3, seed=3), chosen=True)
planned("learnt maps", learnt_maps, MAPS, waves(2, 3), chosen=True)
planned("any operator", any_operator, waves(2, 3), SHARES, 2.0)


def assert_near(actual, expected, tolerance=1e-7):
    """As far as a difference of values of about 1 can tell."""
    assert np.shape(actual) == np.shape(expected)
    assert np.abs(actual - expected).max() <= tolerance * max(1, np.abs(expected).max())


def names(pytest, but=()):
    """All cases, of which only the chosen ones are quick."""
    slow, wanted = pytest.mark.long, [name for name in CASES if name not in but]
    return [pytest.param(name, marks=() if CASES[name].is_chosen else slow) for name in wanted]
