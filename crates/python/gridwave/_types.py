"""Element types, by NumPy's names for them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np

from gridwave import _core

#: An array of NumPy, PyTorch, CuPy, JAX or Gridwave. As an argument, also a list or a number.
AnyArray: TypeAlias = Any
#: What the compiled functions read: an array, or an expression that has not run.
Value: TypeAlias = _core.Tensor | _core.Term

BOOL, INTEGER, REAL, COMPLEX = range(4)
KIND = {
    "bool": BOOL,
    **dict.fromkeys(["uint8", "int16", "uint16", "int32", "uint32", "int64"], INTEGER),
    **dict.fromkeys(["float32", "float64"], REAL),
    **dict.fromkeys(["complex64", "complex128"], COMPLEX),
}
#: The types that are stored at their own width, and widened before arithmetic.
NARROW = frozenset(["bool", "uint8", "int16", "uint16"])
#: The types that FFTs read and write as they are, and those that they compute in.
STORED = {"float16": "float32", "bfloat16": "float32", "complex32": "complex64"}
#: Those of them that scatters by an index take too.
HALVES = frozenset(["float16", "bfloat16"])
#: The types that other operations lack, and those that hold all their values.
WIDER = {"int8": "int16", **STORED}
PRECISION = {
    **dict.fromkeys(["float32", "complex64"], "float32"),
    **dict.fromkeys(["float64", "complex128"], "float64"),
}
SINGLE_OF = {"float64": "float32", "complex128": "complex64"}
COMPLEX_OF = {"float32": "complex64", "float64": "complex128"}


def name_of(dtype: Any, others: Collection[str] = ()) -> str:
    """The name of a type of NumPy, PyTorch, CuPy or JAX: one of Gridwave's, or of the `others`."""
    text = str(dtype)
    name = text.removeprefix("torch.") if text.startswith("torch.") else np.dtype(dtype).name
    if name not in KIND and name not in others:
        raise TypeError(f"Gridwave lacks the type {name}; use one of {', '.join(KIND)}")
    return name


def precision_of(dtype: Any) -> str:
    """The real type with the precision of a real or complex `dtype`."""
    name = name_of(dtype)
    if name not in PRECISION:
        raise TypeError(f"dtype is {name}; use a real or complex type")
    return PRECISION[name]


def computed_in(dtype: str) -> str:
    return STORED.get(dtype, dtype)


def stored_as(result: str, given: str, has_complex32: bool) -> str:
    """The type that holds a `result` of a transform of `given` values: a half of theirs, if any."""
    if given not in STORED or result not in STORED.values():
        return result
    if result == "float32":
        return "float16" if given == "complex32" else given
    return "complex32" if has_complex32 and given != "bfloat16" else result


def cast(value: Value, dtype: str) -> Value:
    return value if value.dtype == dtype else _core.cast(value, dtype)


def evaluated(value: Value) -> _core.Tensor:
    return value if isinstance(value, _core.Tensor) else _core.evaluate(value)
