"""The NUFFT's time against its measured error, from the results of the accuracy family."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from matplotlib import pyplot, ticker

from cases import Row, read_rows
from results import Records, read_records

FAMILY = "accuracy"
OURS = {"cpu": "Gridwave", "cuda": "Gridwave", "wgpu": "Gridwave on wgpu"}
STYLES = {
    "Gridwave": ("#0072b2", "o-"),
    "Gridwave on wgpu": ("#56b4e9", "o--"),
    "cuFINUFFT": ("#d55e00", "s-"),
    "FINUFFT": ("#e69f00", "D-"),
    "ducc0": ("#009e73", "^-"),
}
"""Colours that colour-blind readers can tell apart, and markers for print."""

Point = tuple[float, float]
"""An error, and a time in ms."""


def draw(machines: Sequence[str], folder: Path) -> Any:
    figure = pyplot.figure(figsize=(9.5, 0.4 + 2.5 * len(machines)), layout="constrained")
    lines: dict[str, Any] = {}
    for level, machine in enumerate(machines):
        records, sweeps = read_records(machine, FAMILY, folder), sweeps_on(machine)
        for place, (title, rows) in enumerate(sweeps.items(), start=level * len(sweeps) + 1):
            axes = figure.add_subplot(len(machines), len(sweeps), place)
            axes.set_title(f"{machine.upper()}: {title}", fontsize=9)
            plot(axes, curves(rows, records))
            lines |= {line.get_label(): line for line in axes.get_lines()}
    names = [name for name in STYLES if name in lines]
    handles = [lines[name] for name in names]
    figure.legend(handles, names, loc="outside upper center", ncols=len(names), frameon=False)
    figure.supxlabel("measured relative error", fontsize=9)
    figure.supylabel("time in ms", fontsize=9)
    return figure


def sweeps_on(machine: str) -> dict[str, list[Row]]:
    """The rows that differ only in their tolerance, by the title of their panel."""
    sweeps = defaultdict(list)
    for row in read_rows("cpu" if machine == "cpu" else "gpu", [FAMILY]):
        case = row.case
        modes, real = "x".join(map(str, case.size)), "f64" if case.is_double else "f32"
        sweeps[f"type {row.nufft_type}, {real}\n{modes}, {case.points:,} points"].append(row)
    return sweeps


def curves(rows: Sequence[Row], records: Records) -> dict[str, list[Point]]:
    """Every result of ours, and the best of each peer's."""
    ours, theirs = defaultdict(set), defaultdict(set)
    for record in (record for row in rows for record in records[row.name]):
        ours[OURS[record["backend"]]].add((float(record["error"]), float(record["ms"])))
        if record["peer"]:
            theirs[record["peer"]].add((float(record["peer_error"]), float(record["peer_ms"])))
    peers = {name: unbeaten(points) for name, points in theirs.items()}
    return peers | {name: sorted(points) for name, points in ours.items()}


def unbeaten(points: Iterable[Point]) -> list[Point]:
    """The points that are faster than every more accurate one."""
    front, quickest = [], math.inf
    for error, ms in sorted(points):
        if ms < quickest:
            front.append((error, ms))
            quickest = ms
    return front


def plot(axes: Any, libraries: dict[str, list[Point]]) -> None:
    for name, points in libraries.items():
        colour, style = STYLES[name]
        axes.loglog(*zip(*points, strict=True), style, color=colour, markersize=4, label=name)
    axes.invert_xaxis()
    axes.xaxis.set_major_locator(ticker.LogLocator(numticks=4))
    axes.xaxis.set_major_formatter(lambda error, _: f"1e{math.log10(error):.0f}")
    axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
