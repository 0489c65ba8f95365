"""Every operation under `torch.compile` and `torch.export`."""

import gc
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import gridwave as gw
import gridwave.torch
from derivable import CASES, K, assert_near, like, names, waves
from support import PLACES, assert_close, direct_type2, noise, run_python
from test_torch_rules import host, learnt

pytestmark = pytest.mark.filterwarnings("ignore:.*Torchinductor does not support code generation")


@pytest.fixture(autouse=True)
def forget_compiled_code():
    torch.compiler.reset()


def check(case, place, function, inputs, rounds=1):
    expected = case.plain(*case.inputs)
    directions, cotangent = case.directions(), like(expected, 3)
    slope = np.vdot(cotangent, case.slope(directions)).real
    for _ in range(rounds):
        torch.compiler.cudagraph_mark_step_begin()
        result = function(*learnt(inputs))
        assert_close(host(result), expected, 1e-10)
        gradients = torch.autograd.grad(
            result, inputs, place.put(cotangent), materialize_grads=True
        )
        assert_near(
            sum(np.vdot(host(g), d).real for g, d in zip(gradients, directions, strict=True)), slope
        )
        del result, gradients


#: It makes an operator, which reads the times on the host.
PLANNED_INSIDE = ["off resonance"]


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


@pytest.mark.parametrize("name", names(pytest, but=PLANNED_INSIDE))
def test_a_whole_graph_compiles_with_its_gradient(name, torch_place):
    function, inputs = CASES[name].at(torch_place)
    compiled = torch.compile(lambda *x: function(*x), fullgraph=True, backend="aot_eager")
    check(CASES[name], torch_place, compiled, inputs)


@pytest.mark.long
@pytest.mark.parametrize(
    "name",
    ["rfft2", "type 2", "plan", "scatter plan", "graph", "deposit pcs", "distances", "fixed scan"],
)
def test_inductor_compiles_it_and_replays_its_graphs(name, torch_place):
    function, inputs = CASES[name].at(torch_place)
    compiled = torch.compile(lambda *x: function(*x), fullgraph=True, mode="reduce-overhead")
    check(CASES[name], torch_place, compiled, inputs, rounds=4)


@pytest.mark.parametrize("name", names(pytest, but=PLANNED_INSIDE))
def test_an_exported_program_has_the_values_and_the_gradient(name, torch_place):
    function, inputs = CASES[name].at(torch_place)
    check(CASES[name], torch_place, torch.export.export(Module(function), inputs).module(), inputs)


@pytest.mark.parametrize("name", names(pytest, but=PLANNED_INSIDE))
def test_opcheck_passes_for_each_operation(name, torch_place):
    calls = {}

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, arguments=(), options=None):
            if operator.namespace == "gridwave":
                calls[arguments[0]] = operator, arguments
            return operator(*arguments, **(options or {}))

    function, inputs = CASES[name].at(torch_place)
    with Watch():
        function(*inputs)
    assert calls or name == "shifts"
    for operator, (text, lengths, first, *others) in calls.values():
        first = first.clone().requires_grad_(first.is_floating_point() or first.is_complex())
        assert set(torch.library.opcheck(operator, (text, lengths, first, *others)).values()) == {
            "SUCCESS"
        }


def test_sizes_and_plans_may_change_without_compiling_again(torch_place):
    graphs = []

    @torch.compile(
        fullgraph=True, dynamic=True, backend=lambda graph, _: graphs.append(graph) or graph
    )
    def function(plan, index, x, image):
        return gw.scatter.add(
            index, gw.fft.irfft(gw.fft.rfft(x), x.shape[-1]), x.shape[-1]
        ), plan.type2(image)

    for length in (20, 31, 44):
        x, k, image = noise(length), K + length / 50, waves(3, 4)
        plan = gw.nufft.Plan(torch_place.put(k), (3, 4))
        flipped, samples = function(plan, *torch_place.put((np.arange(length)[::-1], x, image)))
        assert_close(host(flipped), x[::-1])
        assert_close(host(samples), direct_type2(k, image), 1e-6)
    assert len(graphs) == 1


