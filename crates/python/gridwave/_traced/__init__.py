"""The operations as PyTorch and JAX see them, with each rule written once for both.

A public function whose arguments are traced comes to one of the `ENTRIES`. That does in the
framework's own operations what the plain function does in expressions, and binds an `Operation`.
The framework asks that for its result's shape, its derivatives and its batching, and runs its
compiled routine.
"""

from collections.abc import Callable
from typing import Any

from gridwave._traced import dynamics, fft, graph, indexed, mri, nufft, optics, solver, windows

#: Each takes a `Framework`, and then the arguments of the plain function.
ENTRIES: dict[str, Callable[..., Any]] = {
    "bincount": indexed.bincount,
    "conjugate_gradients": solver.conjugate_gradients,
    "convolve": fft.convolve,
    "deposit": windows.deposit,
    "fft": fft.transform,
    "gather": indexed.gather,
    "gather_add": graph.gather_add,
    "nufft": nufft.transform,
    "propagate": optics.propagate,
    "response": mri.response,
    "roll": fft.roll,
    "sample": windows.sample,
    "scatter": indexed.scatter,
    "sense": mri.sense,
    "shift": fft.shift,
    "sort": nufft.sort,
    "sum": dynamics.summed,
}
