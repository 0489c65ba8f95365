"""The crossing of one call's arrays into Gridwave, and of its results back."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any, TypeAlias

from gridwave import _writes
from gridwave._arguments import CPU
from gridwave._attached import to_host
from gridwave._core import Device, Queue, Tensor
from gridwave._libraries import NUMPY, Library, borrow, library_of, refuse_half
from gridwave._types import STORED

if TYPE_CHECKING:
    from typing_extensions import Self

#: The library and the device that a call's plain data and its results belong to.
Home: TypeAlias = tuple[Library, Device]
_HOST: Home = (NUMPY, CPU)


class Call:
    """A `with` block in which other libraries' arrays are on loan.

    The first array among the `arguments`, or in a tuple among them, gives the call its home. On
    CUDA, the call runs on the current stream of that library, with memory from its allocator. It
    waits for the streams of any other library's arrays, which at the end wait for it. So the caller
    needs no synchronisation, and the host never blocks. Arrays in half precision are widened by a
    copy, unless it `keeps` their type.
    """

    __slots__ = (
        "_claims",
        "_first",
        "_loans",
        "_queue",
        "_streams",
        "device",
        "keeps",
        "library",
    )
    #: What integers become where fractions are needed.
    real = "float64"
    #: Whether an operation on its operands is one step of a larger kernel.
    is_fused = False

    def __init__(self, *arguments: Any, home: Home = _HOST, keeps: Collection[str] = ()) -> None:
        self.keeps = keeps
        #: Each array, which keeps its id unique, and its tensor. A loan must outlast the ordering.
        self._loans: dict[int, tuple[Any, Tensor]] = {}
        self._streams: dict[tuple[int, str], Device] = {}
        self.library, self.device = home
        self._claims: list[_writes.Claim] = []
        self._queue: Queue | None = None
        self._first: Tensor | None = None
        for argument in arguments:
            is_group = isinstance(argument, (tuple, list))
            for array in argument[:3] if is_group else (argument,):
                library = None if array is None else library_of(array)
                if library is not None:
                    self._first = array if type(array) is Tensor else self._borrow(library, array)
                    self.library, self.device = library, self._first.device
                    return

    def __enter__(self) -> Self:
        if self.device._stream is not None:
            self._queue = self.library.queue(self.device)
            if self._queue is not None:
                self._queue.enter()
            elif self._first is not None:
                self._follow(self.library, self._first)
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for (stream, _name), device in self._streams.items():
                device._lead(stream)
        finally:
            if self._queue is not None:
                self._queue.leave()
            if self._claims:
                _writes.release(self._claims)
        self._streams.clear()
        self._loans.clear()
        self._first = None

    @property
    def home(self) -> Home:
        return self.library, self.device

    def take(self, array: Any) -> Tensor:
        """An argument, which may be read until the call ends."""
        if type(array) is Tensor:
            return array
        loan = self._loans.get(id(array))
        if loan is not None and (loan[1].dtype not in STORED or loan[1].dtype in self.keeps):
            return loan[1]
        library = library_of(array)
        if library is None:
            return self.upload(to_host(array))
        tensor = self._borrow(library, array)
        self._follow(library, tensor)
        return tensor

    def _borrow(self, library: Library, array: Any) -> Tensor:
        tensor = borrow(library, array, True, self.keeps)
        self._loans[id(array)] = (array, tensor)
        return tensor

    def upload(self, host: Any) -> Tensor:
        """A NumPy array that nobody else holds, on the call's device."""
        tensor = borrow(NUMPY, host, True)
        return tensor if self.device == CPU else tensor.copy(self.device)

    def destination(self, array: Any, dtype: str | None = None) -> Tensor:
        """An argument that is written in place, with values of `dtype`."""
        library = library_of(array) or NUMPY
        try:
            tensor = refuse_half(library.destination(array), self.keeps)
        except BufferError as refusal:
            raise ValueError(f"the destination cannot be written in place: {refusal}") from None
        if dtype is not None and tensor.dtype != dtype:
            raise TypeError(f"the destination is {tensor.dtype} but the result is {dtype}")
        self._loans[-id(array)] = (array, tensor)
        self._follow(library, self.claim(tensor))
        return tensor

    def claim(self, tensor: Tensor) -> Tensor:
        """Memory that has been taken, which no other thread's call writes until this one ends."""
        _writes.claim(tensor, self._claims)
        return tensor

    def give(self, tensor: Tensor) -> Any:
        """A result, as an array of the call's library that shares no memory with an argument."""
        if not tensor.is_unique:
            tensor = tensor.copy()
        return self.library.give(tensor)

    def _follow(self, library: Library, tensor: Tensor) -> None:
        device = tensor.device
        is_own_stream = self._queue is not None and (library, device) == self.home
        if not is_own_stream and device._stream is not None:
            # Each array is followed anew, as the library may just have queued a copy of it.
            for stream in library.streams(tensor):
                self.join(device, stream)

    def join(self, device: Device, stream: int) -> None:
        """Puts the call's work after a CUDA stream's present work, and before its later work."""
        device._follow(stream)
        self._streams[stream, device.name] = device
