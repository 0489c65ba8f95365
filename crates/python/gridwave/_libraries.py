"""How each array library lends its arrays and takes results. None is imported before its user."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Collection, Iterator
from operator import itemgetter, methodcaller
from typing import Any, Literal, TypeAlias

import numpy as np

from gridwave import _core, _dlpack
from gridwave._attached import check_jax_array, check_tensor, to_host
from gridwave._core import Device, Queue, Tensor
from gridwave._narrowing import narrowed
from gridwave._types import HALVES, KIND, STORED, WIDER, evaluated, stored_as

#: Data without a device or a precision of its own, which takes those of the other arguments.
PLAIN = (int, float, complex, np.generic, list, tuple, range)

#: The types of a usual call's arrays, which the compiled part knows by their numbers.
_USUAL = ("float32", "float64", "complex64", "complex128", "int32", "int64", *STORED)
#: An array's address, shape and type, its CUDA device or else -1, and the current stream there.
Location: TypeAlias = tuple[int, tuple[int, ...], int, int, int]


class Library:
    """Any producer of DLPack capsules, and the base of those that are known by name."""

    #: Whether the memory that it gives during a graph's capture stays reserved for that graph.
    serves_graphs = False
    #: Whether it can be given a real result in half precision, and a complex one.
    has_halves = has_complex32 = False

    def stored_as(self, result: str, given: str) -> str:
        """The type in which it gets a `result` of a transform of `given` values."""
        return stored_as(result, given, self.has_complex32)

    def to_pickle(self, array: Any) -> Any:
        """What loads as this array, on its device."""
        return array

    def borrow(self, array: Any, is_brief: bool) -> Tensor:
        """The array's own memory, or a BufferError. A brief loan ends with the call."""
        return _dlpack.borrow(array)

    def adapt(self, array: Any, refusal: BufferError) -> Any:
        """A copy that can be borrowed, of an array that cannot."""
        raise refusal

    def destination(self, array: Any) -> Tensor:
        """The array's own memory, which is about to be written."""
        return self.borrow(array, True)

    def located_destination(self, array: Any, tensor: Tensor) -> Tensor:
        """The same for an array that was located, with this memory."""
        return self.destination(array)

    def give(self, tensor: Tensor) -> Any:
        # Only a protocol is known of this library, so the result is Gridwave's own.
        return BY_NAME["gridwave"].give(tensor)

    def share(self, tensor: Tensor) -> Any:
        """A plan's own memory as an array that `torch.compile` can read, if there is such."""
        return None

    def tracer(self, array: Any) -> str | None:
        """The name of the framework that must see what is done with an array."""
        return None

    def locate(self, array: Any) -> Location | Tensor | Literal[True] | None:
        """Where an array lies, if it is in C order and is nothing but its memory.

        Gridwave's own gives its tensor, and `True` leaves the rest to DLPack's C functions.
        """
        return None

    def empty(self, like: Any, shape: tuple[int, ...] | None, kind: int) -> tuple[Any, int] | None:
        """A C-ordered array beside one that was located, and its address, if there is room. With no
        shape, it has the other's shape and type."""
        raise NotImplementedError

    def stream(self, device: Device) -> int | None:
        """The CUDA stream that the library now queues on, unless DLPack orders its work."""
        return None

    def allocate(self, index: int, size: int) -> tuple[Any, int] | None:
        """What holds `size` bytes for its stream on a CUDA device and their address, if it can."""
        raise NotImplementedError

    def queue(self, device: Device) -> Queue | None:
        """Its stream and its allocator, if it has a stream."""
        stream = self.stream(device)
        return None if stream is None else device._queue(self, stream, _dlpack.place_of(device)[1])

    def streams(self, tensor: Tensor) -> Iterator[int]:
        """The CUDA streams on which others may be using the memory of one of its arrays."""
        if (stream := self.stream(tensor.device)) is not None:
            yield stream


def _wider(name: str, refusal: BufferError) -> str:
    if name not in KIND and name not in WIDER:
        raise TypeError(
            f"Gridwave lacks the type {name}; convert the array to another"
        ) from refusal
    return WIDER.get(name, name)


