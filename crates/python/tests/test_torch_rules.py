"""Every operation under PyTorch's autograd and `torch.func`."""

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

import gridwave as gw
from derivable import CASES, INDEX, K, assert_near, like, names, waves
from support import assert_close, noise

#: Sums in another order differ by rounding.
CHECKS = {"fast_mode": True, "nondet_tol": 1e-10, "atol": 1e-5, "rtol": 1e-5}


def learnt(inputs):
    return tuple(tensor.requires_grad_() for tensor in inputs)


def host(tensor):
    return tensor.detach().resolve_conj().resolve_neg().cpu().numpy()


@pytest.mark.parametrize("name", CASES)
def test_values_and_first_derivatives_are_those_of_the_plain_call(name, torch_place):
    case = CASES[name]
    function, inputs = case.at(torch_place)
    result, expected = function(*learnt(inputs)), case.plain(*case.inputs)
    assert host(result).dtype == expected.dtype
    assert_close(host(result), expected, 1e-10)

    directions, cotangent = case.directions(), like(expected, 3)
    slope = case.slope(directions)
    gradients = torch.autograd.grad(
        result, inputs, torch_place.put(cotangent), materialize_grads=True
    )
    change = sum(np.vdot(host(g), d).real for g, d in zip(gradients, directions, strict=True))
    assert_near(change, np.vdot(cotangent, slope).real)
    with torch.no_grad(), forward_ad.dual_level():
        duals = map(forward_ad.make_dual, inputs, torch_place.put(directions))
        assert_near(host(forward_ad.unpack_dual(function(*duals)).tangent), slope)


@pytest.mark.parametrize("name", names(pytest))
def test_gradcheck_and_gradgradcheck_pass(name, torch_place):
    function, inputs = CASES[name].at(torch_place)
    assert torch.autograd.gradcheck(function, learnt(inputs), check_forward_ad=True, **CHECKS)
    assert torch.autograd.gradgradcheck(function, inputs, check_fwd_over_rev=True, **CHECKS)


@pytest.mark.parametrize("name", CASES)
def test_vmap_over_each_input_and_over_all_is_a_loop(name, torch_place):
    case = CASES[name]
    function, inputs = case.at(torch_place)
    others = [np.asarray(x + 0.01 * d) for x, d in zip(case.inputs, case.directions(), strict=True)]
    every = range(len(inputs))
    for chosen in {(number,) for number in every} | {tuple(every)}:
        second = [others[n] if n in chosen else case.inputs[n] for n in every]
        pairs = [
            torch_place.put(np.stack([case.inputs[n], others[n]], -1)) if n in chosen else inputs[n]
            for n in every
        ]
        result = torch.vmap(function, tuple(-1 if n in chosen else None for n in every))(*pairs)
        assert_close(host(result), [case.plain(*case.inputs), case.plain(*second)], 1e-10)


@pytest.mark.parametrize("name", names(pytest))
def test_the_transforms_of_torch_func_compose(name, torch_place):
    case = CASES[name]
    (function, inputs), directions = case.at(torch_place), case.directions()
    moves = torch_place.put(directions)

    def loss(steps):
        moved = (x + step * d for x, d, step in zip(inputs, moves, steps, strict=True))
        return (function(*moved).real ** 2).sum()

    zero = torch_place.put(np.zeros(len(inputs)))
    gradient = torch.func.grad(loss)
    assert_near(
        host(gradient(zero)).sum(),
        2 * (case.plain(*case.inputs).real * case.slope(directions).real).sum(),
    )
    assert_near(host(torch.func.jacfwd(loss)(zero)), host(gradient(zero)))
    steps = 1e-6 * torch.eye(len(inputs), dtype=zero.dtype, device=zero.device)
    expected = host(torch.vmap(gradient)(steps) - torch.vmap(gradient)(-steps)) / 2e-6
    assert_near(host(torch.func.hessian(loss)(zero)), expected, 1e-6)
    assert_near(host(torch.func.jacrev(gradient)(zero)), expected, 1e-6)


def test_a_third_derivative_is_that_of_the_sum(torch_place):
    x = torch_place.put(np.array([0.3])).requires_grad_()
    value = gw.nufft.type2((x,), torch_place.put(np.array([0, 0, 0, 0, 1.0])), tolerance=1e-12).real
    for _ in range(3):
        (value,) = torch.autograd.grad(value.sum(), x, create_graph=True)
    assert value.item() == pytest.approx(8 * np.sin(0.6))


def test_functionalize_linearize_and_batched_gradients(torch_place):
    x, expected = torch_place.put(noise(4)), np.fft.irfft(np.eye(4), 6).T

    def function(x):
        return gw.fft.irfft(x, 6)

    assert_close(host(torch.func.functionalize(function)(x)), expected @ noise(4))
    assert_close(host(torch.func.linearize(function, x)[1](2 * x)), 2 * expected @ noise(4))
    assert_close(host(torch.autograd.functional.jacobian(function, x, vectorize=True)), expected)


