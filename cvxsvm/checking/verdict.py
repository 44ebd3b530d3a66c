"""`check`: the verdict, and the report around it."""

from dataclasses import replace

import numpy as np

from cvxsvm._util.validation import as_number
from cvxsvm.certificate import Certificate, certify
from cvxsvm.checking import wording
from cvxsvm.checking.diagnosis import diagnose
from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.checking.report import Cause, Report
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import HasAnswer, NuSVCProblem, Problem, as_answer, as_problem

_LARGEST = 1e150  # The square of anything larger overflows.


@np.errstate(all="ignore")  # A wild answer may overflow; its measures then fail.
def check(
    problem: Problem, answer: HasAnswer, *, kkt_tol: float = 2e-3, gap_tol: float | None = None
) -> Report:
    """Judge another solver's answer to `problem`, and if it is wrong say why.

    A dual answer passes if its multipliers are feasible and every optimality condition holds to
    `kkt_tol`, in units of the margin or of the spread of y; and, if `gap_tol` is given, its
    relative gap is no larger. A primal-only answer passes if its objective is within `gap_tol`
    (by default 1e-3) of the optimum, relatively.
    """
    case = Evaluation(
        as_problem(problem),
        as_answer(answer),
        as_number(kkt_tol, "kkt_tol"),
        None if gap_tol is None else as_number(gap_tol, "gap_tol"),
    )
    if fault := _malformed(case):
        return Report(verdict="fail", subject=problem.title(), causes=(Cause("infeasible", fault),))
    wrong = case.verdict in ("fail", "low_precision")
    return Report(
        verdict=case.verdict,
        subject=problem.title(),
        measures=case.measures,
        causes=diagnose(case) if wrong else (),
        worst_rows=wording.worst_rows(case) if wrong else (),
        notes=tuple(wording.notes(case)),
        certificate=_tightest_certificate(case),
    )


def _malformed(case: Evaluation) -> str | None:
    """Why the answer is not a point of the problem at all."""
    for name, value in case.answer.parts().items():
        if value is not None and (bad := np.flatnonzero(~(np.abs(value) <= _LARGEST))).size:
            place = f"{name}[{bad[0]}]" if np.ndim(value) else name
            return f"{place} is {np.ravel(value)[bad[0]]}."
    try:
        _ = case.point
    except InvalidProblemError as error:
        return str(error)
    return None


def _tightest_certificate(case: Evaluation) -> Certificate:
    """A primal-only answer borrows our multipliers, so that its gap is its own error."""
    if case.is_dual or not case.solved or (best := case.reference) is None:
        return case.certificate
    completed = replace(case.answer, coef=best.coef, support=None)
    if isinstance(case.problem, NuSVCProblem):
        coef = best.coef * best.divisor / case.margin
        completed = replace(completed, coef=coef, rho=-(case.point.t or 0.0))
    return certify(case.problem, completed)
