#!/usr/bin/env python3
"""Rewrites the tables of docs/performance.md from the files in benches/results.

A table stands between `<!-- MACHINE FAMILY -->` and `<!-- end -->`.
"""

import re
import statistics
from collections import defaultdict
from collections.abc import Sequence

from cases import FOLDER, Row, read_rows
from results import Records, read_records

PAGE = FOLDER.parent / "docs" / "performance.md"
BLOCK = re.compile(r"(<!-- (\w+) (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def main() -> None:
    page = PAGE.read_text(encoding="utf-8")
    page = BLOCK.sub(lambda block: block[1] + table(block[2], block[3]) + block[4], page)
    PAGE.write_text(page, encoding="utf-8")


def table(machine: str, family: str) -> str:
    host, backend = ("cpu", "cpu") if machine == "cpu" else ("gpu", "cuda")
    write = against_baselines if family == "relative" else against_peers
    return write(read_rows(host, [family]), read_records(machine, family), backend)


def against_peers(rows: Sequence[Row], records: Records, backend: str) -> str:
    """One line for each row, and the geometric means of the ratios."""
    header = ["case", f"{backend} ms", "error", "peer", "peer ms", "ratio"]
    if backend == "cuda":
        header.append("wgpu ms")
    lines = []
    ratios: dict[str, list[float]] = defaultdict(list)
    for row in rows:
        ours = [record for record in records[row.name] if record["backend"] == backend]
        on_wgpu = [float(r["ms"]) for r in records[row.name] if r["backend"] == "wgpu"]
        for record in ours:
            ms, peer_ms = float(record["ms"]), float(record["peer_ms"])
            peer, error = record["peer"], float(record["error"])
            cells = [row.name, digits(ms), f"{error:.0e}", peer, digits(peer_ms)]
            lines.append([*cells, f"{peer_ms / ms:.2f}", *map(digits, on_wgpu)])
            rival = peer if len(ours) > 1 else "the peer"
            ratios[f"{rival} on the cold rows" if row.is_cold else rival].append(peer_ms / ms)
            if not row.case.is_double and not row.is_cold:
                ratios["wgpu"].extend(wgpu_ms / ms for wgpu_ms in on_wgpu)
    means = [summary(rival, values) for rival, values in ratios.items() if values]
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


def markdown(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *lines])


def summary(rival: str, ratios: Sequence[float]) -> str:
    subject = "wgpu's time over cuda's, in `f32`" if rival == "wgpu" else f"Against {rival}"
    mean = statistics.geometric_mean(ratios)
    return f"- {subject}: geometric mean {mean:.2f}, from {min(ratios):.2f} to {max(ratios):.2f}.\n"


def digits(ms: float) -> str:
    return f"{ms:#.3g}".rstrip(".")


if __name__ == "__main__":
    main()
