"""Offsets, the gather that is fused with its scatter, and half precision."""

import pickle

import numpy as np
import pytest
import scipy.sparse

import gridwave as gw
from support import assert_close, assert_same, noise

INDEX, PICKS = np.random.default_rng(0).integers(0, [[6], [9]], (2, 200))
WEIGHTS = noise(200, "float32", seed=1)


def test_offsets_are_the_row_pointers_of_a_sparse_matrix(place):
    matrix = scipy.sparse.csr_array((WEIGHTS, (INDEX * 2, PICKS)), (12, 9))
    plan = gw.scatter.Plan.from_offsets(place.put(matrix.indptr))
    for own in (plan, pickle.loads(pickle.dumps(plan))):
        assert_close(place.get(own.add(place.put(matrix.data))), matrix.sum(1))


def test_a_fused_sum_is_the_product_with_a_sparse_matrix(place):
    source = noise((9, 12), "float32")
    index, picks, x, weights = place.put((INDEX, PICKS, source, WEIGHTS))
    graph = gw.scatter.Graph(index, picks, 7, 9, axis=0)
    for given, factors in [(weights, WEIGHTS), (None, np.ones(200)), (3, np.full(200, 3))]:
        expected = scipy.sparse.csr_array((factors, (INDEX, PICKS)), (7, 9)) @ source
        plain = gw.scatter.gather_add(index, picks, x, 7, weights=given, axis=0)
        assert_close(place.get(plain), expected)
        assert_close(place.get(graph.gather_add(x, weights=given)), expected)
    assert_close(place.get(pickle.loads(pickle.dumps(graph)).gather_add(x, weights=3)), expected)


def test_each_head_may_have_weights_of_its_own_and_integers_become_floats():
    source, weights = np.arange(9 * 2 * 3).reshape(9, 2, 3), noise((200, 2, 1))
    found = gw.scatter.gather_add(INDEX, PICKS, source, 6, weights=weights, axis=0)
    assert_close(found, gw.scatter.add(INDEX, source[PICKS] * weights, 6, axis=0))


