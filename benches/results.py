"""The results: as a table on the screen, and as the files that the docs are made from."""

import csv
import re
import statistics
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from cases import FOLDER, Row, read_rows
from peers import Outcome

COLUMNS = ["case", "backend", "ms", "error", "peer", "peer_ms"]
RECORDED = FOLDER / "results"


@dataclass(frozen=True)
class Result:
    """Our right answer on one row and backend, beside one peer's best."""

    row: Row
    backend: str
    ms: float
    error: float
    extra_bytes: int
    product: str
    peer: Outcome | None = None


def print_table(results: Sequence[Result]) -> None:
    """Prints every result, then the ratios of each family."""
    print(f"\n{'case':<17} backend {'ms':>9}    error  extra MiB   peer ms  ratio  peer's error")
    families: dict[str, list[float]] = defaultdict(list)
    on_cuda = {result.row: result.ms for result in results if result.backend == "cuda"}
    for result in results:
        row, peer = result.row, result.peer
        family = f"{row.case.family}{' cold' if row.is_cold else ''}"
        line = f"{row.name:<17} {result.backend:<7} {result.ms:9.3f} {result.error:8.1e}"
        line += f" {result.extra_bytes / 2**20:10.1f}"
        if peer:
            ratio = peer.ms / result.ms
            line += f" {peer.ms:9.3f} {ratio:6.2f}  {peer.error:.1e}  {peer.variant}"
            rival = peer.variant.contest or "peer"
            families[f"{family}: {rival} time / {result.backend} time"].append(ratio)
        if result.backend == "wgpu" and row in on_cuda and not row.case.is_double:
            families[f"{family} in f32: wgpu time / cuda time"].append(result.ms / on_cuda[row])
        print(line)
    print()
    for title, ratios in sorted(families.items()):
        mean, extremes = (
            statistics.geometric_mean(ratios),
            f"{min(ratios):.2f} to {max(ratios):.2f}",
        )
        print(f"{title}: geometric mean {mean:.2f} of {len(ratios)} rows, from {extremes}")


def record(
    host: str, results: Sequence[Result], tried: Collection[tuple[str, str]], folder: Path
) -> Path:
    """Writes the host's file, keeping the rows of each case and backend that was not `tried`."""
    path = folder / _file_name(host, results[0].product)
    earlier = next((file for file in (path, RECORDED / path.name) if file.exists()), None)
    lines = list(csv.reader(earlier.read_text().splitlines()[1:])) if earlier else []
    lines = [line for line in lines if (line[0], line[1]) not in tried]
    for result in results:
        peer = [result.peer.variant.peer, f"{result.peer.ms:.4f}"] if result.peer else ["", ""]
        ours = [result.row.name, result.backend, f"{result.ms:.4f}", f"{result.error:.2e}"]
        lines.append(ours + peer)
    places = {row.name: place for place, row in enumerate(read_rows(host))}
    lines.sort(key=lambda line: (places.get(line[0], len(places)), line[1], line[4]))
    folder.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *lines])
    return path


def _file_name(host: str, product: str) -> str:
    if host == "cpu":
        return "cpu.csv"
    card = re.search(r"\bH[12]00\b", product)
    return "-".join(re.findall(r"[a-z0-9]+", (card[0] if card else product).lower())) + ".csv"
