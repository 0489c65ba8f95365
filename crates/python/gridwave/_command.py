"""The `gridwave` command."""

import signal
import sys

from gridwave import _core


def main() -> int:
    # Python's own handler would hold Ctrl-C back until the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.command(["gridwave", *sys.argv[1:]])
