"""`check`: the verdict, and the report around it."""

from dataclasses import replace
from typing import Any

import numpy as np

from cvxsvm.certificate import Certificate, certify
from cvxsvm.checking import wording
from cvxsvm.checking.diagnosis import diagnose, misnumbered
from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.checking.lost_digits import FLOAT32_KERNEL, right_in_float32
from cvxsvm.checking.marks import Marks
from cvxsvm.checking.report import Cause, Report, worst
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import as_answer, as_problem

_LARGEST = 1e150  # The square of anything larger overflows.


@np.errstate(all="ignore")  # A wild answer may overflow; its measures then fail.
def check(
    problem: Any,
    answer: Any,
    *,
    kkt_tol: float | None = None,
    f_tol: float | None = None,
    gap_tol: float | None = None,
    strict: bool = False,
) -> Report:
    """Judge another solver's answer to `problem`, and if it is wrong say why.

    It passes if it meets either of the first two marks. Tightening one tightens the other in
    proportion, unless both are given.

    problem: a problem or a formulation. A changed one has a rule of its own, with the same marks.
    answer: an `Answer` or a solution. A machine for several classes takes a list of answers.
    kkt_tol: by default 2e-3. The answer is the exact optimum of a problem whose margins differ by
        at most this many units. docs/checking.md defines the unit; it is 1 for a usual classifier.
    f_tol: by default 1e-2. f is within this many units of an optimal model at each training row.
    gap_tol: a further mark for the relative duality gap. For an answer without multipliers it
        bounds the objective's excess over the optimum, and replaces the other two unless they are
        tightened.
    strict: for accurate solvers. Both marks become 1e-8, and b must be given.
    """
    marks = Marks.of(kkt_tol, f_tol, gap_tol, strict)
    if getattr(problem, "changed", False):
        from cvxsvm.checking.changed import check_changed  # Only now: it imports CVXPY.

        return check_changed(problem, answer, marks)
    problem = as_problem(getattr(problem, "problem", problem), convex=False)
    case = Evaluation(problem, as_answer(answer), marks)
    if fault := _malformed(case):
        causes = (*misnumbered(case), Cause("infeasible", fault))
        return Report(verdict="fail", subject=problem.title(), causes=causes)
    verdict, causes = worst(case.measures), ()
    if verdict == "fail" and right_in_float32(case):
        verdict, causes = "low_precision", (FLOAT32_KERNEL,)
    elif verdict == "fail":
        causes = diagnose(case)
    elif verdict == "pass" and case.form.gram.refusal:
        verdict = "stationary"
    return Report(
        verdict=verdict,
        subject=problem.title(),
        measures=wording.shown_measures(case),
        f_error=wording.f_error(case),
        causes=causes,
        worst_rows=wording.worst_rows(case) if causes else (),
        notes=tuple(wording.notes(case, verdict)),
        certificate=None if case.form.gram.refusal else _tightest_certificate(case),
    )


def _malformed(case: Evaluation) -> str | None:
    """Why the answer is not a point of the problem at all, or is too little to judge."""
    for name, value in case.answer.parts().items():
        if value is not None and (bad := np.flatnonzero(~(np.abs(value) <= _LARGEST))).size:
            place = f"{name}[{bad[0]}]" if np.ndim(value) else name
            return f"{place} is {np.ravel(value)[bad[0]]}."
    try:
        point = case.point
    except InvalidProblemError as error:
        return str(error)
    if point.divisor < 0:
        return f"rho is a margin, and cannot be {point.divisor:g}."
    if case.marks.strict and point.b is None and case.problem.intercept != "none":
        return "The answer has no b, which a strict check requires."
    if point.coef is None and case.form.gram.refusal:
        return "With an indefinite kernel only multipliers can be judged. Give alpha or coef."
    return None


def _tightest_certificate(case: Evaluation) -> Certificate:
    """A primal-only answer borrows our multipliers, so that its gap is its own error."""
    if case.is_dual or not case.solved or (best := case.reference) is None:
        return case.certificate
    completed = replace(case.answer, coef=best.coef * best.divisor / case.divisor, support=None)
    if case.problem.divides:
        completed = replace(completed, rho=-case.point.t)
    return certify(case.problem, completed)
