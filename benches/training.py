#!/usr/bin/env python3
"""Times whole training steps, forward and backward, beside the peers, and prints CSV."""

import argparse
import csv
import os
import sys

# JAX would take most of the GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

from surveys.host import Host
from trainings import loss, messages, network, subspace, trajectory
from trainings.compare import COLUMNS, compare
from trainings.scan import Scan

STEPS = {
    "network": network.variants,
    "trajectory": trajectory.variants,
    "loss": loss.variants,
    "subspace": subspace.variants,
    "messages": messages.variants,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="step", help=", ".join(STEPS))
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--pixels", type=int, default=320)
    parser.add_argument("--coils", type=int, default=8)
    parser.add_argument("--spokes", type=int, default=100)
    options = parser.parse_args()
    if unknown := set(options.steps) - set(STEPS):
        parser.error(f"there is no step {unknown.pop()}")
    host = Host(options.device, 0)
    scan = Scan.radial(host, options.pixels, options.coils, options.spokes)
    writer, is_right = csv.writer(sys.stdout, lineterminator="\n"), True
    writer.writerow(COLUMNS)
    for name in options.steps or STEPS:
        for row in compare(name, host, STEPS[name](scan)):
            writer.writerow(row.cells)
            is_right &= row.is_right
    if not is_right:
        raise SystemExit("some gradients were wrong")


if __name__ == "__main__":
    main()
