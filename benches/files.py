"""Motion correction from file to file on one core, by the gridwave program and by CaImAn."""

import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cases import FOLDER, Row
from movie import Movie
from peers import Outcome
from peers.timing import LEAST_RUNS
from peers.variants import Variant
from results import Result

CAIMAN = Variant("CaImAn", "")


def find_program(bench: Path | None) -> Path:
    """The gridwave program: the one beside a built `bench`, or else a fresh build."""
    if bench:
        return bench.resolve().with_name("gridwave")
    build = ["cargo", "build", "--release", "--package", "gridwave-cli"]
    subprocess.run(build, cwd=FOLDER, check=True)
    return Path(os.environ.get("CARGO_TARGET_DIR", FOLDER.parent / "target"), "release", "gridwave")


def measure(
    rows: Sequence[Row], movie: Movie, folder: Path, program: Path, caiman: Path | None
) -> list[Result]:
    """Our right answers, in ms for one frame. `caiman` is a Python that has the peer."""
    import tifffile

    tifffile.imwrite(folder / "movie.tif", movie.frames)
    ours = [(row, *_time_ours(program, row, movie, folder)) for row in rows]
    peer = _time_caiman(caiman, movie, folder) if caiman else None
    return [
        Result(row, "cpu", ms, error, size, "", Outcome(row, CAIMAN, *peer) if peer else None)
        for row, ms, error, size in ours
        if error <= row.case.tolerance
    ]


def _time_ours(program: Path, row: Row, movie: Movie, folder: Path) -> tuple[float, float, int]:
    """The whole process's time, the error and the peak of resident memory."""
    command = [str(program), "motion", "--quiet", "movie.tif", "out.tif"]
    command += ["--save-shifts", "shifts.csv", *(["--taper"] if row.case.feature else [])]
    runs = [_run_afresh(command, folder) for _ in range(1 + LEAST_RUNS)][1:]
    table = np.genfromtxt(folder / "shifts.csv", delimiter=",", names=True)
    shape = [int(table[name].max()) + 1 for name in ("frame", "patch_row", "patch_column")]
    shifts = np.stack([table["shift_y"], table["shift_x"]], axis=-1).reshape(*shape, 2)
    ms = 1e3 * statistics.median(seconds for seconds, _ in runs) / len(movie.frames)
    return ms, movie.shift_error(shifts), max(peak_bytes for _, peak_bytes in runs)


def _time_caiman(python: Path, movie: Movie, folder: Path) -> tuple[float, float]:
    script = FOLDER / "peers" / "normcorre.py"
    _run_on_one_core([str(python), str(script), "movie.tif", "caiman.npz"], folder)
    found = np.load(folder / "caiman.npz")
    side = round(found["shifts"].shape[1] ** 0.5)
    shifts = found["shifts"].reshape(-1, side, side, 2)
    return 1e3 * float(found["seconds"]) / len(movie.frames), movie.shift_error(shifts)


def _run_afresh(command: Sequence[str], folder: Path) -> tuple[float, int]:
    """With no earlier output to replace, as in CaImAn's first run."""
    (folder / "out.tif").unlink(missing_ok=True)
    return _run_on_one_core(command, folder)


def _run_on_one_core(command: Sequence[str], folder: Path) -> tuple[float, int]:
    """The seconds that it takes, and its peak of resident bytes."""
    # GNU time measures the peak: a child of this process would count ours as its own.
    pinned = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *command]
    start = time.perf_counter()
    subprocess.run(["time", "--format=%M", "--output=peak", *pinned], cwd=folder, check=True)
    return time.perf_counter() - start, 1024 * int((folder / "peak").read_text())
