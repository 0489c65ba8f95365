"""What an array or a number carries besides its values: a mask, a derivative or a unit.

NumPy's conversions and DLPack drop all three in silence, so every argument passes through here.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: The types that carry nothing.
BARE = frozenset(
    [bool, int, float, complex, range, type(None), np.ndarray, *np.sctypeDict.values()]
)
_NO_RULE = "for which this call has no rule"


class Traced(TypeError):
    """An array that a `framework` differentiates or traces has reached a call with no rule."""

    def __init__(self, message: str, framework: str = "") -> None:
        super().__init__(message)
        self.framework = framework


def _carriers(value: Any) -> Iterator[Any]:
    """What may carry something, in a value or in its nested lists."""
    if not isinstance(value, (list, tuple)):
        yield value
    elif not BARE.issuperset(map(type, value)):
        for item in value:
            yield from _carriers(item)


def mask_of(array: Any) -> NDArray[np.bool_] | None:
    """Which entries are masked, if any is. The arrays of NumPy and of Astropy have a `mask`."""
    mask = None if type(array) in BARE else getattr(array, "mask", None)
    if mask is None or callable(mask) or not np.any(mask):
        return None
    return np.broadcast_to(np.asarray(mask, bool), np.shape(array))


def zero_filled(array: Any) -> Any:
    """The terms of a sum, to which a masked one adds nothing."""
    if (mask := mask_of(array)) is None:
        return array
    filled = np.array(array)
    filled[mask] = 0
    return filled


def check_tensor(torch: Any, tensor: Any, subject: str) -> None:
    if tensor.requires_grad and torch.is_grad_enabled():
        raise Traced(f"{subject} requires a gradient, {_NO_RULE}; detach() the tensor", "torch")
    is_watched = torch._C._is_fwd_grad_enabled()
    if is_watched and torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise Traced(
            f"{subject} has a forward derivative, {_NO_RULE}; detach() the tensor", "torch"
        )
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        raise Traced(
            f"{subject} is inside a transform of torch.func, {_NO_RULE}; call it outside", "torch"
        )
    if "trace" in vars(torch.jit) and torch.jit.is_tracing():
        raise TypeError(
            "torch.jit.trace would record this call's result as a constant; call it outside"
        )
    kind, plain = type(tensor), torch.Tensor
    if kind is not plain and kind.__torch_dispatch__ is not plain.__torch_dispatch__:
        raise TypeError(
            f"{subject} is a {kind.__name__}, which is more than its memory; use a plain tensor"
        )


def check_jax_array(jax: Any, array: Any, subject: str) -> None:
    if isinstance(array, jax.core.Tracer):
        raise Traced(
            f"JAX is tracing {subject}, {_NO_RULE}; call it outside jit, grad and vmap, "
            "or through jax.pure_callback",
            "jax",
        )


def check_bare(value: Any, subject: str) -> None:
    """Refuses a value, or a list of values, with a derivative or with masked entries."""
    if type(value) in BARE:
        return
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    for item in _carriers(value):
        if isinstance(item, getattr(torch, "Tensor", ())):
            check_tensor(torch, item, subject)
        elif isinstance(item, getattr(jax, "Array", ())):
            check_jax_array(jax, item, subject)
        elif mask_of(item) is not None:
            raise TypeError(
                f"{subject} has masked entries, which this call would read as data; "
                "give them a value with filled(), or leave them out"
            )


def to_host(data: Any, dtype: str | None = None) -> NDArray[Any]:
    """`numpy.asarray`, unless that would drop a mask or a derivative."""
    if type(data) in BARE:
        return np.asarray(data, dtype)
    check_bare(data, "an argument")
    # A file's variable shows its mask only when it is read.
    host = np.asanyarray(data, dtype)
    check_bare(host, "an argument")
    return np.asarray(host)


def check_one_unit(subject: str, *lengths: Any) -> None:
    """Refuses quantities in different units, as of Astropy, unyt or Pint."""
    found = (getattr(item, "units", getattr(item, "unit", None)) for item in _carriers(lengths))
    units = [unit for unit in found if unit is not None]
    for other in units[1:]:
        if other != units[0]:
            raise ValueError(
                f"{subject} are in {units[0]} and in {other}; convert them to one unit"
            )
