"""The table of cases, which the Rust side reads too."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
DTYPES = {"u16": "uint16", "f32": "float32", "c64": "complex64", "c128": "complex128"}
NUFFT_FAMILIES = ("nufft", "relative", "accuracy")


@dataclass(frozen=True)
class Case:
    """One line of cases.csv."""

    name: str
    family: str
    dtype: str
    batch: int
    size: tuple[int, ...]
    """A transform's lengths or modes, the widths of a type 3's frequencies, or a scatter's bins."""
    points: int
    layout: str
    tolerance: float
    endings: tuple[str, ...]
    """What follows the case's name in each of its rows. The file has "-", or nothing, for none."""
    feature: str
    baseline: str
    """The case of our own that this one is compared with, in place of a peer."""

    @property
    def volume(self) -> int:
        return math.prod(self.size)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.batch, *self.size)

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(range(1, len(self.shape)))

    @property
    def is_double(self) -> bool:
        return self.dtype == "complex128"

    @property
    def is_nufft(self) -> bool:
        return self.family in NUFFT_FAMILIES


@dataclass(frozen=True)
class Row:
    """One timed operation of a case."""

    case: Case
    ending: str

    @property
    def name(self) -> str:
        return _row_name(self.case.name, self.ending)

    @property
    def baseline(self) -> str:
        """The name of the row that this one is compared with, if it has one."""
        return self.case.baseline and _row_name(self.case.baseline, self.ending)

    @property
    def nufft_type(self) -> int:
        if self.case.feature == "type3":
            return 3
        return 2 if self.ending == "t2" else 1

    @property
    def is_cold(self) -> bool:
        """Whether setting the points is timed too."""
        return self.ending == "t1-cold"

    @property
    def is_deterministic(self) -> bool:
        """Whether both sides must give the same bits every time."""
        return self.ending == "det"

    @property
    def kind(self) -> str:
        """The word for the rows that are summarised apart from the rest of their family."""
        return "cold" if self.is_cold else "deterministic" if self.is_deterministic else ""

    def is_named(self, name: str) -> bool:
        return name in (self.name, self.case.name, self.case.family)


def read_rows(host: str, names: Sequence[str] = ()) -> list[Row]:
    """The rows for a "cpu" or "gpu" host that `names` choose, with their baselines, or all."""
    with (FOLDER / "cases.csv").open(newline="") as file:
        cases = [_parse(line) for line in csv.DictReader(file) if line["host"] == host]
    rows = [Row(case, ending) for case in cases for ending in case.endings]
    chosen = [row for row in rows if not names or any(map(row.is_named, names))]
    baselines = {row.baseline for row in chosen}
    return [row for row in rows if row in chosen or row.name in baselines]


def _row_name(case: str, ending: str) -> str:
    return f"{case}-{ending}" if ending else case


def _parse(line: dict[str, str]) -> Case:
    return Case(
        name=line["name"],
        family=line["family"],
        dtype=DTYPES[line["values"]],
        batch=int(line["batch"]),
        size=tuple(map(int, line["size"].split("x"))),
        points=int(line["points"]),
        layout=line["layout"],
        tolerance=float(line["tolerance"]),
        endings=tuple(ending.removeprefix("-") for ending in line["rows"].split(" ")),
        feature=line["feature"],
        baseline=line["baseline"],
    )
