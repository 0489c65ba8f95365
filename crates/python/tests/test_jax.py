"""Every operation under JAX's transformations."""

import gc
import os

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import gridwave as gw
from conftest import places
from derivable import CASES, K, assert_near, like, names, waves
from support import assert_close, direct_type2, run_python

_jax_place = places("jax-cpu", "jax-cuda")


@pytest.fixture
def place(_jax_place):
    with jax.default_device(_jax_place.put(np.zeros(1)).device):
        yield _jax_place


@pytest.mark.parametrize("name", CASES)
def test_jit_of_jvp_and_vjp_gives_the_plain_call_and_its_slope(name, place):
    case = CASES[name]
    (function, inputs), expected = case.at(place), case.plain(*case.inputs)
    directions, cotangent = case.directions(), like(expected, 3)

    @jax.jit
    def both(*inputs):
        return *jax.jvp(function, inputs, directions), jax.vjp(function, *inputs)[1](cotangent)

    assert "callback" not in both.lower(*inputs).as_text()
    (result, tangent, gradients), slope = both(*inputs), case.slope(directions)
    assert result.dtype == expected.dtype
    assert_close(place.get(result), expected, 1e-10)
    assert_near(place.get(tangent), slope)
    change = sum((place.get(g) * d).real.sum() for g, d in zip(gradients, directions, strict=True))
    assert_near(change, (cotangent * slope).real.sum())


@pytest.mark.parametrize("name", names(pytest))
def test_vmap_over_each_input_is_a_loop(name, place):
    case = CASES[name]
    function, inputs = case.at(place)
    for number, (x, d) in enumerate(zip(case.inputs, case.directions(), strict=True)):
        pair, axes = (
            np.stack([x, x + 0.01 * d]),
            [0 if n == number else None for n in range(len(inputs))],
        )

        def replaced(arrays, new, number=number):
            return [*arrays[:number], new, *arrays[number + 1 :]]

        result = jax.jit(jax.vmap(function, axes))(*replaced(inputs, place.put(pair)))
        expected = [case.plain(*replaced(case.inputs, np.asarray(one))) for one in pair]
        assert_close(place.get(result), expected, 1e-10)


@pytest.mark.parametrize("name", names(pytest))
def test_the_hessian_is_the_slope_of_the_gradient(name, place):
    (function, inputs), moves = CASES[name].at(place), CASES[name].directions()

    def loss(step):
        return (
            function(*(x + step * d for x, d in zip(inputs, moves, strict=True))).real ** 2
        ).sum()

    gradient = jax.jit(jax.grad(loss))
    assert_near(jax.jit(jax.hessian(loss))(0.0), (gradient(1e-6) - gradient(-1e-6)) / 2e-6, 1e-6)


@pytest.mark.parametrize("name", ["type 2", "scatter plan", "graph", "shift", "learnt maps"])
def test_a_gradient_needs_no_jit(name, place):
    case = CASES[name]
    (function, inputs), directions = case.at(place), case.directions()
    gradients = jax.grad(lambda inputs: function(*inputs).real.sum())(inputs)
    change = sum((place.get(g) * d).real.sum() for g, d in zip(gradients, directions, strict=True))
    assert_near(change, case.slope(directions).real.sum())


def test_a_scan_is_differentiated(place):
    plan, image = gw.nufft.Plan(place.put(K), (3, 2), tolerance=1e-12), place.put(waves(3, 2))

    def step(x, _):
        return jnp.sin(plan.type1(plan.type2(x)) / 30), None

    scanned = jax.grad(lambda x: jax.lax.scan(step, x, length=2)[0].real.sum())(image)
    assert_close(scanned, jax.grad(lambda x: step(*step(x, None))[0].real.sum())(image), 1e-10)


def test_fixed_points_are_sorted_once_and_live_as_long_as_the_program(place):
    image = place.put(waves(3, 2))
    # NumPy's points are constants, which go to the program's device.
    for points in (K, place.put(K)):
        lowered = jax.jit(lambda x, points=points: gw.nufft.type2(points, x)).lower(image)
        (call,) = (line for line in lowered.as_text().splitlines() if "custom_call" in line)
        assert "2x5xf64" not in call
        program = lowered.compile()
        del lowered
        jax.clear_caches()
        gc.collect()
        results = [program(image) for _ in range(20)]
        del program
        gc.collect()
        assert_close(place.get(results[-1]), direct_type2(K, waves(3, 2)), 1e-6)


def test_bad_data_and_bad_shapes_are_errors(place):
    add = jax.jit(lambda index, x: gw.scatter.add(index, x, 2))
    with pytest.raises(Exception, match="index 7 at position 1"):
        add(*place.put((np.array([0, 7]), np.ones(2)))).block_until_ready()
    assert add(*place.put((np.array([1, 1]), np.ones(2)))).tolist() == [0, 2]
    with pytest.raises(ValueError, match="last axes"):
        jax.jit(lambda k, c: gw.nufft.type1(k, c, (4, 4)))(*place.put((K, waves(4))))
    with pytest.raises(TypeError, match="writes no array"):
        jax.jit(lambda x: gw.fft.fft(x, out=np.empty(4, complex)))(place.put(waves(4)))


def test_empty_batches_and_counts(place):
    assert jax.jit(gw.fft.rfft)(place.put(np.zeros((0, 8)))).shape == (0, 5)
    assert jax.jit(lambda index: gw.scatter.bincount(index, 3))(
        place.put(np.array([2, 2]))
    ).tolist() == [0, 0, 2]


def test_shard_map_sums_a_shared_cotangent_and_single_precision_keeps_a_chirp(tmp_path):
    code = """
        import jax
        from jax.sharding import PartitionSpec as P

        k, images = np.float32([[0.3, -1, 2]]), np.arange(32, dtype="float32").reshape(8, 4)
        mesh = jax.make_mesh((4,), ("batch",), axis_types=(jax.sharding.AxisType.Auto,))
        sharded = jax.shard_map(
            gw.nufft.type2, mesh=mesh, in_specs=(P(), P("batch")), out_specs=P("batch")
        )
        found, expected = (
            jax.jit(jax.grad(lambda *x: (abs(function(*x)) ** 2).sum(), (0, 1)))(k, images)
            for function in (sharded, gw.nufft.type2)
        )
        for one, other in zip(found, expected):
            np.testing.assert_allclose(one, other, rtol=1e-4)
        for mesh in (mesh, jax.make_mesh((4,), ("batch",))):
            spread = jax.device_put(images, jax.NamedSharding(mesh, P("batch")))
            for function in (gw.fft.fft, jax.jit(gw.fft.fft)):
                np.testing.assert_allclose(function(spread), np.fft.fft(images), atol=1e-4)

        def chirped(x):
            return gw.fft.fft(x, load=lambda value, at: value * gw.exp(0.1j * at.index(0) ** 2))

        ones = np.ones(20000, "complex64")
        print(abs(jax.jit(chirped)(ones) - chirped(ones)).max() < 0.01)
    """
    settings = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4", "JAX_ENABLE_X64": "0"}
    assert run_python(tmp_path, code, env=os.environ | settings) == "True"
