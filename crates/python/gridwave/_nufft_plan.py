"""What the three kinds of NUFFT plan do alike."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gridwave import _core, _planning, _points
from gridwave._arguments import count, length_of, several
from gridwave._call import Call, Home
from gridwave._core import NufftPlan
from gridwave._described import Described, stored
from gridwave._expr import Callback
from gridwave._frameworks import dispatch, framework_of, is_compiling
from gridwave._held import Held, Learnt
from gridwave._libraries import BY_TYPE
from gridwave._nufft_call import transform
from gridwave._types import AnyArray, precision_of

if TYPE_CHECKING:
    from typing_extensions import Self


class Planned(Described):
    """A plan that serves values of either precision.

    That of `dtype`, or else of the points, is planned at once, and the other when it is first used.
    """

    __slots__ = ("_held", "_home", "_job")

    def _prepare(self, given: tuple[Any, ...], dtype: Any, job: Mapping[str, Any]) -> None:
        """The points and any frequencies are `given`. The `job` has the other arguments."""
        rank = None if job["grid"] is None else length_of(job["grid"])
        if framework := framework_of(given):
            self._describe(job, _points.rank_of(given[0], rank), dtype)
            self._held: Held | Learnt = Learnt(framework.NAME, framework.keep(given))
            if not is_compiling():
                framework.call("sort", self._held, self._job)
            return
        with Call(*given) as call:
            sides = _points.stacked(call, given, rank)
            options = self._describe(job, sides[0].shape[-2], dtype)
            if self._job["precision"] is None:
                self._job["precision"] = (
                    sides[0].dtype if call.device.supports_float64 else "float32"
                )
            elif dtype is None and not call.device.supports_float64:
                raise _core.UnsupportedError(
                    f"a tolerance of {options['tolerance']:g} needs float64, which {call.device} "
                    "lacks; ask for 1e-6 or more, or use another device"
                )
            held = _planning.hold(call, sides, job["kind"], self._job["grid"] or (), options)
            held.plan(self._job["precision"])
        self._held = held
        self._home: Home = call.home

    def _describe(self, job: Mapping[str, Any], rank: int, dtype: Any) -> dict[str, Any]:
        options = _planning.options_of(job, rank)
        is_fine = (
            options["tolerance"] is not None
            and options["tolerance"] < _planning.LEAST_SINGLE_TOLERANCE
        )
        name = "shape" if job["kind"] == "cells" else "modes"
        self._job = {
            **options,
            "kind": job["kind"],
            "grid": None if job["grid"] is None else tuple(several(count, name, job["grid"], rank)),
            "period": options["periods"],
            "precision": precision_of(dtype)
            if dtype is not None
            else "float64"
            if is_fine
            else None,
        }
        return options

    def _with_points(self, *given: Any) -> Self:
        """A plan with the same options."""
        twin, job = object.__new__(type(self)), self._job
        kind, grid, precision = job["kind"], job["grid"], job["precision"]
        library = None if is_compiling() else _points.library_of_points(given[0])
        if library is not None and kind != "frequencies" and precision is not None:
            how = grid, kind == "cells", precision == "float64", job
            if (made := NufftPlan.periodic_directly(library, given[0], *how)) is not None:
                call = Call(home=(library, made[1].device))
                held = _planning.hold(call, [made[1]], kind, grid, job)
                held.compiled[precision] = made[0]
                twin._held, twin._home, twin._job = held, call.home, job
                return twin
        twin._prepare(given, precision, job)
        return twin

    def _replace(self, *given: Any) -> None:
        """Plans for other points. A failure leaves the plan as it was."""
        twin = self._with_points(*given)
        self._held, self._job = twin._held, twin._job
        if isinstance(self._held, Held):
            self._home = twin._home

    def _description(self) -> dict[str, Any]:
        if isinstance(self._held, Learnt):
            sides = self._held.given
        else:
            sides = [
                tuple(stored(self._home, axis) for axis in _points.unstacked(side))
                for side in self._held.tensors
            ]
        shared = {name: self._job[name] for name in ("tolerance", "deterministic", "batch")}
        return {
            **dict(zip(("points", "frequencies"), sides, strict=False)),
            **shared,
            "dtype": self._job["precision"],
        }

    def _known(self) -> Held:
        if isinstance(self._held, Held):
            return self._held
        if self._held.latest is None:
            raise TypeError("this plan's points are traced, so nothing is planned before it runs")
        return self._held.latest[1]

    def _first(self) -> NufftPlan:
        """The compiled plan that was made at once."""
        plan: NufftPlan = next(iter(self._known().compiled.values()))
        return plan

    def _run(
        self,
        from_points: bool,
        values: AnyArray,
        plus: bool,
        out: AnyArray,
        load: Callback | None = None,
        store: Callback | None = None,
    ) -> AnyArray:
        held = self._held
        if (
            out is None
            and load is None
            and store is None
            and type(held) is Held
            and not is_compiling()
        ):
            result = _planning.run_directly(
                held, from_points, BY_TYPE.get(type(values)), values, plus
            )
            if result is not None:
                return result
        job = {**self._job, "from_points": from_points, "plus": plus}
        return dispatch(
            self._plainly, "nufft", values, held, out, job, {"load": load, "store": store}
        )

    def _plainly(self, *arguments: Any) -> AnyArray:
        return transform(*arguments, home=self._home)  # type: ignore[misc]

    @property
    def device(self) -> _core.Device:
        """The device of the points, on which the plan runs."""
        return self._known().tensors[0].device
