"""How plans are copied and pickled."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

from gridwave import _core
from gridwave._call import Call, Home
from gridwave._core import Tensor
from gridwave._types import AnyArray

if TYPE_CHECKING:
    from typing_extensions import Self


class Described:
    """A plan whose copies share its tables, and whose pickle holds the arguments that make it.

    A pickle names the public class, and holds only arrays and Python's own types, so that every
    later version reads it. A subclass keeps its state in slots; the `__dict__` is the user's.
    """

    def _description(self) -> dict[str, Any]:
        raise NotImplementedError

    def _restore(self, *arguments: Any, **description: Any) -> None:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return {"description": self._description(), "attributes": vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._restore(**state["description"])
        vars(self).update(state["attributes"])

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        for kind in type(self).__mro__:
            for name in vars(kind).get("__slots__", ()):
                # A plan of traced arrays lacks what is compiled.
                if hasattr(self, name):
                    setattr(twin, name, getattr(self, name))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


def stored(home: Home, tensor: Tensor) -> AnyArray:
    """A copy in the plan's library, whose pickle keeps that library and the device."""
    with Call(home=home) as call:
        array = call.library.to_pickle(call.give(tensor.copy()))
    # PyTorch can send another process only memory of its own.
    return array.clone() if hasattr(array, "clone") else array


def stored_sample(home: Home, dtype: str) -> AnyArray:
    """One element, which stands for the library, the device and the type of a whole array."""
    return stored(home, _core.full([], _core.scalar(0, dtype), home[1]))
