#!/usr/bin/env python3
"""Draws speed.svg and accuracy.svg from the results."""

import argparse
from pathlib import Path

from matplotlib import pyplot

from cases import FOLDER
from charts import accuracy, speed
from results import RECORDED, file_name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RECORDED, help="the folder to read")
    parser.add_argument("--output", type=Path, default=FOLDER.parent / "docs", help="a folder")
    arguments = parser.parse_args()
    files = arguments.results.glob(file_name("*", accuracy.FAMILY))
    machines = sorted((file.stem.rpartition("-")[0] for file in files), key=lambda m: m == "cpu")
    if not machines:
        parser.error(f"{arguments.results} has no results; run benches/run.py")

    # Text stays text, and the same results give the same file.
    pyplot.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "accuracy"})
    for name, draw in [("speed", speed.draw), ("accuracy", accuracy.draw)]:
        figure = draw(machines, arguments.results)
        figure.savefig(arguments.output / f"{name}.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
