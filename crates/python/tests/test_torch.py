import copy
import io

import numpy as np
import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import gridwave as gw
from support import angles, assert_close, direct_type1, mode_grid, noise

EXACT = {"tolerance": 1e-13, "deterministic": True}
MODES = [(5,), (4, 3), (2, 3, 2)]


def leaves(place, *arrays):
    return [place.put(array).requires_grad_() for array in arrays]


def check(function, inputs):
    assert gradcheck(function, inputs)
    assert gradgradcheck(function, inputs, fast_mode=True)
    # The gradients that can be differentiated again come from other code than the plain ones.
    output = function(*inputs)
    cotangent = torch.randn_like(output)
    plain = torch.autograd.grad(output, inputs, cotangent, retain_graph=True)
    composed = torch.autograd.grad(output, inputs, cotangent, create_graph=True)
    torch.testing.assert_close(plain, composed)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("modes", MODES)
def test_types_1_and_2_pass_gradcheck(torch_place, modes, sign):
    given = angles(len(modes), 4), noise((2, 4), complex), noise((2, *modes), complex)
    points, values, coefficients = leaves(torch_place, *given)
    check(lambda x, c: gw.torch.type1(x, c, modes, sign=sign, **EXACT), (points, values))
    check(lambda x, f: gw.torch.type2(x, f, sign=sign, **EXACT), (points, coefficients))


@pytest.mark.parametrize(("rank", "sign"), [(1, 1), (2, -1), (3, 1)])
def test_type_3_passes_gradcheck(torch_place, rank, sign):
    inputs = leaves(torch_place, angles(rank, 4), noise((2, 4), complex), angles(rank, 3, seed=2))
    check(lambda x, c, t: gw.torch.type3(x, c, t, sign=sign, **EXACT), inputs)


def test_options_real_values_and_broadcast_sets_pass_gradcheck(torch_place):
    options = {"period": (1, 7), "mode_order": "fft", **EXACT}
    x, y = angles(2, 6).reshape(2, 2, 1, 3)
    inputs = leaves(torch_place, x, y, noise((2, 3)))
    check(lambda x, y, c: gw.torch.type1((x, y), c, (4, 3), **options), inputs)
    inputs = leaves(torch_place, x, y, noise((2, 4, 3)))
    check(lambda x, y, f: gw.torch.type2((x, y), f, **options), inputs)


@pytest.mark.parametrize("real", ["float32", "float64"])
def test_single_precision_gradients_match_the_direct_sum(torch_place, real):
    given = angles(2, 50, real), noise((3, 50), "complex64")
    points, values = leaves(torch_place, *given)
    found = gw.torch.type1(points, values, (8, 6))
    assert_close(torch_place.get(found), direct_type1(*given, (8, 6)), 1e-5)
    phases = points.double().T @ torch_place.put(mode_grid((8, 6)).astype(float))
    direct = values.to(torch.complex128) @ torch.exp(1j * phases)
    gradients = [
        torch.autograd.grad(y.abs().square().sum(), (points, values)) for y in (found, direct)
    ]
    for actual, expected in zip(*gradients, strict=True):
        assert actual.dtype == expected.dtype
        assert_close(torch_place.get(actual), torch_place.get(expected), 3e-5)


class Model(torch.nn.Module):
    def __init__(self, points, arrange):
        super().__init__()
        self.points, self.arrange = torch.nn.Parameter(points), arrange
        self.plan = gw.torch.Plan(arrange(self.points), (4, 3), **EXACT)

    def check(self, values):
        """The plan gives the values and the gradients of the points as they are now."""
        plain = gw.torch.type1(self.arrange(self.points), values, (4, 3), **EXACT)
        results = [self.plan.type1(values), plain]
        torch.testing.assert_close(*results)
        torch.testing.assert_close(
            *(torch.autograd.grad(y.real.sum(), self.points) for y in results)
        )


def rows(points):
    return points[0], points[1]


@pytest.mark.parametrize("arrange", [torch.squeeze, torch.t, rows])
def test_a_plan_follows_points_that_are_learnt(torch_place, arrange):
    values = torch_place.put(noise(2, complex))
    model = Model(torch_place.put(angles(2, 2)), arrange)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(2):
        model.check(values)
        model.plan.type1(values).real.sum().backward()
        optimiser.step()
    model.points.data += 0.1
    model.check(values)
    saved = io.BytesIO()
    torch.save(model, saved)
    for twin in (
        copy.deepcopy(model),
        torch.load(io.BytesIO(saved.getvalue()), weights_only=False),
    ):
        twin.points.data -= 0.2
        twin.check(values)
    model.check(values)


def test_a_plan_holds_other_points_as_they_were(torch_place):
    points, values = torch_place.put((angles(2, 9), noise(9, complex)))
    plan, expected = (
        gw.torch.Plan(points, (4, 3), **EXACT),
        gw.torch.type1(points, values, (4, 3), **EXACT),
    )
    points += 1
    for twin in (plan, copy.deepcopy(plan)):
        torch.testing.assert_close(twin.type1(values), expected)


def test_bad_arguments_are_explained():
    with pytest.raises(TypeError, match="ndarray; use a torch.Tensor"):
        gw.torch.Plan(np.zeros((1, 5)), 8)
    with pytest.raises(ValueError, match=r"points\.T"):
        gw.torch.type2(torch.zeros(5, 2), torch.ones(4, 4))
