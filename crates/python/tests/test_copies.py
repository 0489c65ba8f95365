"""Plans and operators copy and pickle, and what a release has pickled still loads."""

import copy
import multiprocessing
import pickle
import pickletools
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import gridwave as gw
from gridwave.compat import finufft
from gridwave.imaging import mri
from support import PLACES, angles, assert_close, assert_same, is_software, noise, run_python

STORED = Path(__file__).with_name("stored")
CLONES = [copy.copy, copy.deepcopy, lambda plan: pickle.loads(pickle.dumps(plan))]
POINTS = angles(2, 9, "float32")
VALUES, IMAGE = noise(9, "complex64"), noise((8, 8), "complex64")
OPTIONS = {"tolerance": 1e-3, "mode_order": "fft", "period": (7, 9), "deterministic": True}


def filter_plan(put):
    gain = put(noise(8, "float32"))
    return gw.fft.Plan(
        "filter",
        put(IMAGE.real),
        s=(8, 8),
        norm="ortho",
        load=lambda value, at: value * gain + at.index(0) - [1, 2, 3, 4, 5, 6, 7, 8],
        response=lambda spectrum, at: spectrum * gw.exp(-9j * at.frequency(1) ** 2) + 1,
        store=lambda value, at: gw.clip(abs(value), None, np.float64(3)).astype("float32"),
    )


def sense(put):
    trajectory = mri.Trajectory(put(POINTS / 7), (8, 8), tolerance=1e-3)
    return mri.Sense(trajectory, put(IMAGE[None]), weights=put(abs(VALUES)), toeplitz=True)


def guru(put):
    plan = finufft.Plan(1, (8, 8), eps=1e-3, isign=-1, modeord=1, nthreads=1)
    plan.setpts(*map(put, POINTS))
    return plan


#: How to make each kind, the method to call, and its argument.
KINDS = {
    "fft": (lambda put: gw.fft.Plan("rfftn", put(IMAGE.real), s=6, axes=0), "run", IMAGE.real),
    "filter": (filter_plan, "run", IMAGE.real),
    "nufft": (lambda put: gw.nufft.Plan(put(POINTS), (8, 6), **OPTIONS), "type1", VALUES),
    "gridding": (lambda put: gw.nufft.GriddingPlan(put(POINTS), 32, **OPTIONS), "spread", VALUES),
    "type3": (
        lambda put: gw.nufft.Type3Plan(put(POINTS[:, :4]), put(POINTS)).transposed(),
        "type3",
        VALUES,
    ),
    "scatter": (
        lambda put: gw.scatter.Plan(
            put(np.int32([9, -1, 0, 1] * 2)), 3, axis=0, out_of_range="wrap"
        ),
        "add",
        IMAGE,
    ),
    "propagator": (
        lambda put: gw.imaging.Propagator(put(IMAGE), pixel=1, wavelength=0.5, distance=9),
        "forward",
        IMAGE,
    ),
    "sense": (sense, "normal", IMAGE),
    "subspace": (
        lambda put: mri.Subspace(sense(put), put(np.stack([VALUES, VALUES**2])), toeplitz=True),
        "normal",
        np.stack([IMAGE, IMAGE.T]),
    ),
    "off resonance": (
        lambda put: mri.OffResonance(
            sense(put), put(IMAGE.real), put(abs(VALUES) / 9), band=(-9, 9)
        ),
        "normal",
        IMAGE,
    ),
    "half": (lambda put: gw.nufft.Plan(put(POINTS), (8, 5), half=True), "type1", VALUES.real),
    "finufft": (guru, "execute", VALUES),
}


def result(name, plan, place=PLACES["numpy"]):
    _, method, argument = KINDS[name]
    # A list has no library or device, so the result shows the plan's own.
    return place.get(
        getattr(plan, method)(argument.tolist() if name != "scatter" else place.put(argument))
    )


@pytest.mark.parametrize("name", KINDS)
def test_a_clone_gives_the_same_results_in_the_same_place(place, name):
    if is_software(gw.Device(place.kind)) and name not in ("fft", "scatter", "nufft"):
        pytest.skip("software Vulkan is slow to compile this")
    plan = KINDS[name][0](place.put)
    plan.note = ["kept"]
    for clone in CLONES:
        twin = clone(plan)
        assert (type(twin), twin.note) == (type(plan), ["kept"])
        assert_close(result(name, twin, place), result(name, plan, place))


@pytest.mark.parametrize("name", KINDS)
def test_a_pickle_names_only_public_things(name):
    stored = pickle.dumps(KINDS[name][0](np.asarray), protocol=2)
    named = [text for code, text, _ in pickletools.genops(stored) if code.name == "GLOBAL"]
    own = [text for text in named if text.startswith("gridwave")]
    assert own
    assert not [text for text in own if "._" in text or " _" in text]


def test_a_pickle_does_not_hold_the_array_that_a_plan_is_like():
    like = np.zeros((1024, 1024), complex)
    for plan in (gw.fft.Plan("fftn", like), gw.imaging.Propagator(like, 0.1)):
        assert len(pickle.dumps(plan)) < 1000


def test_a_worker_process_runs_a_plan_of_tensors():
    plan, values = gw.nufft.Plan(torch.from_numpy(POINTS), 8), torch.from_numpy(VALUES)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_close(pool.submit(plan.type1, values).result(), plan.type1(values).numpy())


def test_a_plan_of_jax_loads_on_its_own_device_where_another_is_the_first(tmp_path):
    code = """
        import pickle, jax
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_num_cpu_devices", 2)
        own, other = jax.local_devices()
        plan = gw.scatter.Plan(jax.device_put(np.int32([2, 0, 2]), own), 3)
        # As on a machine with a GPU.
        jax.local_devices = lambda backend=None: [own, other] if backend else [other]
        jax.config.update("jax_default_device", other)
        state, twin = pickle.loads(pickle.dumps((plan.__getstate__(), plan)))
        print(state["description"]["index"].device == own, twin.add([1.0, 5.0, 3.0]))
    """
    assert run_python(tmp_path, code).strip() == "True [5. 0. 4.]"


def test_stored_plans_load():
    plans = {}
    for path in STORED.glob("plans*.pickle"):
        plans |= pickle.loads(path.read_bytes())
    assert plans.keys() == KINDS.keys()
    for name, plan in plans.items():
        assert_close(result(name, plan), result(name, KINDS[name][0](np.asarray)))


def test_stored_arrays_load():
    arrays = pickle.loads((STORED / "arrays.pickle").read_bytes())
    assert len(arrays) == 11
    for dtype, array in arrays.items():
        assert_same(PLACES["gridwave-cpu"].get(array), np.arange(6).reshape(2, 3).T.astype(dtype))
