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
    evaluation = Evaluation(
        as_problem(problem),
        as_answer(answer),
        as_number(kkt_tol, "kkt_tol"),
        None if gap_tol is None else as_number(gap_tol, "gap_tol"),
    )
    if fault := _malformed(evaluation):
        return Report(verdict="fail", subject=problem.title(), causes=(Cause("infeasible", fault),))
    wrong = evaluation.verdict in ("fail", "low_precision")
    return Report(
        verdict=evaluation.verdict,
        subject=problem.title(),
        measures=evaluation.measures,
        causes=diagnose(evaluation) if wrong else (),
        worst_rows=wording.worst_rows(evaluation) if wrong else (),
        notes=tuple(wording.notes(evaluation)),
        certificate=_tightest_certificate(evaluation),
    )


def _malformed(evaluation: Evaluation) -> str | None:
    """Why the answer is not a point of the problem at all."""
    for name, value in vars(evaluation.answer).items():
        if value is not None and (bad := np.flatnonzero(~(np.abs(value) <= _LARGEST))).size:
            place = f"{name}[{bad[0]}]" if np.ndim(value) else name
            return f"{place} is {np.ravel(value)[bad[0]]}."
    try:
        _ = evaluation.point
    except InvalidProblemError as error:
        return str(error)
    return None


def _tightest_certificate(evaluation: Evaluation) -> Certificate:
    """A primal-only answer borrows our multipliers, so that its gap is its own error."""
    if evaluation.is_dual or not evaluation.solved or (best := evaluation.reference) is None:
        return evaluation.certificate
    completed = replace(evaluation.answer, coef=best.coef, support=None)
    if isinstance(evaluation.problem, NuSVCProblem):
        coef = best.coef * best.divisor / evaluation.margin
        completed = replace(completed, coef=coef, rho=-(evaluation.point.t or 0.0))
    return certify(evaluation.problem, completed)
