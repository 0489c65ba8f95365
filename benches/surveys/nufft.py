"""Types 1 and 2, against cuFINUFFT, or ducc0 and FINUFFT."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
import torch

import gridwave as gw
from surveys.host import Call, Case, Host, Setup, distance, lengths, log_uniform

#: The outputs that are compared with direct sums, and the tolerances that they may miss by.
PROBES = 12
LEEWAY = 10


@dataclass(frozen=True)
class Problem:
    host: Host
    kind: int
    modes: tuple[int, ...]
    tolerance: float
    points: Any
    #: With a batch axis.
    input: Any

    def case(self, name: str, is_planned: bool) -> Case:
        elements = len(self.input) * max(self.points.shape[1], math.prod(self.modes))
        group = "nufft, planned" if is_planned else "nufft, one call"
        ours = self._planned if is_planned else self._in_one_call
        return Case(name, group, elements, ours, self._peers(is_planned), self._accepts)

    @functools.cached_property
    def _arrays(self) -> tuple[Any, Any]:
        return tuple(self.host.user(axis) for axis in self.points), self.host.user(self.input)

    def _planned(self) -> Call:
        points, given = self._arrays
        plan = gw.nufft.Plan(points, self.modes, tolerance=self.tolerance)
        return functools.partial(plan.type1 if self.kind == 1 else plan.type2, given)

    def _in_one_call(self) -> Call:
        function, more = (gw.nufft.type1, [self.modes]) if self.kind == 1 else (gw.nufft.type2, [])
        return functools.partial(function, *self._arrays, *more, tolerance=self.tolerance)

    def _peers(self, is_planned: bool) -> Iterator[tuple[str, Setup]]:
        name, settings = "cuFINUFFT" if self.host.is_gpu else "FINUFFT", [dict[str, float]()]
        if is_planned and self.host.is_gpu:
            groups = {min(size, len(self.input)) for size in (8, 64, len(self.input))}
            keys = ("upsampfac", "gpu_method", "gpu_maxbatchsize")
            choices = itertools.product((2.0, 1.25), (1, 2, 3)[: 4 - self.kind], groups)
            settings += [dict(zip(keys, choice, strict=True)) for choice in choices]
        elif not self.host.is_gpu:
            settings += [{"nthreads": 1}] if self.input.numel() < 10**6 else []
            settings += [{"upsampfac": 1.25}, {"upsampfac": 2.0}] if is_planned else []
        for options in settings:
            yield name, functools.partial(self._finufft, is_planned, options)
        if not self.host.is_gpu:
            for threads in (0, 1) if self.input.numel() < 10**6 else (0,):
                yield "ducc0", functools.partial(self._ducc, is_planned, threads)

    def _finufft(self, is_planned: bool, options: dict[str, float]) -> Call:
        if self.host.is_gpu:
            from cufinufft import Plan
        else:
            from finufft import Plan

            # It would refuse a tolerance that its rounding may miss. Its result is checked instead.
            options = options | {"allow_tol_too_small": 1, "showwarn": 0}
        (points, given), dtype = self._arrays, str(self.input.dtype).removeprefix("torch.")

        def plan() -> Any:
            made = Plan(self.kind, self.modes, len(given), self.tolerance, dtype=dtype, **options)
            made.setpts(*points)
            return made

        return (
            functools.partial(plan().execute, given)
            if is_planned
            else lambda: plan().execute(given)
        )

    def _ducc(self, is_planned: bool, threads: int) -> Call:
        from ducc0 import nufft

        points, given = self._arrays
        given = given[0] if len(given) == 1 else given
        settings = {
            "coord": np.stack(points, axis=1),
            "epsilon": self.tolerance,
            "nthreads": threads,
        }
        plan = functools.partial(nufft.plan, nu2u=self.kind == 1, grid_shape=self.modes, **settings)

        def run(made: Any) -> Any:
            if self.kind == 1:
                return made.nu2u(forward=False, points=given)
            return made.u2nu(forward=True, grid=given)

        return functools.partial(run, plan()) if is_planned else lambda: run(plan())

    def _accepts(self, result: Any) -> bool:
        places, expected = self._probes
        found = torch.as_tensor(result).reshape(len(self.input), -1)[-1, places]
        return distance(found, expected) < LEEWAY * self.tolerance

    @functools.cached_property
    def _probes(self) -> tuple[Any, Any]:
        """Some places in the last item of the result, and the direct sums there."""
        points, given = self.points.double(), self.input[-1].to(torch.complex128)
        count = math.prod(self.modes) if self.kind == 1 else points.shape[1]
        places, sums = Random(0).choices(range(count), k=PROBES), []
        for place in places:
            if self.kind == 1:
                indices = np.unravel_index(place, self.modes)
                terms = zip(indices, self.modes, points, strict=True)
                phase = sum(int(index - length // 2) * axis for index, length, axis in terms)
                sums.append((given * torch.exp(1j * phase)).sum())
            else:
                total = given
                for length, coordinate in zip(
                    self.modes[::-1], points[:, place].flip(0), strict=True
                ):
                    numbers = torch.arange(length, device=given.device) - length // 2
                    total = total @ torch.exp(-1j * coordinate * numbers)
                sums.append(total)
        return places, torch.stack(sums)


def draw(random: Random, host: Host) -> Case:
    kind, rank, room = random.randint(1, 2), random.randint(1, 3), host.most_elements // 4
    count = round(log_uniform(random, 1e3, min(1e7, room)))
    volume = min(max(count / log_uniform(random, 1e-3, 40), 8**rank), room / 2 / 2**rank)
    modes = lengths(random, volume, rank)
    most = room // max(count, 2**rank * math.prod(modes))
    batch = 1 if random.random() < 0.5 else round(log_uniform(random, 1, min(400, most)))
    # The rounding of the coordinates sets the floor.
    is_double = random.random() < 0.35 or max(modes) > 3000
    floor = max(1e-13, 1e-15 * max(modes)) if is_double else max(1e-6, 3e-7 * max(modes))
    tolerance = float(f"{log_uniform(random, floor, 1e-3):.0e}")
    pattern = random.choice(["uniform", "radial", "spiral", "Gaussian"])
    real = torch.float64 if is_double else torch.float32
    points = _points(host, pattern, rank, count).to(real)
    given = host.normal((batch, *((count,) if kind == 1 else modes)), real.to_complex())
    name = f"type {kind} {'f64' if is_double else 'f32'} {tolerance:.0e} {batch} x {modes}"
    problem = Problem(host, kind, modes, tolerance, points, given)
    return problem.case(f"{name} {count} {pattern}", random.random() < 0.6)


def _points(host: Host, pattern: str, rank: int, count: int) -> Any:
    if pattern == "uniform":
        return (2 * host.uniform((rank, count), torch.float64) - 1) * math.pi
    if pattern == "Gaussian":
        return (host.normal((rank, count), torch.float64) * 0.8).clamp(-3.14, 3.14)
    samples = math.isqrt(count) if rank < 3 else round(count ** (1 / 3))
    number = torch.arange(count, device=host.device, dtype=torch.float64)
    along, line = number % samples / samples, (number / samples).floor()
    radius = along if pattern == "spiral" else 2 * along - 1
    angle = line * math.pi * (3 - math.sqrt(5)) + (
        16 * math.pi * along if pattern == "spiral" else 0
    )
    height = 2 * (line + 0.5) / (line[-1] + 1) - 1 if rank == 3 else 0 * line
    across = (1 - height**2).sqrt()
    return (
        torch.stack([across * angle.cos(), across * angle.sin(), height][:rank]) * radius * math.pi
    )
