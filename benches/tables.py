#!/usr/bin/env python3
"""Rewrites the tables of docs/performance.md from the files in benches/results.

A table stands between `<!-- FILE FAMILY -->` and `<!-- end -->`.
"""

import csv
import re
import statistics
from collections import defaultdict
from collections.abc import Sequence

from cases import FOLDER, read_rows
from results import RECORDED

PAGE = FOLDER.parent / "docs" / "performance.md"
BLOCK = re.compile(r"(<!-- (\w+) (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

Record = dict[str, str]


def main() -> None:
    page = PAGE.read_text(encoding="utf-8")
    page = BLOCK.sub(lambda block: block[1] + table(block[2], block[3]) + block[4], page)
    PAGE.write_text(page, encoding="utf-8")


def table(file: str, family: str) -> str:
    """One line for each row of `family`, and the geometric means of the ratios."""
    with (RECORDED / f"{file}.csv").open(newline="") as stream:
        records: dict[str, list[Record]] = defaultdict(list)
        for record in csv.DictReader(stream):
            records[record["case"]].append(record)
    host, backend = ("cpu", "cpu") if file == "cpu" else ("gpu", "cuda")
    header = ["case", f"{backend} ms", "error", "peer", "peer ms", "ratio"]
    if host == "gpu":
        header.append("wgpu ms")
    lines = [header, ["---"] * len(header)]
    ratios: dict[str, list[float]] = defaultdict(list)
    for row in read_rows(host, [family]):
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
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + "\n" + "".join(means)


def summary(rival: str, ratios: Sequence[float]) -> str:
    subject = "wgpu's time over cuda's, in `f32`" if rival == "wgpu" else f"Against {rival}"
    mean = statistics.geometric_mean(ratios)
    return f"- {subject}: geometric mean {mean:.2f}, from {min(ratios):.2f} to {max(ratios):.2f}.\n"


def digits(ms: float) -> str:
    return f"{ms:#.3g}".rstrip(".")


if __name__ == "__main__":
    main()