class _NumPy(Library):
    has_halves = True
    #: Earlier releases know only the older capsule, and so cannot lend a read-only array.
    _IS_VERSIONED = np.lib.NumpyVersion(np.__version__) >= "2.1.0"

    def borrow(self, array: Any, is_brief: bool) -> Tensor:
        host: Any = to_host(array)
        if self._IS_VERSIONED:
            return _core.from_capsule(host.__dlpack__(max_version=_dlpack.VERSION), False, False)
        return _core.from_capsule(host.__dlpack__(), False, False)

    def adapt(self, array: Any, refusal: BufferError) -> Any:
        host = np.asarray(array)
        if host.dtype.name == "uint64" and host.max(initial=0) < 2**63:
            return host.astype(np.int64)
        return host.astype(_wider(host.dtype.name, refusal))

    def destination(self, array: Any) -> Tensor:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"the destination is a {type(array).__name__}; use an array")
        return self.borrow(array, True)

    def located_destination(self, array: Any, tensor: Tensor) -> Tensor:
        return tensor if array.flags.writeable else self.destination(array)

    def give(self, tensor: Tensor) -> Any:
        return np.asarray(_core.Loan(tensor))

    share = give


class _Torch(Library):
    serves_graphs = has_halves = has_complex32 = True

    def __init__(self) -> None:
        import torch

        self._torch, self._tensor = torch, torch.Tensor
        self._devices = functools.cache(functools.partial(torch.device, "cuda"))
        # The public call costs ten times as much.
        self._raw_stream = getattr(
            torch._C,
            "_cuda_getCurrentRawStream",
            lambda i: torch.cuda.current_stream(i).cuda_stream,
        )
        self._types = [getattr(torch, name) for name in _USUAL]
        self._kinds = {dtype: kind for kind, dtype in enumerate(self._types)}
        self._has_exchange = hasattr(torch.Tensor, "__dlpack_c_exchange_api__")
        self._forward_ad = vars(torch.autograd.forward_ad)
        self._is_tracing = getattr(torch._C, "_is_tracing", torch.jit.is_tracing)
        self._modes, self._has_storage = torch._C._len_torch_dispatch_stack, torch._C._has_storage
        self._increment_version = torch.autograd.graph.increment_version
        self._is_transforming = torch._C._are_functorch_transforms_active

    def has_tangents(self) -> bool:
        """Whether any tensor may have a forward derivative."""
        return bool(self._forward_ad["_current_level"] >= 0)

    def is_real(self, array: Any) -> bool:
        """Whether a tensor is its memory, and no mode must see the operators applied to it."""
        kind = type(array)
        return bool(
            (kind is self._tensor or kind.__torch_dispatch__ is self._tensor.__torch_dispatch__)
            and self._has_storage(array)
            and not (self._modes() or array.is_meta or array._is_zerotensor())
        )

    def tracer(self, array: Any) -> str | None:
        is_traced = (
            (array.requires_grad and self._torch.is_grad_enabled())
            or self.has_tangents()
            or self._is_transforming()
            or not self.is_real(array)
        )
        return "torch" if is_traced and array.layout is self._torch.strided else None

    def share(self, tensor: Tensor) -> Any:
        with self._torch.inference_mode(False):
            array = self.give(tensor)
        # A CUDA graph would copy the array. This is `mark_static_address`, which is slow to import.
        array._dynamo_static_input_type = "unguarded"
        return array

    def locate(self, array: Any) -> Location | Literal[True] | None:
        if (
            type(array) is not self._tensor
            or (array.requires_grad and self._torch.is_grad_enabled())
            or self._forward_ad["_current_level"] >= 0
            or self._is_tracing()
            or self._modes()
            or array.is_neg()
            or array.is_conj()
        ):
            return None
        if self._has_exchange:
            return True
        # It may have another type, no memory of its own, or no single shape.
        with contextlib.suppress(KeyError, RuntimeError):
            if array.is_contiguous() and (array.is_cuda or array.is_cpu):
                index, kind = array.get_device(), self._kinds[array.dtype]
                stream = self._raw_stream(index) if index >= 0 else 0
                return array.data_ptr(), array.shape, kind, index, stream
        return None

    def empty(self, like: Any, shape: tuple[int, ...] | None, kind: int) -> tuple[Any, int] | None:
        try:
            if shape is None:
                array = self._torch.empty_like(like)
            else:
                array = like.new_empty(*shape, dtype=self._types[kind])
            return (array, array.data_ptr()) if type(array) is self._tensor else None
        except RuntimeError:
            return None

    def borrow(self, array: Any, is_brief: bool) -> Tensor:
        check_tensor(self._torch, array, "the tensor")
        if not (array.is_cuda or array.is_cpu) or array.layout is not self._torch.strided:
            raise TypeError(
                f"the tensor is {array.layout} on {array.device}; use a dense one on cpu or cuda"
            )
        if array.is_conj() or array.is_neg():
            raise BufferError("the tensor's conjugate or negative bit is set")
        return _core.from_capsule(self._torch.utils.dlpack.to_dlpack(array), is_brief, False)

    def adapt(self, array: Any, refusal: BufferError) -> Any:
        name = _wider(str(array.dtype).removeprefix("torch."), refusal)
        return array.to(getattr(self._torch, name), copy=True)

    def destination(self, array: Any) -> Tensor:
        return self.located_destination(array, self.borrow(array, True))

    def located_destination(self, array: Any, tensor: Tensor) -> Tensor:
        if not array.is_inference():
            # Autograd then notices that a tensor which it saved has changed.
            self._increment_version(array)
        return tensor

    def give(self, tensor: Tensor) -> Any:
        own = tensor.hand_over()
        if own is None or not isinstance(own[0], self._torch.UntypedStorage):
            return self._torch.utils.dlpack.from_dlpack(_core.to_capsule(tensor, False, False))
        storage, offset, strides = own
        empty = self._torch.empty(
            0, dtype=getattr(self._torch, tensor.dtype), device=storage.device
        )
        return empty.set_(storage, offset, tensor.shape, strides)

    def allocate(self, index: int, size: int) -> tuple[Any, int] | None:
        try:
            storage = self._torch.UntypedStorage(size, device=self._devices(index))
        except self._torch.cuda.OutOfMemoryError:
            return None
        return storage, storage.data_ptr()

    def stream(self, device: Device) -> int | None:
        if not self._torch.cuda.is_initialized():
            return None
        return int(self._raw_stream(_dlpack.place_of(device)[1]))


