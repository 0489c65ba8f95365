"""FINUFFT's plan interface."""

from __future__ import annotations

from typing import Any

import numpy as np

from gridwave import nufft
from gridwave._arguments import Shape, count, is_single
from gridwave._attached import check_bare
from gridwave._call import Call
from gridwave._described import Described
from gridwave._libraries import BY_TYPE
from gridwave._planning import complex_input, run
from gridwave._points import coordinates
from gridwave._promotion import coerce
from gridwave._types import COMPLEX_OF, AnyArray, Value, evaluated, precision_of
from gridwave.compat.finufft._options import Options, lengths_of


def check_flat(arrays: Any) -> None:
    for array in arrays:
        rank = array.ndim if hasattr(array, "ndim") else np.ndim(array)
        if rank != 1:
            raise ValueError(f"a coordinate array has {rank} axes where 1 is needed; flatten it")


def with_batch_of(call: Call, out: AnyArray, rank: int, data: Value, batch_axes: int) -> Value:
    """FINUFFT lets a single transform have a batch axis of 1 in only its input or its output."""
    extra = 0 if out is None else len(call.take(out).shape) - rank - batch_axes
    if extra == 1 and batch_axes == 0:
        return evaluated(data).reshape([1, *data.shape])
    if extra == -1 and data.shape[:batch_axes] == (1,):
        return evaluated(data).reshape(data.shape[1:])
    return data


class Plan(Described):
    """finufft.Plan and cufinufft.Plan. Without a `dtype`, it has the precision of its points.

    >>> plan = gw.compat.finufft.Plan(1, (8, 6), n_trans=3)
    >>> plan.setpts(np.zeros(100), np.zeros(100))
    >>> plan.execute(np.ones((3, 100), complex)).shape
    (3, 8, 6)
    >>> plan.execute_adjoint(np.ones((3, 8, 6), complex)).shape
    (3, 100)
    """

    __module__ = "gridwave.compat.finufft"
    __slots__ = ("_asked", "_dim", "_modes", "_n_trans", "_options", "_plan", "_precision", "_type")

    def __init__(
        self,
        nufft_type: int,
        n_modes_or_dim: Shape | None = None,
        n_trans: int = 1,
        eps: float = 1e-6,
        isign: int | None = None,
        dtype: Any = None,
        *,
        n_modes: Shape | None = None,
        **options: Any,
    ) -> None:
        if nufft_type not in (1, 2, 3):
            raise ValueError(f"nufft_type is {nufft_type!r}; use 1, 2 or 3")
        if (n_modes_or_dim is None) == (n_modes is None):
            raise TypeError("give the modes once, or for type 3 the number of dimensions")
        sizes = n_modes if n_modes_or_dim is None else n_modes_or_dim
        self._modes = tuple(lengths_of(sizes))
        self._dim = self._modes[0] if nufft_type == 3 and is_single(sizes) else len(self._modes)
        if self._dim not in (1, 2, 3):
            raise ValueError(f"there are {self._dim} dimensions; use 1, 2 or 3")
        self._type, self._n_trans = nufft_type, count("n_trans", n_trans)
        usual = -1 if nufft_type == 2 else 1
        self._options = Options(eps, usual if isign is None else isign, options)
        self._asked = None if dtype is None else precision_of(dtype)
        self._precision = self._asked or "float64"
        self._plan: nufft.Plan | nufft.Type3Plan | None = None

    def _description(self) -> dict[str, Any]:
        return {
            "plan": self._plan,
            "nufft_type": self._type,
            "n_modes_or_dim": self._dim if self._type == 3 else self._modes,
            "n_trans": self._n_trans,
            "dtype": self._asked,
            **self._options.description(),
        }

    def _restore(self, plan: nufft.Plan | nufft.Type3Plan | None, **description: Any) -> None:
        Plan.__init__(self, **description)
        self._plan, self._precision = (
            plan,
            self._precision if plan is None else plan._job["precision"],
        )

    @property
    def type(self) -> int:
        """1, 2 or 3."""
        return self._type

    @property
    def dtype(self) -> np.dtype[Any]:
        """The complex type of the data."""
        return np.dtype(COMPLEX_OF[self._precision])

    @property
    def dim(self) -> int:
        """The number of dimensions."""
        return self._dim

    @property
    def n_modes(self) -> tuple[int, ...]:
        """The number of modes on each axis. Type 3 has none."""
        return () if self._type == 3 else self._modes

    @property
    def n_trans(self) -> int:
        """The transforms of one `execute`."""
        return self._n_trans

    def setpts(
        self,
        x: AnyArray = None,
        y: AnyArray = None,
        z: AnyArray = None,
        s: AnyArray = None,
        t: AnyArray = None,
        u: AnyArray = None,
    ) -> None:
        """Sets the points, and for type 3 the frequencies. The plan keeps a copy of them."""
        sides = [(x, y, z)[: self._dim], (s, t, u)[: self._dim]][: 1 + (self._type == 3)]
        if any(axis is None for side in sides for axis in side):
            names = ["xyz"[: self._dim], "stu"[: self._dim]][: len(sides)]
            raise TypeError(f"this plan needs the coordinates {', '.join(''.join(names))}")
        check_bare(sides, "a coordinate")
        check_flat(axis for side in sides for axis in side)
        if self._plan is not None and self._asked and self._options.stream is None:
            with self._options.threads():
                self._plan = self._plan._with_points(*sides)
            return
        with self._options.threads(), Call(*sides) as call:
            self._options.join_stream(call)
            precision = self._asked or coordinates(call, sides[0])[0].dtype
            shared: dict[str, Any] = {"dtype": precision}
            shared["tolerance"] = self._options.tolerance(precision)
            if self._type == 3:
                self._plan = nufft.Type3Plan(sides[0], sides[1], **shared)
            else:
                order = self._options.mode_order
                self._plan = nufft.Plan(sides[0], self._modes, mode_order=order, **shared)
        self._precision = precision

    def _run(self, from_points: bool, sign: int, data: AnyArray, out: AnyArray) -> AnyArray:
        plan = self._plan
        if plan is None:
            raise RuntimeError("the plan has no points; call setpts first")
        dtype, library = COMPLEX_OF[self._precision], BY_TYPE.get(type(data))
        compiled = plan._known().plan(dtype)
        item = 1 if from_points or self._type == 3 else self._dim
        is_usual = out is None and library is not None and self._options.stream is None
        if is_usual and (getattr(data, "shape", ())[:-item] or (1,)) == (self._n_trans,):
            with self._options.threads():
                result = compiled.run_directly(from_points, library, data, sign > 0)
            if result is not None:
                return result
        with self._options.threads(), Call(data, out, home=plan._home) as call:
            self._options.join_stream(call)
            value = coerce(complex_input(call, data, self._precision), dtype, "data")
            batch = value.shape[:-item]
            if (batch or (1,)) != (self._n_trans,):
                raise ValueError(
                    f"data has the shape {value.shape}, but n_trans is {self._n_trans}"
                )
            rank = self._dim if from_points and self._type != 3 else 1
            value = with_batch_of(call, out, rank, value, len(batch))
            return run(call, compiled, value, {"from_points": from_points, "plus": sign > 0}, out)

    def execute(self, data: AnyArray, out: AnyArray = None) -> AnyArray:
        """The transform of `data`, which has a leading axis of `n_trans` unless that is 1."""
        return self._run(self._type != 2, self._options.sign, data, out)

    def execute_adjoint(self, data: AnyArray, out: AnyArray = None) -> AnyArray:
        """The adjoint of `execute`."""
        return self._run(self._type == 2, -self._options.sign, data, out)
