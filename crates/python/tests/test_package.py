"""The package's documentation and stubs."""

import ast
import doctest
import importlib
import importlib.metadata
import inspect
from pathlib import Path

import numpy as np
import pytest

import gridwave as gw

SUBMODULES = ["fft", "nufft", "scatter", "torch", "imaging", "imaging.mri", "imaging.sph", "compat"]
SUBMODULES += ["compat.finufft", "compat.scipy_fft", "compat.swiftsimio", "dask"]
MODULES = [gw, *(importlib.import_module(f"gridwave.{name}") for name in SUBMODULES)]
PUBLIC = {module.__name__: module for module in MODULES} | {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
}
#: Each is no more than a name, or its use is shown elsewhere.
WITHOUT_EXAMPLE = (gw.imaging.CorrectedMovie, gw.compat.swiftsimio.register)


@pytest.mark.parametrize("name", PUBLIC)
def test_everything_public_is_documented_with_an_example_that_runs(name):
    thing = PUBLIC[name]
    assert thing.__doc__
    examples = doctest.DocTestParser().get_doctest(
        inspect.getdoc(thing), {"gw": gw, "np": np}, name, None, None
    )
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert not failed
    is_exception = inspect.isclass(thing) and issubclass(thing, Exception)
    assert attempted or inspect.ismodule(thing) or is_exception or thing in WITHOUT_EXAMPLE


def test_the_stubs_name_everything_compiled_with_its_arguments():
    def compare(stub, thing):
        declared = {node.name: node for node in stub.body if hasattr(node, "name")}
        present = {name for name in vars(thing) if not name.startswith("__")}
        assert {name for name in declared if not name.startswith("__")} == present
        for name in present:
            node, member = declared[name], getattr(thing, name)
            if isinstance(node, ast.ClassDef):
                compare(node, member)
            elif callable(member):
                arguments = [argument.arg for argument in node.args.args]
                assert arguments == list(inspect.signature(member).parameters)

    folder = Path(gw.__file__).parent
    assert (folder / "py.typed").exists()
    compare(ast.parse((folder / "_core.pyi").read_text()), gw._core)


def test_numpy_is_the_only_requirement():
    required = [line for line in importlib.metadata.requires("gridwave") if "extra" not in line]
    assert [line.split(">")[0] for line in required] == ["numpy"]
    assert importlib.metadata.version("gridwave") == gw.__version__
