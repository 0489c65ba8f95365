#!/usr/bin/env python3
"""Rewrites the tables of docs/performance.md from the files in benches/results.

A table stands between `<!-- MACHINE FAMILY -->` and `<!-- end -->`. Families with peers may share
one, as in `<!-- h100 scatter sph -->`.
"""

import csv
import re
import statistics
from collections import defaultdict
from collections.abc import Sequence

from cases import FOLDER, Row, read_rows
from floors import floors
from results import RECORDED, Records, read_records
from surveys import report

PAGE = FOLDER.parent / "docs" / "performance.md"
BLOCK = re.compile(r"(<!-- (\w+) ([\w ]+) -->\n).*?(<!-- end -->)", re.DOTALL)
PROCESSORS = ("cpu", "xeon")
AS_RECORDED = (
    "convolve",
    "cosine",
    "dask",
    "half",
    "neighbours",
    "python",
    "real",
    "small",
    "training",
)
"""The tables that their own scripts have laid out."""


def main() -> None:
    page = PAGE.read_text(encoding="utf-8")
    page = BLOCK.sub(lambda block: block[1] + table(block[2], block[3].split()) + block[4], page)
    PAGE.write_text(page, encoding="utf-8")


def table(machine: str, families: Sequence[str]) -> str:
    if families[0] == "survey":
        return report.table(report.read(RECORDED / f"{machine}-survey.csv"))
    if families[0] in AS_RECORDED:
        with (RECORDED / f"{machine}-{families[0]}.csv").open(newline="") as file:
            header, *lines = csv.reader(file)
        return markdown(header, lines)
    if families[0] == "floors":
        return above_floors(read_rows("gpu", ["nufft"]), read_records(machine, "nufft"), machine)
    host, backend = ("cpu", "cpu") if machine in PROCESSORS else ("gpu", "cuda")
    write = {"relative": against_baselines, "motion": frame_rates}.get(families[0], against_peers)
    return write(read_rows(host, families), read_records(machine, families[0]), backend)


def against_peers(rows: Sequence[Row], records: Records, backend: str) -> str:
    """One line for each row, and the geometric means of the ratios."""
    header = ["case", f"{backend} ms", "error", "peer", "peer ms", "ratio"]
    if backend == "cuda":
        header.append("wgpu ms")
    lines = []
    ratios: dict[str, list[float]] = defaultdict(list)
    wgpu_ratios: list[float] = []
    has_one_family = len({row.case.family for row in rows}) == 1
    for row in rows:
        ours = [record for record in records[row.name] if record["backend"] == backend]
        on_wgpu = [float(r["ms"]) for r in records[row.name] if r["backend"] == "wgpu"]
        for record in ours:
            ms, peer_ms = float(record["ms"]), float(record["peer_ms"])
            peer, error = record["peer"], float(record["error"])
            cells = [row.name, digits(ms), f"{error:.0e}", peer, digits(peer_ms)]
            lines.append([*cells, f"{peer_ms / ms:.2f}", *map(digits, on_wgpu)])
            rival = "the peer" if len(ours) == 1 and has_one_family else peer
            ratios[f"{rival} on the {row.kind} rows" if row.kind else rival].append(peer_ms / ms)
            if not row.case.is_double and not row.is_cold:
                wgpu_ratios.extend(wgpu_ms / ms for wgpu_ms in on_wgpu)
    means = [summary(f"Against {rival}", values) for rival, values in ratios.items()]
    if wgpu_ratios:
        means.append(summary("wgpu's time over cuda's, in `f32`", wgpu_ratios))
    return markdown(header, lines) + "\n" + "".join(means)


def against_baselines(rows: Sequence[Row], records: Records, backend: str) -> str:
    """One line for each case: a baseline's times, or the ratios of its times to the baseline's."""
    endings = list(dict.fromkeys(row.ending for row in rows))
    columns = [
        (on, ending)
        for on in (backend, "wgpu")
        if any(record["backend"] == on for row in rows for record in records[row.name])
        for ending in endings
    ]
    cases: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
    for row in rows:
        for record in records[row.name]:
            ms, baseline = float(record["ms"]), record["baseline_ms"]
            cell = f"x {ms / float(baseline):.2f}" if baseline else f"{digits(ms)} ms"
            cases[row.case.name][record["backend"], row.ending] = cell
    lines = [[name, *(cells.get(at, "") for at in columns)] for name, cells in cases.items()]
    return markdown(["case", *map(" ".join, columns)], lines)


def above_floors(rows: Sequence[Row], records: Records, card: str) -> str:
    """One line for each case, with each row's time on cuda over the greater floor."""
    cases: dict[str, list[str]] = {}
    for row in rows:
        least = floors(row, card)
        (ms,) = (float(own["ms"]) for own in records[row.name] if own["backend"] == "cuda")
        line = cases.setdefault(row.case.name, [row.case.name, *(f"{own:.3f}" for own in least)])
        line.append(f"x {ms / max(least):.1f}")
    header = ["case", "bytes, ms", "operations, ms", "t1", "t2", "t1-cold"]
    return markdown(header, [line + [""] * (len(header) - len(line)) for line in cases.values()])


def frame_rates(rows: Sequence[Row], records: Records, backend: str) -> str:
    """One line for each row, backend and peer. Only the CPU has peers."""
    header = ["case", "backend", "ms a frame", "frames a second", "error, px"]
    lines = []
    for row in rows:
        for record in records[row.name]:
            ms, peer_ms, error = float(record["ms"]), record["peer_ms"], float(record["error"])
            cells = [row.name, record["backend"], digits(ms), f"{1e3 / ms:.0f}", f"{error:.3f}"]
            if peer_ms:
                cells += [record["peer"], digits(float(peer_ms)), f"{float(peer_ms) / ms:.1f}"]
                cells.append(f"{float(record['peer_error']):.3f}")
            lines.append(cells)
    of_peers = ["peer", "peer ms", "ratio", "peer's error"]
    return markdown(header + (of_peers if backend == "cpu" else []), lines)


def markdown(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *lines])


def summary(subject: str, ratios: Sequence[float]) -> str:
    mean = statistics.geometric_mean(ratios)
    return f"- {subject}: geometric mean {mean:.2f}, from {min(ratios):.2f} to {max(ratios):.2f}.\n"


def digits(ms: float) -> str:
    return f"{ms:.0f}" if ms >= 100 else f"{ms:#.3g}".rstrip(".")


if __name__ == "__main__":
    main()
