"""`analyze_uniqueness`: proofs, the cheapest first. What none of them reaches is None."""

from contextlib import suppress
from typing import Any, overload

import numpy as np

from cvxsvm.certificate.certify import F_TOL, TOL
from cvxsvm.errors import InvalidProblemError, NotCertifiedError
from cvxsvm.formulations import Formulation
from cvxsvm.problems import Problem
from cvxsvm.solution import Solution
from cvxsvm.solver import solve
from cvxsvm.solver.backends import exclusive
from cvxsvm.solver.modified import ModifiedSolution
from cvxsvm.uniqueness.changed import ChangedUniqueness
from cvxsvm.uniqueness.proofs import PROOFS, QUESTIONS, Finding, Findings, Question
from cvxsvm.uniqueness.report import Uniqueness

_CLEAR = 1e-6  # Relatively, a distance from a bound that is not rounding.


@overload
def analyze_uniqueness(solution: Solution | Problem) -> Uniqueness: ...


@overload
def analyze_uniqueness(solution: ModifiedSolution | Formulation) -> Any: ...


def analyze_uniqueness(solution: Any) -> Any:
    """Decide whether b is unique, whether α is, and whether w = 0; for a changed problem, whether
    w, b and α are unique.

    A problem or a formulation is solved first, and so is one whose solution is too rough.

    Args:
        solution: a solution, or a problem or formulation to be solved first.
    """
    if isinstance(solution, Formulation):
        solution = solve(solution)
    if isinstance(solution, ModifiedSolution):
        return ChangedUniqueness(solution)
    solution = _accurate(solution)
    findings: Findings = {}
    with exclusive(), np.errstate(all="ignore"):
        for proof in PROOFS:
            if wanted := set(QUESTIONS) - findings.keys():
                findings = proof(solution, wanted) | findings
    if solution.problem.form.gram.centre is not None:
        findings |= _b_with_the_centre(findings)
    return Uniqueness(
        solution, {it: findings.get(it) or _undecided(solution, it) for it in QUESTIONS}
    )


def _b_with_the_centre(findings: Findings) -> Findings:
    """The proofs concern b + m·β, where m centres the matrix. So b itself may vary with α."""
    b, dual = (findings.get(it, Finding(None, "")) for it in QUESTIONS[:2])
    if b.value is not True or dual.value is True:
        return {}
    return {
        "b_unique": Finding(None, "it is unique for each α, but may differ from one to another")
    }


def _undecided(solution: Solution, question: Question) -> Finding:
    """Which way floats lean is said in words, and is never the verdict."""
    if not solution.certified:
        return Finding(None, "no accurate solution was found")
    form, a, leaning = solution.problem.form, solution.certificate.multipliers, ""
    free = np.minimum(a, form.U - a) > _CLEAR * np.minimum(form.U, a.max())
    rows = np.unique(form.rows[free])
    rank = min(
        np.unique(form.gram.originals()[rows]).size, (form.gram.feature_count or rows.size) + 2
    )
    if question == "b_unique" and form.groups[:, free].any(axis=1).all():
        leaning = "; it leans to unique, since a computed α lies well inside its box"
    if question == "dual_unique" and rows.size > rank:
        leaning = "; it leans to not unique, since the free support vectors are dependent"
    return Finding(None, "not proved either way" + leaning)


def _accurate(given: Solution | Problem) -> Solution:
    if isinstance(given, Problem):
        return solve(given)
    if not isinstance(given, Solution):
        raise InvalidProblemError(
            "analyze_uniqueness takes a solution, a problem or a formulation, not "
            f"{type(given).__name__}. For several classes, give one of the `solutions`."
        )
    if not given.certificate.meets(TOL, F_TOL):
        with suppress(NotCertifiedError):
            return solve(given.problem, warm_start=given)
    return given
