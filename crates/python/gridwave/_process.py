"""The package's part in the life of the process: its devices, threads and forks."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator

from gridwave import _core
from gridwave._arguments import count, integer


def devices() -> list[str]:
    """The names of this machine's devices. This loads the GPU libraries that are installed.

    To learn why a GPU is absent, make a Device of its name and read the error.

    >>> gw.devices()[0]
    'cpu'
    """
    return _core.list_devices()


@contextlib.contextmanager
def limit_threads(threads: int) -> Iterator[None]:
    """Within the `with` block, this thread's calls each use at most so many CPU threads.

    >>> with gw.limit_threads(1):
    ...     gw.fft.rfft([1, 1]).real
    array([2., 0.])
    """
    if count("threads", threads) == 0:
        raise ValueError("threads is 0; use 1 or more")
    earlier = _core.replace_thread_limit(threads)
    try:
        _core.replace_thread_limit(min(threads, earlier))
        yield
    finally:
        _core.replace_thread_limit(earlier)


def limit_workers(workers: int) -> contextlib.AbstractContextManager[None]:
    """The same for SciPy's `workers`, of which -1 stands for all the cores."""
    threads = integer("workers", workers)
    return limit_threads(threads if threads >= 0 else threads + 1 + (os.cpu_count() or 1))


def install() -> None:
    if sys.platform != "win32":
        os.register_at_fork(
            before=_core.before_fork,
            after_in_parent=lambda: _core.after_fork(False),
            after_in_child=lambda: _core.after_fork(True),
        )
