"""The operations as one JAX primitive, which XLA runs through its foreign function interface."""

from __future__ import annotations

import copy
import functools
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from gridwave import _core, _dlpack
from gridwave._call import Call
from gridwave._held import Held, Kept
from gridwave._traced import ENTRIES
from gridwave._traced.framework import Array, Framework, Spec
from gridwave._traced.linear import added
from gridwave._traced.operation import Operation
from gridwave._types import PRECISION, STORED, computed_in

NAME = "jax"
#: The first release with version 0.3 of the interface that was tried.
_OLDEST = (0, 10)

if jax.__version_info__ < _OLDEST:
    raise TypeError(
        f"JAX {jax.__version__} is tracing a call of Gridwave, which needs JAX 0.10 for that; "
        "upgrade it, or go through jax.pure_callback"
    )

_PRIMITIVE = Primitive("gridwave")


class _Jax(Framework):
    xp = jnp
    embeds_plans = True

    def __init__(self) -> None:
        if not jax.config.jax_enable_x64:
            self.widest_real, self.widest_integer = "float32", "int32"

    def bind(self, operation: Operation, *inputs: Array) -> Array:
        own = [jax.typeof(array).mat.varying for array in inputs]
        # The transpose of this cast sums a shared input's cotangent over the devices.
        varying = frozenset().union(*own)
        inputs = tuple(
            jax.lax.pcast(array, tuple(varying - axes), to="varying") if varying - axes else array
            for array, axes in zip(inputs, own, strict=True)
        )
        return _PRIMITIVE.bind(*inputs, operation=operation)

    def is_array(self, given: Any) -> bool:
        return isinstance(given, jax.Array)

    def dtype(self, array: Array) -> str:
        return str(array.dtype.name)

    def cast(self, array: Array, dtype: str) -> Array:
        own = jax.dtypes.canonicalize_dtype(dtype)
        return (
            array
            if array.dtype == own and not getattr(array, "weak_type", False)
            else array.astype(own)
        )

    def from_host(self, host: Any, is_plain: bool) -> Array:
        return jnp.asarray(host)

    def from_kept(self, kept: Kept) -> Array:
        if isinstance(kept.array, np.ndarray):
            return jnp.asarray(kept.array)
        with jax.ensure_compile_time_eval():
            return jax.dlpack.from_dlpack(_dlpack.Producer(kept.tensor))

    def scalar(self, number: complex, dtype: str) -> Array:
        return jnp.full((), number, jax.dtypes.canonicalize_dtype(dtype))

    def arange(self, length: int, dtype: str) -> Array:
        return jnp.arange(length, dtype=dtype)

    def constant(self, length: int) -> Array:
        return np.arange(length, dtype=np.int32)

    def pad(self, array: Array, axis: int, after: int) -> Array:
        return jnp.pad(array, [(0, after * (own == axis)) for own in range(-array.ndim, 0)])

    def sample(self, array: Array) -> Array | None:
        return sample(array)

    def parameters(self, held: Held) -> Sequence[Array]:
        return ()

    def each(self, function: Callable[..., Array], arrays: Sequence[Array]) -> Array:
        return jax.lax.map(lambda entries: function(*entries), tuple(arrays))

    def repeat(self, steps: int, step: Callable[[Any], Any], state: Any) -> Any:
        return jax.lax.fori_loop(0, steps, lambda _, old: step(old), state)

    def solve(
        self, operator: Callable[[Array], Array], right_side: Array, start: Array, iterate: Any
    ) -> Array:
        def inverse(matrix: Callable[[Array], Array], vector: Array) -> Array:
            # The transpose of a Hermitian operator is Hermitian too.
            from_zero = functools.partial(iterate, start=None)
            return jax.lax.custom_linear_solve(matrix, vector, from_zero, from_zero)

        if start is None:
            return inverse(operator, right_side)
        return jax.lax.custom_root(
            lambda x: operator(x) - right_side,
            start,
            lambda _, x: iterate(operator, right_side, x),
            inverse,
        )

    def write(self, result: Array, out: Any) -> Array:
        if out is not None:
            raise TypeError(
                "JAX is tracing this call, which therefore writes no array; use its result"
            )
        return result


def call(name: str, *arguments: Any) -> Array:
    return ENTRIES[name](_Jax(), *arguments)