class _CuPy(Library):
    has_halves = True

    def __init__(self) -> None:
        import cupy

        self._cupy = cupy
        self._types = [np.dtype(name) for name in _USUAL[: _USUAL.index("bfloat16")]]
        self._kinds = {dtype: kind for kind, dtype in enumerate(self._types)}

    def locate(self, array: Any) -> Location | None:
        cuda, kind, memory = self._cupy.cuda, self._kinds.get(array.dtype), array.data
        is_usual = type(array) is self._cupy.ndarray and array.flags.c_contiguous
        if kind is None or not is_usual or memory.device_id != cuda.runtime.getDevice():
            return None
        stream = cuda.get_current_stream(memory.device_id).ptr
        return memory.ptr, array.shape, kind, memory.device_id, stream

    def empty(self, like: Any, shape: tuple[int, ...] | None, kind: int) -> tuple[Any, int] | None:
        try:
            array = self._cupy.ndarray(like.shape if shape is None else shape, self._types[kind])
        except self._cupy.cuda.memory.OutOfMemoryError:
            return None
        return array, array.data.ptr

    def borrow(self, array: Any, is_brief: bool) -> Tensor:
        return _core.from_capsule(array.__dlpack__(stream=-1), is_brief, False)

    def located_destination(self, array: Any, tensor: Tensor) -> Tensor:
        return tensor

    def adapt(self, array: Any, refusal: BufferError) -> Any:
        with array.device:
            return array.astype(_wider(array.dtype.name, refusal))

    def give(self, tensor: Tensor) -> Any:
        own = tensor.hand_over()
        if own is None or not isinstance(own[0], self._cupy.cuda.MemoryPointer):
            return self._cupy.from_dlpack(_dlpack.Result(tensor))
        (memory, offset, strides), dtype = own, np.dtype(tensor.dtype)
        steps = tuple(stride * dtype.itemsize for stride in strides)
        return self._cupy.ndarray(tensor.shape, dtype, memory + offset * dtype.itemsize, steps)

    def allocate(self, index: int, size: int) -> tuple[Any, int] | None:
        try:
            with self._cupy.cuda.Device(index):
                memory = self._cupy.cuda.alloc(size)
        except self._cupy.cuda.memory.OutOfMemoryError:
            return None
        return memory, memory.ptr

    def stream(self, device: Device) -> int | None:
        return int(self._cupy.cuda.get_current_stream(_dlpack.place_of(device)[1]).ptr)


