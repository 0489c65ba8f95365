"""What a framework asks of an operation."""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Sequence
from typing import Any, ClassVar

from gridwave._core import Routine
from gridwave._held import Held
from gridwave._traced.framework import Array, Framework, Lengths, Spec
from gridwave._traced.linear import Linear

_KINDS: dict[str, type[Operation]] = {}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Operation:
    """A function from arrays to an array. Unless it says otherwise, it is linear in the first.

    The names of the classes and of their fields are a stored format: exported programs hold them.
    """

    #: The sizes that the inputs do not show. They may be symbols, unlike the other fields.
    lengths: Lengths = ()
    #: Whether its points or its index are a plan's. They are then its last inputs, if any at all.
    is_planned: bool = False
    held: Held | None = None

    #: How many of its last inputs a plan replaces.
    _SIDES: ClassVar[int] = 0

    def __init_subclass__(cls) -> None:
        _KINDS[cls.__name__] = cls

    @property
    def is_linear(self) -> bool:
        """Whether the derivative in the first input needs neither its values nor the result."""
        return True

    @property
    def reads_result(self) -> bool:
        """Whether a derivative in another input needs the result."""
        return False

    @property
    def waits(self) -> bool:
        """Whether a run waits for the device, which a CUDA graph cannot."""
        return False

    @property
    def sides(self) -> int:
        return self._SIDES

    def result(self, *inputs: Spec) -> Spec:
        raise NotImplementedError

    def cores(self, *inputs: Spec) -> tuple[Sequence[int], int]:
        """How many last axes of each input and of the result form an item. The others broadcast."""
        raise NotImplementedError

    def routine(self, dtype: str) -> Routine:
        """For a first input of `dtype`."""
        raise NotImplementedError

    def run_directly(self, library: Any, first: Array, *others: Array) -> Array | None:
        """The result by a quicker way than the routine's, if the call is a usual one."""
        return None

    def adjoint(self, fw: Framework, cotangent: Array, *others: Array) -> Array:
        """That of the map from the first input."""
        raise NotImplementedError

    def derivative(
        self, fw: Framework, number: int, inputs: Sequence[Array], result: Array
    ) -> Linear | None:
        """The derivative in one input, or None if it is 0. A linear first one may be a Spec."""
        return self.linear(fw, *inputs[1:]) if number == 0 else None

    def gradient_directly(
        self, fw: Framework, number: int, first: Array, cotangent: Array
    ) -> Array | None:
        """That derivative's adjoint in one step, where the arrays are known and not traced."""
        return None

    def linear(self, fw: Framework, *others: Array) -> Linear:
        return Linear(
            lambda first: fw.bind(self, first, *others),
            lambda cotangent: self.adjoint(fw, cotangent, *others),
        )

    def batched(self, fw: Framework, inputs: Sequence[Array], are_batched: Sequence[bool]) -> Array:
        """The results for the entries on the first axis of some inputs, on the first axis."""
        specs = [
            Spec(tuple(array.shape[is_batched:]), fw.dtype(array))
            for array, is_batched in zip(inputs, are_batched, strict=True)
        ]
        cores, own = self.cores(*specs)
        batch_rank = len(self.result(*specs).shape) - own
        aligned = [
            array[(slice(None), *[None] * (batch_rank + core - len(spec.shape)))]
            if is_batched
            else array
            for array, is_batched, spec, core in zip(
                inputs, are_batched, specs, cores, strict=False
            )
        ]
        return fw.bind(self, *aligned)

    def but(self, **changes: Any) -> Any:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), **changes)
        return twin

    def side_shapes(self, sides: Sequence[Spec]) -> list[Lengths]:
        if sides or self.held is None:
            return [tuple(side.shape) for side in sides]
        return [side.shape for side in self.held.tensors]

    def text(self) -> str:
        """All but the lengths and the plan."""
        fields = {
            name: vars(self)[name] for name in sorted(vars(self).keys() - {"lengths", "held"})
        }
        return json.dumps([type(self).__name__, fields], separators=(",", ":"))


@functools.lru_cache(1024)
def parse(text: str) -> Operation:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    name, fields = json.loads(text)
    return _KINDS[name](**{field: frozen(value) for field, value in fields.items()})
