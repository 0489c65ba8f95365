"""Times a peer as `ours/trial.rs` times Gridwave: one call and a wait for each sample."""

import math
import statistics
import time

from peers.problems import Call

WARM_UP_SECONDS = 0.03
LEAST_RUNS = 7
LEAST_SECONDS = 0.06
SLOW_MS = 1000
"""One call as long as this is warm-up enough."""
HOPELESS = 2.0
"""A variant this many times slower than the best so far is not timed further."""


def time_ms(call: Call, synchronize: Call, best_ms: float) -> float:
    """The median time, or the warm-up's least if that is far behind `best_ms`."""
    synchronize()
    quickest = min(_sample(call, synchronize, 1, 0))
    # The first call may have compiled something, so it alone never counts against a variant.
    if quickest < SLOW_MS or math.isfinite(best_ms):
        quickest = min(quickest, *_sample(call, synchronize, 1, WARM_UP_SECONDS))
    if quickest > HOPELESS * best_ms:
        return quickest
    return statistics.median(_sample(call, synchronize, LEAST_RUNS, LEAST_SECONDS))


def _sample(call: Call, synchronize: Call, least_runs: int, least_seconds: float) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + least_seconds
    while len(times) < least_runs or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return times
