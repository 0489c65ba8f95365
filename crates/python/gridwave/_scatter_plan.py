"""The plan of a scatter, which `gridwave.scatter` exports."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from gridwave import _core
from gridwave._arguments import axis_of, count
from gridwave._attached import mask_of, zero_filled
from gridwave._call import Call
from gridwave._described import Described, stored
from gridwave._frameworks import framework_of, is_compiling, named
from gridwave._held import Held, Kept, Learnt
from gridwave._scatter_call import OutOfRange, combine, directly, index_of, options_of, wide
from gridwave._types import HALVES, AnyArray

if TYPE_CHECKING:
    from typing_extensions import Self


class Plan(Described):
    """An index that is checked and sorted once. Its calls never wait for the device.

    Its methods are the functions of the same names.

    >>> groups, values = gw.scatter.Plan([0, 1, 0], 2), [1.0, 5.0, 3.0]
    >>> groups.gather(groups.mean(values))
    array([2., 5., 2.])
    >>> groups.add(values), groups.bincount()
    (array([4., 5.]), array([2, 1]))
    >>> groups.min(values), groups.max(values), groups.assign(values)
    (array([1., 5.]), array([3., 5.]), array([3., 5.]))
    >>> groups.argmin(values), groups.argmax(values)
    (array([0, 1]), array([2, 1]))
    >>> groups.softmax([0.0, 5.0, 0.0]), groups.logsumexp([0.0, 5.0, -np.inf])
    (array([0.5, 1. , 0.5]), array([0., 5.]))
    """

    __module__ = "gridwave.scatter"
    __slots__ = ("_held", "_home", "_options", "_plan", "_shape", "_size")

    def __init__(
        self,
        index: AnyArray,
        size: int,
        *,
        axis: int = -1,
        out_of_range: OutOfRange = "error",
        deterministic: bool = False,
    ) -> None:
        self._size, self._options = (
            count("size", size),
            options_of(axis, out_of_range, deterministic),
        )
        self._held: Held | Learnt
        #: A plan of a traced index has none, which no usual call takes.
        self._plan: Any = None
        if framework := framework_of(index):
            self._held = Learnt(framework.NAME, framework.keep(index))
            return
        with Call(index) as call:
            self._hold(call, _core.ScatterPlan(index_of(call, index), self._size, self._options))

    @classmethod
    def from_offsets(
        cls, offsets: AnyArray, *, axis: int = -1, deterministic: bool = False
    ) -> Self:
        """For values in the order of their bins, of which `i` has `offsets[i]` to `offsets[i + 1]`.

        These are the row pointers of a CSR matrix. They start at 0, and must not be traced.

        >>> gw.scatter.Plan.from_offsets([0, 2, 2, 3]).add([1.0, 5.0, 3.0])
        array([6., 0., 3.])
        """
        if framework_of(offsets):
            raise TypeError("the offsets are traced, but decide a shape; make the plan beforehand")
        plan = object.__new__(cls)
        plan._options = options_of(axis, "drop", deterministic)
        with Call(offsets) as call:
            plan._hold(call, _core.ScatterPlan.from_offsets(index_of(call, offsets), plan._options))
        return plan

    def _hold(self, call: Call, plan: _core.ScatterPlan) -> None:
        index = plan.index()
        self._plan, self._held = plan, Held([Kept(index, call)], lambda _: plan)
        self._home, self._shape, self._size = call.home, index.shape, plan.size
        # In the plan's own index, -1 stands for no bin.
        self._options = self._options[0], "drop", self._options[2]

    _restore = __init__

    def _description(self) -> dict[str, Any]:
        index = (
            self._held.given
            if isinstance(self._held, Learnt)
            else stored(self._home, self._plan.index())
        )
        return {"index": index, **self._own_options()}

    def _own_options(self) -> dict[str, Any]:
        return {
            "size": self._size,
            **dict(zip(("axis", "out_of_range", "deterministic"), self._options, strict=True)),
        }

    def _scatter(self, name: str, values: AnyArray, into: AnyArray) -> AnyArray:
        if (
            result := directly(name, self._plan, values, self._size, into, self._options)
        ) is not None:
            return result
        if framework := framework_of(values, into, self._held):
            return framework.call(
                "scatter", name, self._held, values, self._size, into, self._options
            )
        if mask_of(values) is not None:
            index, values = unmasked(self, None, values)
            return Plan(index, **self._own_options())._scatter(name, values, into)
        with Call(values, into, home=self._home, keeps=HALVES) as call:
            scatter = functools.partial(self._plan.scatter, name)
            return combine(call, name, values, self._shape, into, scatter)

    def add(self, values: AnyArray, *, into: AnyArray = None) -> AnyArray:
        """The sum of each bin's values."""
        return self._scatter("add", values, into)

    def min(self, values: AnyArray, *, into: AnyArray = None) -> AnyArray:
        """The least of each bin's values."""
        return self._scatter("min", values, into)

    def max(self, values: AnyArray, *, into: AnyArray = None) -> AnyArray:
        """The greatest of each bin's values."""
        return self._scatter("max", values, into)

    def mean(self, values: AnyArray, *, into: AnyArray = None) -> AnyArray:
        """The mean of each bin's values."""
        return self._scatter("mean", values, into)

    def assign(self, values: AnyArray, *, into: AnyArray = None) -> AnyArray:
        """The last of each bin's values."""
        return self._scatter("assign", values, into)

    def argmin(self, values: AnyArray) -> AnyArray:
        """The position of each bin's least value."""
        return self._scatter("argmin", values, None)

    def argmax(self, values: AnyArray) -> AnyArray:
        """The position of each bin's greatest value."""
        return self._scatter("argmax", values, None)

    def softmax(self, values: AnyArray) -> AnyArray:
        """The exponential of each value over the sum of those in its bin."""
        return self._scatter("softmax", values, None)

    def logsumexp(self, values: AnyArray) -> AnyArray:
        """The logarithm of the sum of the exponentials in each bin."""
        return self._scatter("logsumexp", values, None)

    def bincount(self, *, weights: AnyArray = None) -> AnyArray:
        """How often the index names each bin, or the sum of their `weights`."""
        if weights is not None:
            return self.add(weights)
        if framework := named("torch") if is_compiling() else framework_of(self._held):
            return framework.call("bincount", self._held, self._size, self._options)
        with Call(home=self._home) as call:
            return call.give(wide(self._plan.bincount()))

    def gather(self, source: AnyArray) -> AnyArray:
        """The entries of `source` that the index picks."""
        if (result := directly("gather", self._plan, source, 0, None, self._options)) is not None:
            return result
        if framework := framework_of(source, self._held):
            return framework.call("gather", self._held, source, self._size, self._options)
        with Call(source, home=self._home, keeps=HALVES) as call:
            return call.give(self._plan.gather(call.take(source)))


def unmasked(plan: Plan, index_mask: Any, values: AnyArray) -> tuple[AnyArray, AnyArray]:
    """The plan's index with -1 where it or a value is masked, and the values without their mask."""
    if plan._home[1] != "cpu":
        raise _core.DeviceMismatchError(
            f"a masked array is on cpu but the index on {plan._home[1]}"
        )
    index, mask = np.asarray(_core.Loan(plan._plan.index())), mask_of(values)
    if index_mask is not None:
        index = np.where(index_mask, -1, index)
    if mask is None:
        return index, values
    if index.ndim == 1 and mask.ndim > 1:
        index = index.reshape(-1, *[1] * (mask.ndim - 1 - axis_of(plan._options[0], mask.ndim)))
    return np.where(mask, -1, index), zero_filled(values)