def test_a_compiled_gradient_outlives_its_plan(torch_place):
    plan, image = (
        gw.nufft.Plan(torch_place.put(K), (3, 4)),
        torch_place.put(waves(3, 4)).requires_grad_(),
    )
    result = torch.compile(lambda plan, x: plan.type2(x), fullgraph=True, backend="aot_eager")(
        plan, image
    )
    del plan
    gc.collect()
    result.real.sum().backward()
    assert image.grad[1, 2].item() == pytest.approx(5, rel=1e-5)


def test_an_exported_operator_has_forward_derivatives_and_batches():
    x = torch.from_numpy(noise(6))
    program = torch.export.export(Module(gw.fft.rfft), (x,)).module()
    with torch.autograd.forward_ad.dual_level():
        dual = program(torch.autograd.forward_ad.make_dual(x, 2 * x))
        assert_close(host(torch.autograd.forward_ad.unpack_dual(dual).tangent), np.fft.rfft(2 * x))
    assert_close(host(torch.vmap(program)(torch.stack([x, -x]))), np.fft.rfft([x, -x]))


@pytest.mark.long
def test_another_process_compiles_with_no_further_import_and_loads_a_program(tmp_path):
    function, inputs = CASES["plan"].at(PLACES["torch-cpu"])
    torch.export.save(torch.export.export(Module(function), inputs), tmp_path / "program.pt2")
    code = f"""
        import torch
        compiled = torch.compile(lambda x: gw.fft.fft(x), fullgraph=True, backend="aot_eager")
        assert compiled(torch.ones(4))[0] == 4
        program = torch.export.load({str(tmp_path / "program.pt2")!r}).module()
        print(round(program(torch.ones(2, 5, dtype=torch.complex128))[0, 1, 1].real.item(), 9))
    """
    assert run_python(tmp_path, code) == "5.0"


STORED = json.loads((Path(__file__).parent / "stored/operations.json").read_text())


@pytest.mark.parametrize("name", STORED)
def test_the_operations_in_stored_programs_still_run(name):
    *operation, arrays = STORED[name]
    inputs = [
        np.array(parts) @ [1, 1j] if is_complex else np.array(parts) for is_complex, parts in arrays
    ]
    result = torch.ops.gridwave.run(*operation, *map(torch.from_numpy, inputs[:-1]))
    actual, expected = host(result), inputs[-1]
    if name == "Sense":
        # It is the spectrum of a convolution, which reads only the distances between two pixels.
        distances = (..., *np.ix_(*(np.arange(1 - n, n) for n in operation[1])))
        actual, expected = (np.fft.ifft2(own)[distances] for own in (actual, expected))
    assert_close(actual, expected, 1e-10)


def test_a_compiled_operator_follows_its_learnt_field_and_gives_nan_outside_its_band(torch_place):
    put, mri = torch_place.put, gw.imaging.mri
    sense = mri.Sense(mri.Trajectory(put(np.zeros((1, 3))), 2), put(np.ones((1, 2), complex)))
    field, times, image = put((np.array([0.0, 50.0]), np.arange(3) / 400, np.ones(2, complex)))
    with pytest.raises(ValueError, match="needs a band"):
        mri.OffResonance(sense, field.requires_grad_(), times)
    with pytest.raises(ValueError, match="outside the band"):
        mri.OffResonance(sense, field, times, band=(0, 40))
    operator = mri.OffResonance(sense, field, times, band=(0, 120), tolerance=1e-9)
    last = torch.compile(
        lambda x: operator.forward(x)[0, 2].real, fullgraph=True, backend="aot_eager"
    )
    last(image).backward()
    assert_close(host(field.grad), np.array([0, -2 * np.pi / 200]), 1e-5)
    with torch.no_grad():
        field[1] = 100
        assert abs(last(image)) < 1e-5
        field[1] = 121
        assert last(image).isnan()
