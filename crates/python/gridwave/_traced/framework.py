"""What the rules need of PyTorch or JAX, and the conversions of arguments that follow from it."""

from __future__ import annotations

import abc
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from gridwave._arguments import count
from gridwave._attached import to_host
from gridwave._call import Call
from gridwave._core import Tensor
from gridwave._held import Held, Kept, Learnt
from gridwave._libraries import NUMPY, PLAIN, library_of
from gridwave._points import count_rows, is_tuple_form
from gridwave._promotion import check_coercion
from gridwave._types import COMPLEX, COMPLEX_OF, KIND, PRECISION, WIDER, computed_in

if TYPE_CHECKING:
    from gridwave._traced.operation import Operation

#: One of the framework's, or what stands for it while it is traced.
Array: TypeAlias = Any
#: Its lengths may be symbols.
Lengths: TypeAlias = tuple[int, ...]


class Spec(NamedTuple):
    shape: Lengths
    dtype: str


def broadcast(*shapes: Sequence[int]) -> Lengths:
    lengths = []
    for back in range(max(map(len, shapes)), 0, -1):
        found = [shape[-back] for shape in shapes if len(shape) >= back and shape[-back] != 1]
        if any(other != found[0] for other in found):
            raise ValueError(
                f"the batches {', '.join(str(tuple(shape)) for shape in shapes)} do not broadcast; "
                "counting from the last axis, each length must match or be 1"
            )
        lengths.append(found[0] if found else 1)
    return tuple(lengths)


