"""cuFINUFFT, cuFFT, PyTorch, and a plain SPH kernel.

Plans are called directly, which spares them CuPy's checks.
"""

from typing import Any

import cupy as xp
import numpy as np
from cupy.cuda import cufft
from cupyx.scipy.fft import get_fft_plan

from cases import FOLDER, Row
from peers.deposits import SUPPORT, ScatterProblem, SphProblem
from peers.guru import guru_call
from peers.problems import Call, Problem

STORE_CALLBACK = """
__device__ void apply_response(void* out, unsigned long long at, float2 a, void* response, void*) {
    const float2 b = static_cast<const float2*>(response)[static_cast<unsigned>(at) % VOLUME];
    static_cast<float2*>(out)[at] = make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}
"""

BLOCK_THREADS = 256

synchronize = xp.cuda.runtime.deviceSynchronize


def nufft(problem: Problem, row: Row, **options: float) -> Call:
    # Imported here, so that the other rows run without it.
    import cufinufft

    return guru_call(cufinufft.Plan, problem, row, options)


def fft(problem: Problem, row: Row) -> Call:
    plan = _plan(problem)
    return lambda: plan.fft(problem.input, problem.output, cufft.CUFFT_FORWARD)


def three_calls(problem: Problem, row: Row) -> Call:
    plan, output = _plan(problem), problem.output
    # Fewer axes make CuPy's indexing cheaper.
    lines = output.reshape(row.case.batch, -1)
    response = problem.response.reshape(-1)

    def call() -> None:
        plan.fft(problem.input, output, cufft.CUFFT_FORWARD)
        xp.multiply(lines, response, out=lines)
        plan.fft(output, output, cufft.CUFFT_INVERSE)

    return call


def callback(problem: Problem, row: Row) -> Call:
    case, config = row.case, xp.fft.config
    inverse, output = _plan(problem), problem.output
    with config.set_cufft_callbacks(
        cb_store=STORE_CALLBACK.replace("VOLUME", f"{case.volume}u"),
        cb_store_name="apply_response",
        cb_store_data=problem.response.data,
        cb_ver="jit",
    ):
        # CuPy 14's get_fft_plan attaches no JIT callback to a 1-D plan, so a line is a plane of
        # one row. That is as fast as a 1-D plan.
        planes = problem.input.reshape(case.batch, -1, case.size[-1])
        forward = _plan(problem) if len(case.size) > 1 else get_fft_plan(planes, axes=(1, 2))

    def call() -> None:
        forward.fft(problem.input, output, cufft.CUFFT_FORWARD)
        inverse.fft(output, output, cufft.CUFFT_INVERSE)

    return call


def scatter(problem: ScatterProblem, row: Row, bincount: bool) -> Call:
    import torch

    torch.use_deterministic_algorithms(row.is_deterministic)
    # That mode would also fill every new array, which the sums do not need.
    torch.utils.deterministic.fill_uninitialized_memory = False
    index, values, sums = map(torch.from_dlpack, (problem.index, problem.values, problem.output))

    def count() -> None:
        problem.output = torch.bincount(index, values, problem.bins)

    return count if bincount else lambda: sums.zero_().index_add_(0, index, values)


def thread_per_particle(problem: SphProblem, row: Row) -> Call:
    source = (FOLDER / "peers" / "thread_per_particle.cu").read_text()
    kernel = xp.RawKernel(source, "project", options=("--use_fast_math",))
    arrays = problem.x, problem.y, problem.smoothing, problem.masses, problem.output
    arguments = (*arrays, np.int32(problem.count), np.int32(problem.side), np.float32(SUPPORT))
    blocks = -(-problem.count // BLOCK_THREADS)

    def call() -> None:
        problem.output.fill(0)
        kernel((blocks,), (BLOCK_THREADS,), arguments)

    return call


def _plan(problem: Problem) -> Any:
    value_type = "R2C" if problem.case.dtype == problem.real else "C2C"
    return get_fft_plan(problem.input, axes=problem.case.axes, value_type=value_type)