def test_the_spectrum_of_autocast_s_bfloat16_is_single(torch_place):
    layer = torch.nn.Linear(8, 8, device=torch_place.kind)
    with torch.autocast(torch_place.kind, torch.bfloat16):
        hidden = layer(torch_place.put(noise((3, 8), "float32")))
        spectrum = gw.fft.rfft(hidden)
    assert (hidden.dtype, spectrum.dtype) == (torch.bfloat16, torch.complex64)
    assert_close(host(spectrum), np.fft.rfft(host(hidden.float())))
    spectrum[:, 0].real.sum().backward()
    assert layer.bias.grad.tolist() == [3] * 8


def test_an_overflowed_cotangent_reaches_the_loss_scaler(torch_place):
    grid = torch_place.put(noise(4)).requires_grad_()
    gw.scatter.sample(torch_place.put(np.array([0.3, 0.6])), grid).backward(
        torch_place.put(np.array([1, np.inf]))
    )
    assert not grid.grad.isfinite().all()


def test_equal_extremes_share_their_gradient(torch_place):
    x = torch_place.put(np.array([1.0, 5, 1, 9, 0])).requires_grad_()
    gw.scatter.max(torch_place.put(INDEX), x, 3, out_of_range="drop").sum().backward()
    assert x.grad.tolist() == [0.5, 1, 0.5, 0, 0]


@pytest.mark.parametrize("combine", ["add", "mean", "min", "max", "assign"])
def test_a_scatter_into_a_tensor_has_gradients_in_both(combine, torch_place):
    index = torch_place.put(INDEX)

    def function(bins, x):
        return getattr(gw.scatter, combine)(index, x, into=bins * 1, out_of_range="drop")

    inputs = torch_place.put((noise(4, seed=1), noise(5)))
    expected = host(function(*inputs))
    assert_close(host(function(*learnt(inputs))), expected)
    assert torch.autograd.gradcheck(function, inputs, **CHECKS)


def test_a_linear_call_keeps_neither_its_input_nor_its_result(torch_place):
    x = torch_place.put(waves(4)).requires_grad_()
    hidden = x * 2
    result = gw.fft.fft(hidden, out=torch.empty_like(x).detach())
    hidden.zero_()
    result.mul_(3)[0].real.backward()
    assert x.grad.tolist() == [6] * 4


def test_plans_follow_the_learnt_tensors_that_they_were_given(torch_place):
    k, maps = learnt(torch_place.put((K / 7, waves(2, 3, 2))))
    image, scan = torch_place.put(waves(3, 2)), gw.imaging.mri

    def plans():
        return (
            gw.nufft.Plan(k, (3, 2)).type2,
            scan.Sense(scan.Trajectory(k, (3, 2)), maps, toeplitz=True).normal,
            gw.fft.Plan("filter", image, response=maps[0]).run,
            gw.imaging.Propagator(image, k[0, 0]).forward,
        )

    old = plans()
    with torch.no_grad():
        k += 0.01
        maps *= 2
        for kept, new in zip(old, plans(), strict=True):
            assert_close(host(kept(image)), host(new(image)), 1e-5)


def test_a_callback_differentiates_what_it_reads_when_the_data_is_fixed(torch_place):
    window = torch_place.put(noise(4)).requires_grad_()
    gw.fft.fft(torch_place.put(np.arange(4.0)), load=lambda x, at: x * window)[0].real.backward()
    assert window.grad.tolist() == [0, 1, 2, 3]


def test_what_has_no_rule_is_an_error(torch_place):
    k, weights = learnt(torch_place.put((K / 7, noise(5))))
    for call in (
        lambda: gw.scatter.deposit(k, weights, (8, 8), radius=0.2),
        lambda: gw.imaging.mri.Trajectory(k, (4, 4)).density_weights(),
        lambda: gw.nufft.GriddingPlan(k, (32, 32)).spread(weights).real.sum().backward(),
        lambda: gw.nufft.type1(k, weights, (4, 4), period=weights[0].abs()),
        lambda: gw.imaging.propagate(k, pixel=weights[0].abs(), wavelength=1, distance=1),
        lambda: torch.vmap(lambda x: gw.pad(x, 1))(k.detach()),
    ):
        with pytest.raises(TypeError, match="no rule|no derivative|cannot be differentiated"):
            call()


def test_an_operator_that_hides_a_learnt_tensor_is_an_error(torch_place):
    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(context, x, factor):
            return x * factor

    factor = torch_place.put(np.array(2.0)).requires_grad_()
    with pytest.raises(TypeError, match="hides it"):
        gw.imaging.mri.conjugate_gradients(
            lambda x: Scale.apply(x, factor), torch_place.put(waves(3))
        )


def test_the_solver_stores_no_iterates(torch_place):
    shares, b = learnt(torch_place.put((1 + abs(noise(50)), waves(50))))

    def saved(steps):
        found = []
        with torch.autograd.graph.saved_tensors_hooks(lambda x: found.append(x) or x, lambda x: x):
            gw.imaging.mri.conjugate_gradients(lambda x: x * shares, b, steps=steps)
        return len(found)

    assert saved(2) == saved(20)
