"""Each family's speed beside its peer: a bar for the geometric mean, and a dot for each case."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib import pyplot, ticker

from cases import read_rows
from results import read_records

#: A bar's title, its family, and its peer where the results have a line for each of several.
GPU_BARS = [
    ("NUFFT\ncuFINUFFT", "nufft", None),
    ("FFT\ncuFFT", "fft", None),
    ("FFT filter\ncuFFT or CuPy", "filter", None),
    ("scatter\nPyTorch", "scatter", None),
    ("SPH\na thread a particle", "sph", None),
]
CPU_BARS = [
    ("NUFFT\nducc0 or FINUFFT", "nufft", None),
    ("FFT\nducc0", "fft", "ducc0"),
    ("scatter\nNumPy", "scatter", None),
    ("SPH\nswiftsimio", "sph", None),
    ("motion correction\nCaImAn", "motion", "CaImAn"),
]


def draw(machines: Sequence[str], folder: Path) -> Any:
    figure = pyplot.figure(figsize=(9.5, 2.8), layout="constrained")
    panels = figure.subplots(1, len(machines), squeeze=False)[0]
    for axes, machine in zip(panels, machines, strict=True):
        bars = CPU_BARS if machine == "cpu" else GPU_BARS
        axes.set_title(machine.upper(), fontsize=9, fontweight="bold")
        families = {}
        for title, family, peer in bars:
            own = measured_on(machine, family, folder)
            label = title if own == machine else f"{title}, on {own.upper()}"
            families[label] = ratios(own, family, peer, folder)
        plot(axes, families)
    figure.supxlabel("the peer's time over Gridwave's: geometric mean, and each case", fontsize=9)
    return figure


def measured_on(machine: str, family: str, folder: Path) -> str:
    """That `machine`, unless the family's results are from the other GPU."""
    records = read_records(machine, family, folder)
    is_there = machine == "cpu" or any(records[row.name] for row in read_rows("gpu", [family]))
    return machine if is_there else "h200"


def ratios(machine: str, family: str, peer: str | None, folder: Path) -> list[float]:
    """Those of the planned calls with default options."""
    host, backend = ("cpu", "cpu") if machine == "cpu" else ("gpu", "cuda")
    records = read_records(machine, family, folder)
    return [
        float(record["peer_ms"]) / float(record["ms"])
        for row in read_rows(host, [family])
        if not row.kind
        for record in records[row.name]
        if record["backend"] == backend and peer in (None, record["peer"])
    ]


def plot(axes: Any, families: dict[str, list[float]]) -> None:
    labels = []
    for level, (title, cases) in enumerate(families.items()):
        mean = statistics.geometric_mean(cases)
        axes.barh(level, mean - 1, left=1, height=0.6, color="#56b4e9")
        axes.plot(cases, [level] * len(cases), "o", color="#003a5c", markersize=2.5)
        labels.append(title.replace("\n", f", {mean:.1f}x\n"))
    axes.axvline(1, color="0.3", linewidth=0.8)
    axes.set_xscale("log")
    axes.set_xlim(0.8, 1.3 * max(map(max, families.values())))
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.set_yticks(range(len(families)), labels)
    axes.tick_params(axis="y", length=0)
    axes.invert_yaxis()
    axes.spines[["top", "right", "left"]].set_visible(False)
