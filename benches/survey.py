#!/usr/bin/env python3
"""Draws cases from a seed, and times the Python package on them beside its peers."""

import argparse
from pathlib import Path

from surveys import report, runs
from surveys.host import Host

FAMILIES = [*runs.STEADY, "first", "new"]
#: There the peer is Gridwave on cuda.
ON_WGPU = ["scatter", "deposit"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="family", help=", ".join(FAMILIES))
    parser.add_argument("--device", choices=["cuda", "cpu", "wgpu"], default="cuda")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=40, help="the draws of each family")
    parser.add_argument("--most", type=int, default=28, help="arrays have up to 2^MOST elements")
    parser.add_argument("--jobs", type=int, default=1, help="first calls that are timed at once")
    parser.add_argument("--save", type=Path, help="a CSV file for every case's times")
    parser.add_argument("--show", type=Path, help="prints such a file's summary, and times nothing")
    options = parser.parse_args()
    if options.show:
        report.summarise(report.read(options.show))
        return
    if unknown := set(options.families) - set(FAMILIES):
        parser.error(f"there is no family {unknown.pop()}")

    is_wgpu = options.device == "wgpu"
    if is_wgpu and set(options.families) - set(ON_WGPU):
        parser.error(f"on wgpu there are only the families {' and '.join(ON_WGPU)}")

    host, lines = Host("cuda" if is_wgpu else options.device, 2**options.most, is_wgpu), []
    for family in options.families or (ON_WGPU if is_wgpu else FAMILIES):
        for line in runs.run(family, host, options.seed, options.cases, options.jobs):
            print(line, flush=True)
            lines.append(line)
            if options.save:
                report.write(options.save, lines)
    report.summarise(lines)
    if not all(line.is_right for line in lines):
        raise SystemExit("some results were wrong or missing")


if __name__ == "__main__":
    main()
