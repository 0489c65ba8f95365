"""Where a deposit's grid lies, and its window."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from gridwave._arguments import interval, is_single, several

Extent: TypeAlias = Sequence[tuple[float, float]] | None
Periodic: TypeAlias = bool | Sequence[bool]


def placing(
    rank: int, window: str | None, extent: Extent, periodic: Periodic, deterministic: bool
) -> dict[str, Any]:
    pairs: Any = [(0, 1)] * rank if extent is None else extent
    if rank == 1 and not is_single(pairs) and len(pairs) == 2 and is_single(pairs[0]):
        pairs = [pairs]
    return {
        "window": None if window is None else str(window),
        "extent": several(interval, "extent", pairs, rank),
        "periodic": several(lambda _, flag: bool(flag), "periodic", periodic, rank),
        "deterministic": bool(deterministic),
    }
