"""The plan interface that FINUFFT and cuFINUFFT share."""

from collections.abc import Mapping
from typing import Any

from cases import Row
from peers.problems import Call, Problem


def guru_call(plan_class: Any, problem: Problem, row: Row, options: Mapping[str, float]) -> Call:
    """The default signs are those of the references: plus for type 1, and minus for type 2."""
    case = row.case
    plan = plan_class(
        row.nufft_type,
        case.size,
        n_trans=case.batch,
        eps=case.tolerance,
        dtype=case.dtype,
        **options,
    )
    plan.setpts(*problem.points)

    def call() -> None:
        if row.is_cold:
            plan.setpts(*problem.points)
        plan.execute(problem.input, out=problem.output)

    return call
