"""The plan interface that FINUFFT and cuFINUFFT share."""

from collections.abc import Mapping
from typing import Any

from cases import Row
from peers.problems import Call, Problem


def guru_call(plan_class: Any, problem: Problem, row: Row, options: Mapping[str, float]) -> Call:
    """The default signs are those of the references: minus for type 2, and otherwise plus."""
    case = row.case
    plan = plan_class(
        row.nufft_type,
        len(case.size) if row.nufft_type == 3 else case.size,
        n_trans=case.batch,
        eps=case.tolerance,
        dtype=case.dtype,
        **options,
    )
    frequencies = dict(zip("stu", problem.frequencies, strict=False))
    plan.setpts(*problem.points, **frequencies)

    def call() -> None:
        if row.is_cold:
            plan.setpts(*problem.points, **frequencies)
        plan.execute(problem.input, out=problem.output)

    return call
