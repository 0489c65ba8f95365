"""The places where arrays can live, and the fixtures that run a test in each."""

import functools
import os

import pytest

import gridwave as gw
from support import PLACES

# JAX would take most of a GPU's memory, and would round every result to single precision.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_ENABLE_X64", "1")


@functools.cache
def absence(kind):
    try:
        gw.Device(kind)
    except gw.UnavailableError as error:
        return str(error)
    return None


def require(kind):
    """Skips without such a device, or fails if GRIDWAVE_REQUIRE names it."""
    if reason := absence(kind):
        is_required = kind in os.environ.get("GRIDWAVE_REQUIRE", "").split(",")
        (pytest.fail if is_required else pytest.skip)(f"no {kind} device: {reason}")


def places(*names):
    @pytest.fixture(params=names)
    def fixture(request):
        require(PLACES[request.param].kind)
        return PLACES[request.param]

    return fixture


#: Every library on every device.
place = places(*PLACES)
#: One library for each device.
backend = places("numpy", "cupy", "gridwave-wgpu")
#: Gridwave's Array on each device.
own = places("gridwave-cpu", "gridwave-cuda", "gridwave-wgpu")
torch_place = places("torch-cpu", "torch-cuda")
#: The libraries that share memory through DLPack.
foreign = places("numpy", "torch-cpu", "jax-cpu", "torch-cuda", "cupy", "jax-cuda")
#: Those of them whose arrays can be written.
writable = places("numpy", "torch-cpu", "gridwave-cpu", "torch-cuda", "cupy", "gridwave-wgpu")
#: The libraries with streams that the user chooses.
streamed = places("torch-cuda", "cupy")
gpu = places("gridwave-cuda", "gridwave-wgpu")


@pytest.fixture
def cuda():
    require("cuda")
    return gw.Device("cuda")


@pytest.fixture(scope="module", params=["cpu", "cuda", "wgpu", "wgpu-baseline"])
def device(request):
    """A logical device that one module has to itself, so that its memory figures are exact."""
    require(request.param.removesuffix("-baseline"))
    return gw._core.open_separate(request.param)


@pytest.fixture
def with_torchscript(monkeypatch):
    """torchkbnufft, which mri-nufft imports if it can, needs what PyTorch has removed."""
    jit = pytest.importorskip("torch.jit")
    stand_ins = {"script": lambda x: x, "fork": lambda work, *x: work(*x), "wait": lambda x: x}
    for name in stand_ins.keys() - vars(jit).keys():
        monkeypatch.setattr(jit, name, stand_ins[name], raising=False)


def pytest_addoption(parser):
    parser.addoption("--draws", help="FIRST:END, the seeds of the differential test")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: left out of the quick checks")
