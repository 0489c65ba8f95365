#!/usr/bin/env python3
"""Installs Gridwave in a fresh environment outside the checkout, and uses it as a new user would.

It runs on every system that has a wheel.
"""

import argparse
import re
import shutil
import subprocess
import sysconfig
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
#: They need only NumPy and SciPy, which have wheels everywhere.
TOPICS = ["array", "callbacks", "fft", "filters", "imaging", "nufft", "scatter", "trigonometric"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a wheel, a source distribution, or git+URL")
    source = parser.parse_args().source
    source = source if source.startswith("git+") else str(Path(source).resolve(strict=True))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        venv.create(folder / "venv", with_pip=True)
        scripts = sysconfig.get_path("scripts", "venv", {"base": str(folder / "venv")})

        def run(program: str, *arguments: str) -> None:
            subprocess.run([Path(scripts, program), *arguments], cwd=folder, check=True)

        run("python", "-m", "pip", "install", "--quiet", source)
        readme = (ROOT / "README.md").read_text(encoding="utf-8")
        run("python", "-c", "\n".join(re.findall(r"```python\n(.*?)```", readme, re.DOTALL)))
        run("gridwave", "doctor")
        run("gridwave", "doctor", "--full", "--device", "cpu")

        run("python", "-m", "pip", "install", "--quiet", "pytest", "scipy")
        shutil.copytree(ROOT / "crates" / "python" / "tests", folder / "tests")
        files = [f"tests/test_{topic}.py" for topic in TOPICS]
        run("python", "-m", "pytest", "--quiet", "-k", "not (wgpu or torch or jax)", *files)


if __name__ == "__main__":
    main()