class Framework(abc.ABC):
    #: The framework's module of NumPy's functions.
    xp: Any
    #: The types that integers and numbers become.
    widest_real = "float64"
    widest_integer = "int64"
    #: Whether a compiled program holds a plan itself, and not its arrays.
    embeds_plans = False
    has_complex32 = False

    @abc.abstractmethod
    def bind(self, operation: Operation, *inputs: Array) -> Array:
        """Applies an operation, by whatever transformations are under way."""

    @abc.abstractmethod
    def is_array(self, given: Any) -> bool: ...

    @abc.abstractmethod
    def dtype(self, array: Array) -> str: ...

    @abc.abstractmethod
    def cast(self, array: Array, dtype: str) -> Array: ...

    @abc.abstractmethod
    def from_host(self, host: Any, is_plain: bool) -> Array:
        """A NumPy array, which goes to the call's device if it stands for plain data."""

    @abc.abstractmethod
    def from_kept(self, kept: Kept) -> Array: ...

    @abc.abstractmethod
    def scalar(self, number: complex, dtype: str) -> Array: ...

    @abc.abstractmethod
    def arange(self, length: int, dtype: str) -> Array: ...

    @abc.abstractmethod
    def pad(self, array: Array, axis: int, after: int) -> Array:
        """Appends zeros on a negative `axis`."""

    @abc.abstractmethod
    def sample(self, array: Array) -> Array | None:
        """The values of a traced array, if they can be read."""

    @abc.abstractmethod
    def parameters(self, held: Held) -> Sequence[Array]:
        """The inputs by which an operation has a plan."""

    @abc.abstractmethod
    def each(self, function: Callable[..., Array], arrays: Sequence[Array]) -> Array:
        """The results for the arrays' entries on their first axis, stacked."""

    @abc.abstractmethod
    def repeat(self, steps: int, step: Callable[[Any], Any], state: Any) -> Any: ...

    @abc.abstractmethod
    def solve(
        self, operator: Callable[[Array], Array], right_side: Array, start: Array, iterate: Any
    ) -> Array:
        """`iterate(operator, right_side, start)`, with the derivatives of the exact solution."""

    @abc.abstractmethod
    def write(self, result: Array, out: Any) -> Array:
        """The result, or `out` with its values if that is not None."""

    def constant(self, length: int) -> Array:
        """The indices of an axis, where they can be computed with in double precision."""
        return self.arange(length, "int32")

    def length(self, name: str, value: Any) -> int:
        return count(name, value)

    def function(self, name: str) -> Callable[..., Array]:
        """One of NumPy's functions, which the framework may call otherwise."""
        return getattr(self.xp, name)  # type: ignore[no-any-return]

    def spec(self, array: Array) -> Spec:
        return Spec(tuple(array.shape), self.dtype(array))

    def conj(self, array: Array) -> Array:
        return array.conj() if KIND.get(self.dtype(array)) == COMPLEX else array

    def with_axis(self, array: Array, axis: int) -> Array:
        """With a new axis of length 1, which is then the negative `axis`."""
        return array[(..., None, *[slice(None)] * (-1 - axis))]

    def along(self, line: Array, axis: int) -> Array:
        """A line on the negative `axis`."""
        return line[(slice(None), *[None] * (-1 - axis))]

    def resized(self, array: Array, axis: int, length: int, start: int = 0) -> Array:
        """Cropped or padded on the negative `axis`."""
        own = array.shape[axis]
        if own < length:
            return self.pad(array, axis, length - own)
        rest = [slice(None)] * (-1 - axis)
        return array if own == length else array[(..., slice(start, start + length), *rest)]

    def fitted(self, cotangent: Array, spec: Spec) -> Array:
        """The adjoint of broadcasting an array, and of converting it."""
        kinds = [KIND.get(computed_in(dtype)) for dtype in (spec.dtype, self.dtype(cotangent))]
        if kinds[0] != COMPLEX and kinds[1] == COMPLEX:
            cotangent = cotangent.real
        if (extra := cotangent.ndim - len(spec.shape)) > 0:
            cotangent = cotangent.sum(tuple(range(extra)))
        axes = range(-cotangent.ndim, 0)
        if summed := tuple(a for a in axes if spec.shape[a] == 1 and cotangent.shape[a] != 1):
            cotangent = cotangent.sum(axis=summed, keepdims=True)
        return self.shaped(cotangent, spec)

    def shaped(self, array: Array, spec: Spec) -> Array:
        array = self.cast(array, spec.dtype)
        return (
            array if tuple(array.shape) == spec.shape else self.xp.broadcast_to(array, spec.shape)
        )

    def take(self, given: Any, keeps: Collection[str] = ()) -> Array:
        """Any argument, as an array in one of Gridwave's types, or in one that the call `keeps`."""
        if isinstance(given, Learnt):
            return self.take(given.given, keeps)
        if isinstance(given, Kept):
            return self.from_kept(given)
        if not self.is_array(given):
            library = library_of(given)
            if library not in (None, NUMPY):
                with Call(given) as call:
                    return self.from_kept(Kept(call.take(given).copy()))
            given = self.from_host(to_host(given), library is None)
        name = self.dtype(given)
        if name not in KIND and name not in WIDER:
            raise TypeError(f"Gridwave lacks the type {name}; convert the array to another")
        return self.cast(given, name if name in keeps else WIDER.get(name, name))

    def inexact(self, given: Any, real: str | None = None) -> Array:
        """A real or complex array. Plain data gets the precision `real`."""
        array = self.take(given)
        name = self.dtype(array)
        if is_plain(given) and real is not None:
            return self.cast(array, COMPLEX_OF[real] if KIND[name] == COMPLEX else real)
        return array if name in PRECISION else self.cast(array, self.widest_real)

    def exactly(self, given: Any, dtype: str, subject: str) -> Array:
        """As `dtype`, if that changes no precision."""
        array = self.inexact(given, PRECISION[dtype]) if is_plain(given) else self.take(given)
        check_coercion(self.dtype(array), dtype, subject)
        return self.cast(array, dtype)

    def points(self, given: Any, rank: int | None, name: str = "points") -> Array:
        """Coordinates in one real type, with the shape (..., d, M)."""
        if not is_tuple_form(given):
            whole = self.inexact(given)
            count_rows(whole.shape, rank, name)
            stacked = whole if whole.ndim == 2 else whole[None]
        else:
            count_rows([len(given), len(given[0])], rank, name)
            axes = [self.inexact(axis) for axis in given]
            if any(axis.shape != axes[0].shape for axis in axes):
                raise ValueError(
                    f"the coordinate arrays have shapes {[tuple(axis.shape) for axis in axes]}; "
                    "give them one shape, with the points last"
                )
            stacked = self.xp.stack(axes, -2)
        if KIND[self.dtype(stacked)] == COMPLEX:
            raise TypeError(f"the {name} are {self.dtype(stacked)}; use real numbers")
        return stacked


def is_plain(given: Any) -> bool:
    return isinstance(given.given if isinstance(given, Learnt) else given, PLAIN)


def on_host(tensor: Tensor) -> Any:
    return np.asarray(NUMPY.give(tensor))
