"""The table of cases, which the Rust side reads too."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
DTYPES = {"f32": "float32", "c64": "complex64", "c128": "complex128"}


@dataclass(frozen=True)
class Case:
    """One line of cases.csv."""

    name: str
    family: str
    dtype: str
    batch: int
    size: tuple[int, ...]
    """The lengths of one transform, or a NUFFT's modes."""
    points: int
    is_radial: bool
    tolerance: float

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


@dataclass(frozen=True)
class Row:
    """One timed operation of a case."""

    case: Case
    ending: str

    @property
    def name(self) -> str:
        return self.case.name + self.ending

    @property
    def nufft_type(self) -> int:
        return 2 if self.ending == "-t2" else 1

    @property
    def is_cold(self) -> bool:
        """Whether setting the points is timed too."""
        return self.ending == "-t1-cold"

    def is_named(self, name: str) -> bool:
        return name in (self.name, self.case.name, self.case.family)


def read_rows(host: str, names: Sequence[str] = ()) -> list[Row]:
    """The rows for a "cpu" or "gpu" host that `names` choose, or all of them."""
    with (FOLDER / "cases.csv").open(newline="") as file:
        cases = [_parse(line) for line in csv.DictReader(file) if line["host"] == host]
    rows = [
        Row(case, ending)
        for case in cases
        for ending in (("-t1", "-t2", "-t1-cold") if case.family == "nufft" else ("",))
    ]
    return [row for row in rows if not names or any(map(row.is_named, names))]


def _parse(line: dict[str, str]) -> Case:
    return Case(
        name=line["name"],
        family=line["family"],
        dtype=DTYPES[line["values"]],
        batch=int(line["batch"]),
        size=tuple(map(int, line["size"].split("x"))),
        points=int(line["points"]),
        is_radial=line["layout"] == "radial",
        tolerance=float(line["tolerance"]),
    )
