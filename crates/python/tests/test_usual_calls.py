"""The usual call goes straight to Rust, and gives what the general way gives.

A library's first array takes the general way, so each call here is made twice.
"""

import functools
import gc

import numpy as np
import pytest

import gridwave as gw
from gridwave.compat import finufft
from support import (
    angles,
    assert_close,
    assert_same,
    direct_type1,
    direct_type2,
    noise,
    run_python,
)


def twice(call):
    call()
    return call()


@pytest.mark.parametrize("shape", [(3, 20), (300, 256)])
def test_a_result_is_the_caller_s_own(place, shape):
    host = noise(shape, "complex64")
    x = place.put(host)
    plan = gw.fft.Plan("fftn", x, axes=[1])
    results = [twice(lambda: gw.fft.fft(x)), plan.run(x)]
    gc.collect()
    gw.fft.ifft(x)
    if place.library != "jax":
        results[0][...] = 0
        assert not place.get(results[0]).any()
    assert_close(place.get(results[1]), np.fft.fft(host))
    assert_same(place.get(x), host)


def test_a_plan_refuses_what_does_not_suit_it(place):
    x = place.put(noise((3, 20), "complex64"))
    plan = gw.fft.Plan("fftn", x, axes=[1])
    twice(lambda: plan.run(x))
    with pytest.raises(ValueError, match="shape"):
        plan.run(place.put(noise((20, 3), "complex64")))


def test_a_view_of_an_array_is_read_as_the_view(own):
    host = noise((6, 40), "complex64")
    x = own.put(host)
    for index in (np.s_[1:], np.s_[::2, ::-1], np.s_[:, 3:23]):
        result = twice(lambda index=index: gw.fft.fft(x[index]))
        assert_close(own.get(result), np.fft.fft(host[index]))


VIEWS = {
    "offset": lambda x: x[1:],
    "transposed": lambda x: x.T,
    "strided": lambda x: x[:, ::2],
    "broadcast": lambda x: x[:1].expand(4, -1),
    "one row": lambda x: x[2:3, :8],
    "conjugate": lambda x: x.conj(),
    "negative": lambda x: x[0, :1].conj().imag,
    "integers": lambda x: (x.real * 9).int(),
    "half": lambda x: x.real.bfloat16(),
}


@pytest.mark.parametrize("view", VIEWS)
def test_a_tensor_is_read_as_pytorch_reads_it(torch_place, view):
    x = VIEWS[view](torch_place.put(noise((6, 16), "complex64")))
    expected = np.fft.fft(np.array(x.tolist()))
    assert_close(torch_place.get(twice(lambda: gw.fft.fft(x))), expected, 2e-6)


@pytest.mark.parametrize("change", ["to_sparse", "meta"])
def test_a_tensor_without_plain_memory_fares_as_in_the_general_way(torch_place, change):
    x = torch_place.put(noise((6, 16), "float32"))
    twice(lambda: gw.fft.fft(x))
    x = x.to_sparse() if change == "to_sparse" else x.to("meta")

    def outcome(**options):
        try:
            result = gw.fft.fft(x, **options)
        except (TypeError, ValueError, BufferError) as error:
            return type(error)
        return result.shape, result.device

    assert outcome() == outcome(n=np.int64(16))


def test_a_tensor_on_the_host_does_not_start_cuda(cuda, tmp_path):
    code = """
        import torch
        for _ in range(3):
            gw.fft.fft(torch.ones(8))
        print(torch.cuda.is_initialized())
    """
    assert run_python(tmp_path, code).strip() == "False"


@pytest.mark.parametrize("form", [tuple, np.array])
@pytest.mark.parametrize(("modes", "batch"), [((30,), ()), ((12, 9), (2, 3))])
def test_a_nufft_in_one_call(place, form, modes, batch):
    points, values = angles(len(modes), 50, "float32"), noise((*batch, 50), "complex64")
    given, there = place.put(form(points)), place.put(values)
    image = twice(lambda: gw.nufft.type1(given, there, modes, tolerance=1e-4))
    assert_close(place.get(image), direct_type1(points, values, modes), 1e-4)
    back = gw.nufft.type2(given, image, tolerance=1e-4, sign=1)
    assert_close(place.get(back), direct_type2(points, place.get(image), 1), 1e-4)


def test_a_nufft_in_one_call_explains_bad_input(backend):
    points, values = backend.put(angles(2, 50, "float32")), backend.put(noise(50, "complex64"))
    twice(lambda: gw.nufft.type1(points, values, (8, 8)))
    with pytest.raises(ValueError, match="50"):
        gw.nufft.type1(points, values[:49], (8, 8))
    with pytest.raises(ValueError, match="points"):
        gw.nufft.type1(points, values, (8, 8, 8))
    with pytest.raises(ValueError, match="finite"):
        gw.nufft.type1(points * float("nan"), values, (8, 8))


@pytest.mark.parametrize("form", [tuple, np.array])
def test_new_points_are_copied(writable, form):
    values, points = noise(70, "complex64"), angles(2, 70, "float32", seed=5)
    plan = gw.nufft.Plan(writable.put(form(angles(2, 50, "float32"))), (12, 9), tolerance=1e-4)
    given = writable.put(form(points))
    plan.set_points(given)
    for axis in given:
        axis[...] = float("nan")
    with pytest.raises(ValueError, match="finite"):
        plan.set_points(given)
    image = writable.get(plan.type1(writable.put(values)))
    assert_close(image, direct_type1(points, values, (12, 9)), 1e-4)


def test_finufft_s_plan_takes_new_points():
    plan = finufft.Plan(1, (12, 9), n_trans=2, eps=1e-9, dtype="complex128")
    for count in (50, 70, 31):
        points, values = angles(2, count, seed=count), noise((2, count), "complex128")
        plan.setpts(*points)
        assert_close(plan.execute(values), direct_type1(points, values, (12, 9)), 1e-9)
    with pytest.raises(ValueError, match="n_trans"):
        plan.execute(values[0])


@pytest.mark.parametrize("batch", [1, 2, 5, 16])
def test_the_threads_do_not_change_a_deterministic_nufft(batch):
    points, values = angles(2, 20000, "float32"), noise((batch, 20000), "complex64")
    shared = twice(lambda: gw.nufft.type1(points, values, (96, 80), deterministic=True))
    with gw.limit_threads(1):
        assert_same(gw.nufft.type1(points, values, (96, 80), deterministic=True), shared)


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint8", ">i4"])
def test_a_scatter_may_read_its_destination_by_any_index(dtype):
    index, values = np.array([5, 0, 0, 1, 1, 3, 2, 2, 0, 4, 4, 0], dtype)[::-2], noise((6, 2))
    expected = values.copy()
    np.add.at(expected, index, values[::-1])
    for add in (
        functools.partial(gw.scatter.add, index, axis=0),
        gw.scatter.Plan(index, 6, axis=0).add,
    ):
        bins = values.copy()
        assert add(bins[::-1], into=bins) is bins
        assert_close(bins, expected)
    assert_same(gw.scatter.gather(index, values.T), values.T[:, index])
