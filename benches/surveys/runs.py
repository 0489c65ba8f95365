"""Runs the families. Each case lives in a forked process, which may start cold and which a peer may
bring down. This process therefore never touches a GPU."""

import contextlib
import dataclasses
import math
import multiprocessing
import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from random import Random
from typing import Any

import torch

import gridwave as gw
from surveys import deposit, fft, jobs, new, nufft, scatter
from surveys.host import Call, Case, Host
from surveys.report import Line

Draw = Callable[[Random, Host], Case]

STEADY: dict[str, Draw] = {
    "fft": fft.draw,
    "nufft": nufft.draw,
    "scatter": scatter.draw,
    "deposit": deposit.draw,
}
JOBS: dict[str, Draw] = {"CG-SENSE": jobs.cg_sense, "motion": jobs.motion}
DRAWS_OF_A_JOB = 3
#: The peers' threads spin for a while after their work.
SETTLING_SECONDS = 0.21


def run(family: str, host: Host, seed: int, cases: int, at_once: int) -> Iterator[Line]:
    if family == "new":
        yield from _forked(_new, host, seed)
    elif family == "first" and host.is_gpu:
        draws = [(name, number) for name in STEADY for number in range(cases)]
        with ThreadPoolExecutor(at_once) as threads:
            for lines in threads.map(lambda draw: _cold_and_warm(host, seed, *draw), draws):
                yield from lines
        for name in JOBS:
            for number in range(DRAWS_OF_A_JOB):
                yield from _cold_and_warm(host, seed, name, number)
    elif family in STEADY:
        done = 0
        while done < cases:
            for line in _forked(_steady, host, seed, family, range(done, cases)):
                done += line.peer != "SciPy"
                yield line


def _forked(work: Callable[..., Iterator[Line]], *arguments: Any) -> Iterator[Line]:
    """What `work` yields in a child, and a failed line if that dies."""
    context = multiprocessing.get_context("fork")
    lines = context.SimpleQueue()

    def child() -> None:
        warnings.simplefilter("ignore")
        for line in work(*arguments):
            lines.put(line)
        # The exit handlers would wait for the parent's threads.
        os._exit(0)

    process = context.Process(target=child)
    process.start()
    while process.is_alive() or not lines.empty():
        if lines.empty():
            time.sleep(0.02)
        else:
            yield lines.get()
    if process.exitcode:
        yield Line("failures", f"{work.__name__}{arguments[1:]}", math.nan, "", math.nan, False)


def _case(host: Host, seed: int, family: str, number: int) -> Case:
    torch.manual_seed(number)
    return (STEADY | JOBS)[family](Random(f"{seed} {family} {number}"), host)


def _steady(given: Host, seed: int, family: str, numbers: range) -> Iterator[Line]:
    host = dataclasses.replace(given, is_wgpu=False)
    for number in numbers:
        case = _case(host, seed, family, number)
        ours = case.ours()
        is_right = case.accepts(ours())
        time.sleep(0 if host.is_gpu else SETTLING_SECONDS)
        ms, times, calls = host.steady(ours), dict[str, float](), dict[str, Call]()
        for name, setup in case.peers:
            # A peer refuses some of its own settings.
            with contextlib.suppress(RuntimeError):
                call = setup()
                if case.accepts(call()):
                    best = min(
                        (times[rival] for rival in times if rival != "SciPy"), default=math.inf
                    )
                    if (own := host.steady(call, best)) < times.get(name, math.inf):
                        times[name], calls[name] = own, call
        scipy_ms = times.pop("SciPy", None)
        peer = min(times, key=times.__getitem__, default="")
        peer_ms = times.get(peer, math.nan)
        if host.is_gpu and host.is_small(case.elements, peer_ms):
            ms, peer_ms = host.in_turns([ours, calls[peer]], max(ms, peer_ms))
        group = f"{case.group}, {'small' if host.is_small(case.elements, peer_ms) else 'large'}"
        if scipy_ms is not None:
            yield Line(f"{group}, against SciPy", case.name, ms, "SciPy", scipy_ms, is_right)
        line = Line(group, case.name, ms, peer, peer_ms, is_right)
        yield _on_wgpu(given, seed, family, number, line) if given.is_wgpu else line


def _on_wgpu(host: Host, seed: int, family: str, number: int, on_cuda: Line) -> Line:
    case = _case(host, seed, family, number)
    ours = case.ours()
    is_right = case.accepts(torch.from_numpy(ours().numpy()).cuda())
    return Line(
        on_cuda.group, case.name, host.steady(ours), "Gridwave on cuda", on_cuda.ms, is_right
    )


def _cold_and_warm(host: Host, seed: int, family: str, number: int) -> list[Line]:
    with tempfile.TemporaryDirectory() as cache:
        arguments = host, seed, family, number, cache
        return [line for disk in ("empty", "warm") for line in _forked(_first, *arguments, disk)]


def _first(
    host: Host, seed: int, family: str, number: int, cache: str, disk: str
) -> Iterator[Line]:
    os.environ.update(GRIDWAVE_CACHE_DIR=cache, CUDA_CACHE_PATH=cache)
    gw.Device(host.device)
    yield _timed_once(host, _case(host, seed, family, number), f"first {family}, {disk} cache")


def _new(host: Host, seed: int) -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(GRIDWAVE_CACHE_DIR=cache, CUDA_CACHE_PATH=cache)
        for make, least, most in new.STREAMS:
            for number, size in enumerate(new.sizes(Random(f"{seed} new"), least, most)):
                case = make(host, size)
                time.sleep(0 if host.is_gpu else SETTLING_SECONDS)
                line = _timed_once(host, case, f"new {case.group}")
                if number >= new.SIZES:
                    yield line


def _timed_once(host: Host, case: Case, group: str) -> Line:
    """The time of planning and one call, beside that of the peer at its defaults."""
    ms, result = host.once(lambda: case.ours()())
    peer, setup = next(iter(case.peers), ("", None))
    peer_ms = math.nan
    if setup is not None:
        with contextlib.suppress(RuntimeError):
            peer_ms = host.once(lambda: setup()())[0]
    return Line(group, case.name, ms, peer, peer_ms, case.accepts(result))
