"""NumPy's transforms, against torch.fft, or ducc0, MKL and SciPy."""

import functools
import importlib.util
import math
from collections.abc import Iterator
from random import Random
from typing import Any

import torch

import gridwave as gw
from surveys.host import Case, Host, Setup, distance, lengths, log_uniform


def draw(random: Random, host: Host) -> Case:
    total, rank = log_uniform(random, 16, host.most_elements), random.randint(1, 3)
    volume = total if random.random() < 0.4 else log_uniform(random, 16, total)
    size = lengths(random, volume, rank)
    shape = (round(total / volume), *size) if total > 1.5 * volume else size
    function, is_double = random.choice(["fft", "ifft", "rfft", "irfft"]), random.random() < 0.35
    real = torch.float64 if is_double else torch.float32
    x = host.normal(shape, real if "r" in function else real.to_complex())
    if function == "irfft":
        # Libraries differ on the edge bins of a spectrum that no real data has.
        x = host.normal((*shape[:-1], size[-1] // 2 + 1), real.to_complex())
        x[..., 0] = x[..., -1] = 0
    # Made late, so that a peer's first call is its first.
    expected = functools.cache(lambda: _named(torch.fft, function, size)(x))
    given = host.user(x)
    return Case(
        f"{function} {'f64' if is_double else 'f32'} {shape} on {rank}",
        "fft",
        math.prod(shape),
        lambda: functools.partial(_named(gw.fft, function, size), given),
        _peers(host, function, given, size),
        lambda result: distance(result, expected()) < (1e-12 if is_double else 1e-5),
    )


def _named(module: Any, function: str, size: tuple[int, ...]) -> Any:
    """The call as a user writes it."""
    if len(size) < 3:
        short = getattr(module, function + "2" * (len(size) - 1))
        length = size[0] if len(size) == 1 else size
        return (lambda x: short(x, length)) if function == "irfft" else short
    general, s = getattr(module, f"{function}n"), size if function == "irfft" else None
    return lambda x: general(x, s, (-3, -2, -1))


def _peers(host: Host, function: str, x: Any, size: tuple[int, ...]) -> Iterator[tuple[str, Setup]]:
    if host.is_gpu:
        yield "torch.fft", lambda: functools.partial(_named(torch.fft, function, size), x)
        return
    import ducc0
    import scipy.fft

    yield "SciPy", lambda: functools.partial(_named(scipy.fft, function, size), x)
    axes, is_forward = tuple(range(x.ndim - len(size), x.ndim)), function[0] != "i"
    transform = {"rfft": ducc0.fft.r2c, "irfft": ducc0.fft.c2r}.get(function, ducc0.fft.c2c)
    more = {"lastsize": size[-1]} if function == "irfft" else {}
    for threads in (0, 1):
        options = {"forward": is_forward, "inorm": 0 if is_forward else 2, "nthreads": threads}
        call = functools.partial(transform, x, axes, **options, **more)
        yield "ducc0", functools.partial(lambda made: made, call)
    if importlib.util.find_spec("mkl_fft"):
        import mkl_fft

        yield "MKL", lambda: functools.partial(_named(mkl_fft, function, size), x)
    elif torch.backends.mkl.is_available():
        tensor = torch.from_numpy(x)
        yield "MKL in PyTorch", lambda: functools.partial(_named(torch.fft, function, size), tensor)