def test_a_fused_sum_makes_no_array_of_messages():
    device = gw._core.open_separate("cpu")
    index, picks = (gw.Array(np.tile(own, 100), device=device) for own in (INDEX, PICKS))
    source = gw.Array(noise((9, 500), "float32"), device=device)
    gw.scatter.gather_add(index, picks, source, 6, axis=0)
    assert device.memory_usage()["peak"] < 20_000 * 500 * 4 / 10


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: gw.scatter.gather_add([0], [2], [1.0], 1), ValueError, "index 2"),
        (lambda: gw.scatter.gather_add([0, 0], [0], [1.0], 1), ValueError, "picks"),
        (lambda: gw.scatter.gather_add([0], [0.0], [1.0], 1), TypeError, "float64"),
        (lambda: gw.scatter.gather_add([0], [0], 1.0, 1), ValueError, "no axes"),
        (lambda: gw.scatter.gather_add([0], [0], [1.0], 1, weights=[1j]), TypeError, "complex"),
        (
            lambda: gw.scatter.gather_add([0, 0], [0, 0], [1.0], 1, weights=[1, 2, 3]),
            ValueError,
            "3",
        ),
        (lambda: gw.scatter.Graph([0], [0], 2).gather_add([1.0]), ValueError, "1 entries"),
        (lambda: gw.scatter.Plan.from_offsets([0, 3, 2]), ValueError, "from 3 to 2"),
        (lambda: gw.scatter.Plan.from_offsets([0, 2]).add([1, 2, 3]), ValueError, "3"),
    ],
)
def test_bad_arguments_are_explained(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("row", [(), (3,), (8,)])
def test_halves_keep_their_width_and_are_summed_in_single_precision(foreign, row):
    # A running sum in half precision would stall at 2048.
    index = np.concatenate([INDEX, np.zeros(5000, int)])
    values = np.concatenate([noise((200, *row)), np.ones((5000, *row))]).astype("float16")
    there, x = foreign.put((index, values))
    plan, wide = gw.scatter.Plan(there, 7, axis=0), values.astype("float32")
    for name in ("add", "mean", "max", "assign", "softmax", "logsumexp"):
        expected = getattr(gw.scatter, name)(index, wide, 7, axis=0)
        for found in (getattr(gw.scatter, name)(there, x, 7, axis=0), getattr(plan, name)(x)):
            assert foreign.get(found).dtype == "float16"
            np.testing.assert_allclose(foreign.get(found), expected, 6e-4, 1e-6)
    assert_same(foreign.get(plan.argmax(x)), gw.scatter.argmax(index, wide, 7, axis=0))
    assert_same(foreign.get(gw.scatter.gather(there, x, axis=0)), values[index])
    found = foreign.get(gw.scatter.gather_add(there, there, x, 7, weights=x, axis=0))
    expected = gw.scatter.add(index, wide[index] * wide, 7, axis=0)
    assert found.dtype == "float16"
    np.testing.assert_allclose(found, expected, 6e-4, 1e-6)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_every_half_is_read_exactly_and_sums_round_to_the_nearest(torch_place, name):
    torch, dtype = torch_place.module, getattr(torch_place.module, name)
    every = torch_place.put(np.arange(2**16).astype("int16")).view(dtype)
    pairs = torch.stack([every, every.roll(300)], 1).reshape(-1)
    index = torch_place.put(np.arange(2**17) // 2)
    exact = (every.double() + every.roll(300).double()).float().to(dtype)
    # A GPU may read the subnormal numbers of single precision as zeros.
    near = {"rtol": 0, "atol": 3e-38, "equal_nan": True}
    torch.testing.assert_close(gw.scatter.Plan(index, 2**16).add(pairs), exact, **near)
    torch.testing.assert_close(gw.scatter.add(index, pairs, 2**16), exact, **near)
    sums = torch.zeros(2**16, device=index.device)
    gw.scatter.add(index[::2], every, into=sums)
    torch.testing.assert_close(sums, every.float(), **near)


def test_halves_may_be_the_destination_and_have_gradients(torch_place):
    torch, index = torch_place.module, torch_place.put(np.zeros(3000, int))
    x = torch.ones(3000, 4, dtype=torch.bfloat16, device=index.device)
    for add in (
        gw.scatter.Plan(index, 2, axis=0).add,
        lambda x, into: gw.scatter.add(index, x, axis=0, into=into),
    ):
        for values in (x, x.float(), x.T.contiguous().T):
            assert add(values, into=x.new_full((2, 4), 8)).tolist() == [[3008] * 4, [8] * 4]
    x.requires_grad_()
    graph = gw.scatter.Graph(index, index, 1, 3000, axis=0)
    total = gw.scatter.mean(index, x, 1, axis=0) * 3000 + graph.gather_add(x, weights=0)
    assert total.dtype == torch.bfloat16
    total.sum().backward()
    assert x.grad.dtype == torch.bfloat16
    assert (x.grad.float() - 1).abs().max() < 0.01


def test_jax_compiles_and_differentiates_halves():
    jax = pytest.importorskip("jax")
    for dtype in ("float16", "bfloat16"):
        x = jax.numpy.ones((200, 4), dtype)
        total, slope = jax.jit(
            jax.value_and_grad(lambda x: gw.scatter.add(INDEX, x, 6, axis=0)[0, 0])
        )(x)
        assert (total.dtype, slope.dtype, total) == (x.dtype, x.dtype, (INDEX == 0).sum())
        assert_same(np.asarray(slope[:, 0], bool), INDEX == 0)


def test_other_functions_widen_halves():
    assert gw.fft.fft(np.ones(4, "float16")).dtype == "complex64"
    with pytest.raises(ValueError, match="float16"):
        gw.scatter.deposit(([0.5],), [1.0], into=np.zeros(2, "float16"))


def test_a_graph_with_fixed_weights_has_derivatives_of_any_order(torch_place):
    torch, random = torch_place.module, np.random.default_rng(3)
    index, picks = (torch_place.put(random.integers(size, size=30)) for size in (4, 7))
    graph = gw.scatter.Graph(index, picks, 4, 7, axis=0)
    x = torch_place.put(random.normal(size=(7, 3))).requires_grad_()
    for weights in (None, torch_place.put(random.normal(size=30))):
        layer = lambda x: graph.gather_add(x, weights=weights).sin()  # noqa: B023
        assert torch.autograd.gradcheck(layer, x, check_batched_grad=True)
        assert torch.autograd.gradgradcheck(layer, x)
    total = graph.gather_add(x, weights=weights).relu_().sum()
    weights *= 2
    with pytest.raises(RuntimeError, match="inplace"):
        total.backward()
