"""The survey's lines, their file, and their summary."""

import csv
import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Line(NamedTuple):
    group: str
    case: str
    ms: float
    peer: str
    #: NaN if there is no peer, or it gave no right result.
    peer_ms: float
    is_right: bool

    @property
    def ratio(self) -> float:
        return self.peer_ms / self.ms

    def __str__(self) -> str:
        times = f"{self.ms:9.4g} ms {self.peer_ms:9.4g} ms {self.ratio:6.2f} {self.peer}"
        return f"{self.group:<28} {self.case:<54} {times}{'' if self.is_right else '  WRONG'}"


def write(path: Path, lines: Sequence[Line]) -> None:
    with path.open("w", newline="") as file:
        rows = [
            (*line[:2], f"{line.ms:.4g}", line.peer, f"{line.peer_ms:.4g}", line[5])
            for line in lines
        ]
        csv.writer(file, lineterminator="\n").writerows([Line._fields, *rows])


def read(path: Path) -> list[Line]:
    with path.open(newline="") as file:
        _, *rows = csv.reader(file)
    return [Line(g, c, float(ms), p, float(other), r == "True") for g, c, ms, p, other, r in rows]


def summarise(lines: Sequence[Line]) -> None:
    """Prints the losers, and then the table."""
    print("\nLosers:")
    losers = (line for line in lines if line.ratio < 1 and not line.group.startswith("first"))
    for line in sorted(losers, key=lambda line: (line.group, line.ratio)):
        print(line)
    print(f"\n{table(lines)}", end="")


def table(lines: Sequence[Line]) -> str:
    """A row of Markdown for each group."""
    groups: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        groups[line.group].append(line)
    rows = [["group", "cases", "median ms", "the peer's", "mean", "least", "losses"], ["---"] * 7]
    for group, own in sorted(groups.items()):
        cells = [group, str(len(own)), _figure(statistics.median(line.ms for line in own))]
        if paired := [line for line in own if not math.isnan(line.ratio)]:
            ratios = [line.ratio for line in paired]
            cells += [
                _figure(statistics.median(line.peer_ms for line in paired)),
                f"{statistics.geometric_mean(ratios):.2f}",
                f"{min(ratios):.2f}",
                str(sum(ratio < 1 for ratio in ratios)),
            ]
        rows.append([*cells, "", "", "", ""][:7])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _figure(ms: float) -> str:
    return f"{ms:.0f}" if ms >= 100 else f"{ms:.2g}" if ms < 10 else f"{ms:.3g}"
