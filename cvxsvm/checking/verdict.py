"""`check`: the verdict, and the report around it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvxsvm._util.workers import as_finished
from cvxsvm.certificate import Certificate, certify
from cvxsvm.checking import wording
from cvxsvm.checking.black_box import BlackBox, too_little
from cvxsvm.checking.black_box_report import report_on
from cvxsvm.checking.diagnosis import diagnose, misnumbered
from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.checking.lost_digits import FLOAT32_KERNEL, right_in_float32
from cvxsvm.checking.marks import Marks
from cvxsvm.checking.outputs import OtherRows, held_to_outputs, unusable, with_intercept_of
from cvxsvm.checking.report import Cause, Report, worst
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import Answer, MulticlassProblem, Problem, as_answer, as_problem
from cvxsvm.problems.part_answers import in_own_rows, whole_answers
from cvxsvm.problems.shared_rows import share_again


def check(
    problem: Any,
    answer: Any,
    *,
    kkt_tol: float | None = None,
    f_tol: float | None = None,
    gap_tol: float | None = None,
    strict: bool = False,
    n_jobs: int | None = None,
) -> Report:
    """Judge another solver's answer to `problem`, and if it is wrong say why.

    It passes if it meets either of the first two marks. Tightening one tightens the other in
    proportion, unless both are given.

    Args:
        problem: a problem or a formulation. A changed one has a rule of its own, with the same
            marks. A `MulticlassProblem` has the verdict of its worst part.
        answer: an `Answer` or a solution. Several classes take a list with an answer for each
            part, a dict of them by the parts' `key`, or one `Answer` with only `decision`.
        kkt_tol: by default 2e-3. The answer is the exact optimum of a problem whose margins differ
            by at most this many units. docs/checking.md defines the unit; it is usually 1.
        f_tol: by default 1e-2. f is within this many units of an optimal model at each training
            row.
        gap_tol: a further mark for the relative duality gap. For an answer without multipliers it
            bounds the objective's excess over the optimum, and replaces the other two unless they
            are tightened.
        strict: for accurate solvers. Both marks become 1e-8, and b must be given.
        n_jobs: how many joblib workers share the parts of a `MulticlassProblem`, as in `solve`.
    """
    marks = Marks.of(kkt_tol, f_tol, gap_tol, strict)
    if isinstance(problem, MulticlassProblem):
        return _check_parts(problem, answer, marks, n_jobs)
    return _check(marks, problem, answer)


def check_each(
    claims: Sequence[tuple[Any, ...]], marks: Marks, n_jobs: int | None = None
) -> list[Report]:
    """A report for each (problem, answer). The reports share the rows of their problems."""
    reports = {}
    for k, report in as_finished(_check, [(marks, *it) for it in claims], n_jobs):
        if report.certificate is not None and isinstance(problem := claims[k][0], Problem):
            share_again(report.certificate.pair.form.gram, problem.form.gram)
        reports[k] = report
    return [reports[k] for k in range(len(claims))]


def _check_parts(
    problem: MulticlassProblem, given: Any, marks: Marks, n_jobs: int | None
) -> Report:
    reports, claims = {}, {}
    answers = dict(zip(problem.parts, whole_answers(problem, given), strict=True))
    for part, answer in answers.items():
        f = answer.decision
        at_all_rows = f is not None and f.shape == problem.y.shape
        others = OtherRows(problem, part.rows, f) if at_all_rows else None
        try:
            claims[part] = part.problem, in_own_rows(problem, part, answer), others
        except InvalidProblemError as error:
            reports[part] = _refused(part.problem, str(error))
    for part, report in zip(claims, check_each([*claims.values()], marks, n_jobs), strict=True):
        in_whole = tuple((int(part.rows[row]), text) for row, text in report.worst_rows)
        reports[part] = replace(report, worst_rows=in_whole)
    return Report.combine({part.name: reports[part] for part in problem.parts}, problem.title())


@np.errstate(all="ignore")  # A wild answer may overflow; its measures then fail.
def _check(marks: Marks, problem: Any, given: Any, others: OtherRows | None = None) -> Report:
    if getattr(problem, "changed", False):
        from cvxsvm.checking.changed import check_changed  # Only now: it imports CVXPY.

        return check_changed(problem, given, marks)
    problem, given = (
        as_problem(getattr(problem, "problem", problem), convex=False),
        as_answer(given),
    )
    if fault := unusable(given, problem.form.gram.size):
        return _refused(problem, fault)
    if given.decision is not None and not given.has_model:
        if fault := too_little(problem, given, marks):
            return _refused(problem, fault)
        case: Evaluation = (box := BlackBox(problem, given, marks))
        report = report_on(box)
    else:
        try:
            case = Evaluation(problem, replace(given.by_number(problem), decision=None), marks)
        except InvalidProblemError as error:
            return _refused(problem, str(error))
        if fault := _malformed(case, given):
            return _refused(problem, fault, misnumbered(case))
        case = with_intercept_of(given.decision, case)
        report = held_to_outputs(case, given, _judged(case))
    if given.decision is None or report.verdict == "fail":
        return report
    others = others or OtherRows(problem, np.arange(given.decision.size), given.decision)
    return report.failed(cause) if (cause := others.fault(case)) else report


def _refused(problem: Problem, fault: str, causes: tuple[Cause, ...] = ()) -> Report:
    causes = (*causes, Cause("infeasible", fault))
    return Report(verdict="fail", subject=problem.title(), causes=causes)


def _judged(case: Evaluation) -> Report:
    causes: tuple[Cause, ...] = ()
    verdict = worst(case.measures)
    if verdict == "fail" and right_in_float32(case):
        verdict, causes = "low_precision", (FLOAT32_KERNEL,)
    elif verdict == "fail":
        causes = diagnose(case)
    elif verdict == "pass" and case.form.gram.refusal:
        verdict = "stationary"
    return Report(
        verdict=verdict,
        subject=case.problem.title(),
        measures=wording.shown_measures(case),
        f_error=wording.f_error(case),
        causes=causes,
        worst_rows=wording.worst_rows(case) if causes else (),
        notes=tuple(wording.notes(case, verdict)),
        certificate=None if case.form.gram.refusal else _tightest_certificate(case),
    )


def _malformed(case: Evaluation, given: Answer) -> str | None:
    """Why the answer is not a point of the problem at all, or is too little to judge."""
    try:
        point = case.point
    except InvalidProblemError as error:
        return str(error)
    if point.divisor < 0:
        return f"rho is a margin, and cannot be {point.divisor:g}."
    lacks_b = point.b is None and given.decision is None and case.problem.intercept != "none"
    if case.marks.strict and lacks_b:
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
