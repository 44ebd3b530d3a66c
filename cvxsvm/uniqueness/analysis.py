"""`analyze_uniqueness`: tries the cheapest proofs first, and tolerances last."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from cvxsvm.errors import InvalidProblemError, NotCertifiedError
from cvxsvm.problems import Problem
from cvxsvm.solution import Solution
from cvxsvm.solver import solve
from cvxsvm.solver.backends import exclusive
from cvxsvm.uniqueness.proofs import (
    QUESTIONS,
    Finding,
    Findings,
    Question,
    by_enclosure,
    by_fractions,
    by_local_bound,
    by_structure,
)
from cvxsvm.uniqueness.report import Uniqueness
from cvxsvm.uniqueness.tolerance import TOL, b_by_tolerance, dual_by_tolerance, w_by_tolerance

Method = tuple[Callable[[Solution], Findings], tuple[Question, ...]]  # And what it can answer.

_PROOFS: tuple[Method, ...] = (
    (by_structure, QUESTIONS),
    (by_enclosure, QUESTIONS),
    (by_local_bound, ("b_unique", "dual_unique")),
    (by_fractions, QUESTIONS),
)
_TOLERANCES: tuple[Method, ...] = (
    (b_by_tolerance, ("b_unique",)),
    (dual_by_tolerance, ("dual_unique",)),
    (w_by_tolerance, ("w_is_zero",)),
)


def analyze_uniqueness(solution: Solution | Problem) -> Uniqueness:
    """Decide whether b is unique, whether α is, and whether w = 0.

    A problem is solved first, and so is one whose solution is too rough to judge by.
    """
    solution = _accurate(solution)
    accurate = solution.certificate.meets(TOL)
    findings: Findings = {}
    with exclusive(), np.errstate(all="ignore"):
        for method, questions in _PROOFS + (_TOLERANCES if accurate else ()):
            if any(question not in findings for question in questions):
                findings = method(solution) | findings
    reason = "too close to call in floats" if accurate else "no accurate solution was found"
    undecided: Findings = dict.fromkeys(QUESTIONS, Finding(None, reason, proved=False))
    return Uniqueness(solution, undecided | findings)


def _accurate(given: Solution | Problem) -> Solution:
    if isinstance(given, Problem):
        return solve(given)
    if not isinstance(given, Solution):
        raise InvalidProblemError(
            f"analyze_uniqueness takes the Solution of an unchanged problem, or a problem, not "
            f"{type(given).__name__}."
        )
    if given.raw is None or not given.certificate.meets(TOL):
        with suppress(NotCertifiedError):
            return solve(given.problem, warm_start=given)
    return given
