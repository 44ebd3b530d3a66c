"""Proofs in rational arithmetic, for small problems with the exact ties that floats cannot see."""

from dataclasses import dataclass

import numpy as np

from cvxsvm._util.arrays import Matrix, Vector
from cvxsvm.arithmetic.rational import Budget, OverBudget, Rationals, nearest_floats
from cvxsvm.errors import InvalidProblemError
from cvxsvm.exact.active_set import Unbounded, maximise
from cvxsvm.exact.entry import obstacle
from cvxsvm.exact.face import ExactFace
from cvxsvm.exact.program import ExactProgram, Optimum
from cvxsvm.solution import Solution
from cvxsvm.uniqueness.finding import Finding, Findings

_MOST_ENTRIES = 5000  # Of X.
_OPERATIONS = 1_000_000  # About a second.
_REASON = "in exact arithmetic"


def by_fractions(solution: Solution) -> Findings:
    form = solution.problem.form
    if np.prod(form.gram.X.shape) > _MOST_ENTRIES or obstacle(form) is not None:
        return {}
    findings: Findings = {}
    budget = Budget(_OPERATIONS)
    try:
        optimum = maximise(ExactProgram(form), solution.certificate.multipliers, budget)
        findings["w_is_zero"] = Finding(bool(optimum.w_is_zero), _REASON)
        single = all(low == high for low, high in optimum.offset_ranges)
        findings["b_unique"] = Finding(single, _REASON)
        other = ExactFace(optimum, budget).other_point()
    except (OverBudget, Unbounded, InvalidProblemError):  # The last: not exactly semidefinite.
        return findings
    face = _RoundedFace(solution, optimum, other)
    return findings | {"dual_unique": Finding(other is None, _REASON, face=face)}


@dataclass(frozen=True, eq=False)
class _RoundedFace:
    solution: Solution
    optimum: Optimum
    other: Rationals | None

    def other_point(self) -> Vector | None:
        if self.other is None:
            return None
        own = self.solution.problem.form.coefficients(self.solution.certificate.multipliers)
        points = (self._rounded(self.optimum.z), self._rounded(self.other))
        return max(points, key=lambda coef: np.abs(coef - own).max())

    def ranges(self) -> Matrix:
        return nearest_floats(ExactFace(self.optimum, Budget()).ranges())

    def _rounded(self, z: Rationals) -> Vector:
        return nearest_floats(self.optimum.program.coefficients(z))