class _Result:
    """Its pickle loads as the result of a call."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


class _Jax(Library):
    has_halves = True

    def __init__(self) -> None:
        import jax.dlpack

        self._jax = jax

    def tracer(self, array: Any) -> str | None:
        return (
            "jax" if isinstance(array, self._jax.core.Tracer) or len(array.devices()) > 1 else None
        )

    def borrow(self, array: Any, is_brief: bool) -> Tensor:
        check_jax_array(self._jax, array, "this array")
        if array.dtype.name not in KIND and array.dtype.name not in HALVES:
            raise BufferError(f"the array holds {array.dtype}")
        return _dlpack.borrow(array, is_read_only=True)

    def adapt(self, array: Any, refusal: BufferError) -> Any:
        return array.astype(_wider(array.dtype.name, refusal))

    def give(self, tensor: Tensor) -> Any:
        if tensor.dtype == "int64" and not self._jax.config.jax_enable_x64:
            # JAX would wrap them.
            tensor = evaluated(narrowed(tensor, "int32"))
        return self._jax.dlpack.from_dlpack(_dlpack.Producer(tensor))

    def to_pickle(self, array: Any) -> Any:
        # JAX loads every array onto its first device. Its devices and functions have no pickles.
        device, jax = array.device, _Result(importlib.import_module, "jax")
        if device == self._jax.local_devices()[0]:
            return array
        number = self._jax.local_devices(backend=device.platform).index(device)
        devices = _Result(methodcaller("local_devices", backend=device.platform), jax)
        place = _Result(itemgetter(number), devices)
        return _Result(methodcaller("device_put", np.asarray(array), place), jax)


NUMPY = _NumPy()
#: `gridwave.Array` adds itself to both.
BY_NAME: dict[str, Library] = {"numpy": NUMPY, "dlpack": Library()}
BY_TYPE: dict[type, Library] = {np.ndarray: NUMPY}
_FOREIGN = {"torch": ("Tensor", _Torch), "cupy": ("ndarray", _CuPy), "jax": ("Array", _Jax)}


def foreign(name: str) -> Library:
    return BY_NAME.get(name) or BY_NAME.setdefault(name, _FOREIGN[name][1]())


def current_streams(tensor: Tensor) -> Iterator[int]:
    """Those of every library that the program has imported, and that lets its user choose one."""
    for name in ("torch", "cupy"):
        if sys.modules.get(name) is not None:
            yield from foreign(name).streams(tensor)


def library_of(array: Any) -> Library | None:
    """The library that `array` belongs to, or None if it is plain data."""
    known = BY_TYPE.get(type(array))
    if known is None and not isinstance(array, PLAIN):
        known = BY_TYPE[type(array)] = _recognise(array)
    return known


def _recognise(array: Any) -> Library:
    for name, (class_name, _) in _FOREIGN.items():
        if isinstance(array, getattr(sys.modules.get(name), class_name, ())):
            return foreign(name)
    kind = type(array)
    if issubclass(kind, np.ndarray):
        return NUMPY
    if hasattr(kind, "__dlpack__"):
        return BY_NAME["dlpack"]
    if hasattr(kind, "__cuda_array_interface__"):
        raise TypeError(f"a {kind.__name__} does not offer DLPack; wrap it with cupy.asarray")
    if hasattr(kind, "__dask_graph__"):
        raise TypeError("this is a Dask collection; use gridwave.dask, or compute() it")
    if array is None:
        raise TypeError("got None where an array is needed")
    return NUMPY


def refuse_half(tensor: Tensor, kept: Collection[str] = ()) -> Tensor:
    if tensor.dtype in STORED and tensor.dtype not in kept:
        raise BufferError(f"the array holds {tensor.dtype}")
    return tensor


def borrow(library: Library, array: Any, is_brief: bool, kept: Collection[str] = ()) -> Tensor:
    """The array's memory, or that of a copy if its type or its layout cannot be shared."""
    try:
        tensor = library.borrow(array, is_brief)
        return refuse_half(tensor, kept if library.has_halves else ())
    except BufferError as refusal:
        return library.borrow(library.adapt(array, refusal), is_brief)