def keep(given: Any) -> Any:
    """What a plan holds of an argument that is not sorted or copied at once."""
    if isinstance(given, (tuple, list)):
        return tuple(map(keep, given))
    return given if isinstance(given, jax.Array) else copy.copy(given)


def may_change(given: Any) -> bool:
    return False


def sample(array: Array) -> Array | None:
    return None if isinstance(array, jax.core.Tracer) or len(array.devices()) > 1 else array


def _run(*inputs: Array, operation: Operation) -> Array:
    arrays = [jnp.asarray(array) for array in inputs]
    if any(sample(array) is None for array in arrays):
        return jax.jit(functools.partial(_PRIMITIVE.bind, operation=operation))(*arrays)
    with Call(*arrays, keeps=STORED) as own:
        tensors = [own.take(array) for array in arrays]
        return own.give(operation.routine(tensors[0].dtype).run(tensors))


def _type(*inputs: Any, operation: Operation) -> Any:
    shape, dtype = operation.result(*(Spec(own.shape, own.dtype.name) for own in inputs))
    sharding = inputs[0].sharding.update(spec=jax.sharding.PartitionSpec(*[None] * len(shape)))
    return inputs[0].update(shape=shape, dtype=np.dtype(dtype), weak_type=False, sharding=sharding)


@functools.cache
def _target(platform: str) -> str:
    handler, number, description = _core.xla_capsules(platform == "CUDA")
    jax.ffi.register_ffi_type("gridwave", {"type_id": number, "type_info": description}, platform)
    jax.ffi.register_ffi_target("gridwave", {"instantiate": handler, "execute": handler}, platform)
    return "gridwave"


def _lower(platform: str, context: Any, *inputs: Any, operation: Operation) -> Any:
    dtype = context.avals_in[0].dtype.name
    # Equal names mean equal routines, in any process.
    name = f"{operation.text()} {operation.lengths} {uuid.uuid4().hex if operation.held else ''}"
    context.module_context.add_keepalive(operation.routine(dtype).named(name))
    return jax.ffi.ffi_lowering(_target(platform))(context, *inputs, routine=name)


def _push_forward(
    inputs: Sequence[Array], tangents: Sequence[Array], *, operation: Operation
) -> Any:
    fw = _Jax()
    result, terms = fw.bind(operation, *inputs), []
    for number, tangent in enumerate(tangents):
        if type(tangent) is not ad.Zero and computed_in(fw.dtype(result)) in PRECISION:
            derivative = operation.derivative(fw, number, inputs, result)
            terms += [] if derivative is None else [derivative.forward(tangent)]
    if not terms:
        return result, ad.Zero(jax.typeof(result).to_tangent_aval())
    return result, fw.shaped(added(terms), fw.spec(result))


def _transpose(cotangent: Array, first: Any, *others: Array, operation: Operation) -> Any:
    if not operation.is_linear or any(map(ad.is_undefined_primal, others)):
        raise TypeError("this call of Gridwave is not linear in what is transposed; use jax.vjp")
    fw, spec = _Jax(), Spec(first.aval.shape, first.aval.dtype.name)
    derivative = operation.derivative(fw, 0, [spec, *others], None)
    if type(cotangent) is ad.Zero or derivative is None:
        return [None] * (1 + len(others))
    # A transpose does not conjugate.
    return [fw.conj(fw.fitted(derivative.adjoint(fw.conj(cotangent)), spec)), *[None] * len(others)]


def _batch(inputs: Sequence[Array], axes: Sequence[int | None], *, operation: Operation) -> Any:
    moved = [
        array if axis is None else jnp.moveaxis(array, axis, 0)
        for array, axis in zip(inputs, axes, strict=True)
    ]
    return operation.batched(_Jax(), moved, [axis is not None for axis in axes]), 0


_PRIMITIVE.def_impl(_run)
_PRIMITIVE.def_abstract_eval(_type)
mlir.register_lowering(_PRIMITIVE, functools.partial(_lower, "cpu"), platform="cpu")
mlir.register_lowering(_PRIMITIVE, functools.partial(_lower, "CUDA"), platform="cuda")
ad.primitive_jvps[_PRIMITIVE] = _push_forward
ad.primitive_transposes[_PRIMITIVE] = _transpose
batching.primitive_batchers[_PRIMITIVE] = _batch
