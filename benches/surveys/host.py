"""What the families share: the device, their random draws, and the form of a case."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from random import Random
from typing import Any, TypeAlias

import torch

import gridwave as gw

Call: TypeAlias = Callable[[], Any]
#: Makes a plan, if there is to be one, and gives the call that is timed.
Setup: TypeAlias = Callable[[], Call]

SMALL_GPU_MS = 0.1
SMALL_CPU_ELEMENTS = 10**5
LOOPS = 5


@dataclass(frozen=True)
class Case:
    """One problem, with its data on the device."""

    name: str
    group: str
    elements: int
    ours: Setup
    #: The first is the peer at its defaults.
    peers: Iterable[tuple[str, Setup]]
    #: Whether a result is right.
    accepts: Callable[[Any], bool]


@dataclass(frozen=True)
class Host:
    device: str
    most_elements: int
    #: Whether Gridwave gets arrays of its own on wgpu, with the same values.
    is_wgpu: bool = False

    @property
    def is_gpu(self) -> bool:
        return self.device == "cuda"

    def normal(self, shape: Iterable[int], dtype: Any) -> Any:
        return torch.randn(tuple(shape), dtype=dtype, device=self.device)

    def uniform(self, shape: Iterable[int], dtype: Any) -> Any:
        return torch.rand(tuple(shape), dtype=dtype, device=self.device)

    def user(self, tensor: Any) -> Any:
        """The array that a user of this device has."""
        if self.is_wgpu:
            return gw.Array(tensor.cpu().numpy(), device="wgpu")
        return tensor if self.is_gpu else tensor.numpy()

    def is_small(self, elements: int, peer_ms: float) -> bool:
        return peer_ms < SMALL_GPU_MS if self.is_gpu else elements <= SMALL_CPU_ELEMENTS

    def once(self, call: Call, repeats: int = 1) -> tuple[float, Any]:
        """The milliseconds of a call in a loop that ends with a wait, and its last result."""
        self._wait()
        start = time.perf_counter()
        for _ in range(repeats):
            result = call()
        self._wait()
        return 1e3 * (time.perf_counter() - start) / repeats, result

    def _wait(self) -> None:
        if self.is_wgpu:
            gw.Device("wgpu").synchronize()
        elif self.is_gpu:
            torch.cuda.synchronize()

    def steady(self, call: Call, best_ms: float = math.inf) -> float:
        """The median of some loops of a `call` that has run before. One far behind the best so far
        is timed only roughly."""
        rough = min(self.once(call)[0] for _ in range(2))
        if rough > 3 * best_ms + 0.1 or rough > 200:
            return rough
        repeats = math.ceil((4 if self.is_gpu else 10) / rough)
        return sorted(self.once(call, repeats)[0] for _ in range(LOOPS))[LOOPS // 2]

    def in_turns(self, calls: list[Call], rough_ms: float) -> list[float]:
        """The same for calls that take turns, so that a change in the host's speed meets all."""
        repeats = math.ceil(2 / rough_ms)
        rounds = [[self.once(call, repeats)[0] for call in calls] for _ in range(2 * LOOPS + 1)]
        return [sorted(times)[LOOPS] for times in zip(*rounds, strict=True)]


def log_uniform(random: Random, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(max(low, high))))


def lengths(random: Random, volume: float, rank: int) -> tuple[int, ...]:
    """Lengths with about this product. In half of the draws they are round numbers."""
    shares = [random.uniform(0.8, 1.2) for _ in range(rank)]
    wanted = [max(2.0, volume ** (share / sum(shares))) for share in shares]
    if random.random() < 0.5:
        return tuple(round(length) for length in wanted)
    base, factors = random.choice([(2, [1]), (2, [1, 3, 5]), (10, [1, 2, 3, 4, 5, 6, 8])])
    rounds = [factor * base**power for factor in factors for power in range(30)]
    return tuple(min(rounds, key=lambda n: abs(math.log(n / length))) for length in wanted)


def distance(found: Any, expected: Any) -> float:
    """The relative error in the L2 norm, on a sample of the elements of a large array."""
    found, expected = (torch.as_tensor(array).reshape(-1) for array in (found, expected))
    step = len(expected) // 100_003 + 1
    found, expected = found[::step], expected[::step]
    return float((found - expected).norm() / expected.norm().clamp(min=1e-30))
