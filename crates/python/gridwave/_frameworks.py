"""Which calls PyTorch or JAX must see: those that it differentiates, batches or compiles.

`torch.compile` traces this module, so it holds only what that can follow.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from gridwave._attached import BARE, Traced
from gridwave._held import Held, Kept, Learnt
from gridwave._libraries import library_of

#: Arguments that are no arrays, and hold none that is traced.
_INERT = frozenset([*BARE, str, dict, Held, Kept, type(lambda: None)])


def is_compiling() -> bool:
    """Whether `torch.compile` is reading the caller's code, in place of running it."""
    compiler = sys.modules.get("torch.compiler")
    return hasattr(compiler, "is_dynamo_compiling") and compiler.is_dynamo_compiling()  # type: ignore[union-attr]


def named(name: str) -> Any:
    """A framework's module, which has `NAME`, `call`, `keep`, `may_change` and `sample`."""
    if name == "jax":
        from gridwave import _jax

        return _jax
    if is_compiling():
        from gridwave.torch import _dynamo

        return _dynamo
    from gridwave.torch import _framework

    return _framework


def framework_of(*arguments: Any) -> Any:
    """That of the first argument that is traced, or None."""
    if is_compiling():
        return named("torch") if _has_tensor(arguments) else None
    name = _tracer_of(arguments)
    return name and named(name)


def _has_tensor(argument: Any) -> bool:
    if isinstance(argument, (tuple, list)):
        return any(_has_tensor(item) for item in argument)
    return isinstance(argument, (sys.modules["torch"].Tensor, Learnt))


def _tracer_of(arguments: Any) -> str | None:
    for argument in arguments:
        kind = type(argument)
        if kind in _INERT:
            continue
        if kind is Learnt:
            name = argument.framework
        elif isinstance(argument, (tuple, list)):
            # A longer list is data. It is searched when it is converted.
            name = _tracer_of(argument[:8])
        else:
            library = library_of(argument) if hasattr(kind, "shape") else None
            name = library and library.tracer(argument)
        if name:
            return str(name)
    return None


def dispatch(plain: Callable[..., Any], name: str, *arguments: Any) -> Any:
    """Calls `plain`, or else the entry of `_traced` with this `name` and the same arguments."""
    framework = framework_of(*arguments)
    if framework is None:
        try:
            return plain(*arguments)
        except Traced as found:
            # A callback has read a traced array.
            framework = named(found.framework)
    return framework.call(name, *arguments)
