"""The example programs, each of which checks its own result."""

import os
import runpy
from pathlib import Path

import pytest

FOLDER = Path(
    os.environ.get("GRIDWAVE_EXAMPLES", Path(__file__).parent / "../../../examples/python")
)


@pytest.mark.parametrize(
    "name", ["unrolled_network", "learnt_trajectory", "hologram", "power_spectrum"]
)
def test_an_example_runs(name, capsys):
    runpy.run_path(str(FOLDER / f"{name}.py"))
    assert capsys.readouterr().out.endswith(".\n")
