"""A gather fused with its scatter, which `gridwave.scatter` exports."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from gridwave import _core
from gridwave._arguments import count
from gridwave._call import Call
from gridwave._core import Tensor
from gridwave._described import Described, stored
from gridwave._frameworks import dispatch, framework_of, is_compiling, named
from gridwave._held import Held, Kept, Learnt
from gridwave._libraries import BY_TYPE
from gridwave._promotion import array_as, coerce
from gridwave._scatter_call import Options, OutOfRange, index_of, options_of
from gridwave._types import HALVES, INTEGER, KIND, AnyArray, Value, cast, computed_in


def gather_add(
    index: AnyArray,
    picks: AnyArray,
    source: AnyArray,
    size: int,
    *,
    weights: AnyArray = None,
    axis: int = -1,
    out_of_range: OutOfRange = "error",
    deterministic: bool = False,
) -> AnyArray:
    """Adds `weights[j] * source[picks[j]]` to the bin `index[j]`, with no array of these products.

    The weights line up with the source as an index does. Integers become floats. For a graph that
    stays, `Graph` is faster.

    >>> gw.scatter.gather_add([0, 0, 2], [1, 2, 0], [5.0, 6.0, 7.0], 3, weights=[1, 10, 2])
    array([76.,  0., 10.])
    """
    options = options_of(axis, out_of_range, deterministic)
    return dispatch(
        _gather_add, "gather_add", (index, picks), source, weights, (size, None), options
    )


def _gather_add(
    indices: Any, source: AnyArray, weights: AnyArray, sizes: Any, options: Options
) -> AnyArray:
    with Call(source, indices, weights, keeps=HALVES) as call:
        both, size = [index_of(call, index) for index in indices], count("size", sizes[0])
        return _sum(call, source, weights, lambda x, w: _core.gather_add(both, x, w, size, options))


def _sum(
    call: Call, source: AnyArray, weights: AnyArray, run: Callable[[Value, Value | None], Tensor]
) -> AnyArray:
    values: Value = call.take(source)
    if KIND[computed_in(values.dtype)] <= INTEGER:
        values = cast(values, "float64" if call.device.supports_float64 else "float32")
    if weights is None:
        return call.give(run(values, None))
    dtype = computed_in(values.dtype)
    factors: Value = array_as(call, weights, dtype, "weights")
    if computed_in(factors.dtype) != dtype:
        factors = coerce(cast(factors, computed_in(factors.dtype)), dtype, "weights")
    return call.give(run(values, factors))


class Graph(Described):
    """The edges from the entries `picks` of a source to the bins `index`, checked and sorted once.

    The source has `source_size` entries, by default as many as there are bins.

    >>> graph = gw.scatter.Graph([0, 0, 1], [1, 2, 0], 2, 3, axis=0)
    >>> graph.gather_add([[5.0, 1.0], [6.0, 1.0], [7.0, 1.0]], weights=[1, 1, 2])
    array([[13.,  2.],
           [10.,  2.]])
    """

    __module__ = "gridwave.scatter"
    __slots__ = ("_edges", "_held", "_home", "_options", "_sizes")

    def __init__(
        self,
        index: AnyArray,
        picks: AnyArray,
        size: int,
        source_size: int | None = None,
        *,
        axis: int = -1,
        out_of_range: OutOfRange = "error",
        deterministic: bool = False,
    ) -> None:
        entries = size if source_size is None else source_size
        self._sizes = count("size", size), count("source_size", entries)
        self._options = options_of(axis, out_of_range, deterministic)
        self._held: Held | Learnt
        if framework := framework_of(index, picks):
            self._held = Learnt(framework.NAME, framework.keep((index, picks)))
            return
        with Call(index, picks) as call:
            both = [index_of(call, own) for own in (index, picks)]
            self._edges = edges = _core.Edges(both, self._sizes, self._options)
            self._held = Held([Kept(own, call) for own in edges.indices()], lambda _: edges)
            self._home = call.home
        # In the graph's own indices, -1 stands for no end.
        self._options = self._options[0], "drop", self._options[2]

    _restore = __init__

    def _description(self) -> dict[str, Any]:
        held = self._held
        both = (
            held.given
            if isinstance(held, Learnt)
            else [stored(self._home, own) for own in held.tensors]
        )
        names = "index", "picks", "size", "source_size", "axis", "out_of_range", "deterministic"
        return dict(zip(names, (*both, *self._sizes, *self._options), strict=True))

    def gather_add(self, source: AnyArray, *, weights: AnyArray = None) -> AnyArray:
        """As the function of this name."""
        if not is_compiling() and type(self._held) is Held:
            library, axis = BY_TYPE.get(type(source)), self._options[0]
            if (result := self._edges.directly(library, source, weights, axis, False)) is not None:
                return result
            if library is not None and library.tracer(source) == "torch":
                run = functools.partial(self._edges.directly, library)
                result = named("torch").record_linear(
                    run, self._adjoint, source, weights, axis, False
                )
                if result is not None:
                    return result
        if framework := framework_of(source, weights, self._held):
            return framework.call(
                "gather_add", self._held, source, weights, self._sizes, self._options
            )
        with Call(source, weights, home=self._home, keeps=HALVES) as call:
            return _sum(call, source, weights, self._edges.gather_add)

    def _adjoint(self, cotangent: Any, weights: Any) -> Any:
        library, axis = BY_TYPE.get(type(cotangent)), self._options[0]
        if (result := self._edges.directly(library, cotangent, weights, axis, True)) is not None:
            return result
        arguments = self._held, cotangent, weights, self._sizes, self._options
        return named("torch").call("gather_add", *arguments, True)
