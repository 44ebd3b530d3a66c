"""A problem's primal or dual, as a CVXPY problem that users can read and change."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import read_only
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.errors import InvalidProblemError
from cvxsvm.formulations.feature_map import FeatureMap, Outside, decision_at, whole_matrix
from cvxsvm.formulations.statements import Statement, state_dual, state_primal
from cvxsvm.problems import NuSVCProblem, OneClassProblem, Problem, as_problem


@dataclass(frozen=True, eq=False, repr=False)
class Formulation(Reportable):
    """`xi` and `alpha` have one entry a constraint; `rows` gives the row of X behind each.

    Those are the rows of positive weight, in order. Regression lists them twice: first for the
    constraints y − f ≤ ε + ξ, then for f − y ≤ ε + ξ.
    """

    problem: Problem
    statement: Statement  # As stated, without the changes.
    added_constraints: tuple[cp.Constraint, ...]
    penalties: tuple[cp.Expression, ...]

    side = ""

    @cached_property
    def cvxpy_problem(self) -> cp.Problem:
        return self._with_changes() if self.changed else self.statement.cvxpy_problem

    def _with_changes(self) -> cp.Problem:
        stated, penalty = self.statement.cvxpy_problem, sum(self.penalties)
        sign = 1 if isinstance(stated.objective, cp.Minimize) else -1
        objective = type(stated.objective)(stated.objective.expr + sign * penalty)
        return cp.Problem(objective, [*stated.constraints, *self.added_constraints])

    @property
    def rows(self) -> np.ndarray:
        return self.problem.form.rows

    @property
    def changed(self) -> bool:
        return bool(self.added_constraints or self.penalties)

    def subject_to(self, *constraints: cp.Constraint) -> Self:
        """A copy with further constraints. It shares this one's variables."""
        for constraint in constraints:
            if not isinstance(constraint, cp.Constraint):
                raise InvalidProblemError(
                    f"subject_to takes CVXPY constraints, not {type(constraint).__name__}. "
                    "Pass a list as subject_to(*constraints)."
                )
            if not constraint.is_dcp():
                raise InvalidProblemError(
                    f"The constraint {constraint} is not convex by CVXPY's rules. Write it as "
                    "convex <= concave, or affine == affine."
                )
        return replace(self, added_constraints=self.added_constraints + constraints)

    def plus(self, penalty: cp.Expression) -> Self:
        """A copy with a convex penalty: added to the primal, or taken off the maximised dual."""
        if not isinstance(penalty, cp.Expression) or not penalty.is_scalar():
            raise InvalidProblemError(
                "plus takes one scalar CVXPY expression, such as cvxpy.norm1(formulation.w)."
            )
        if not penalty.is_convex():
            raise InvalidProblemError(
                f"The penalty {penalty} is not convex by CVXPY's rules. Check its sign, and build "
                "it from convex atoms with non-negative factors."
            )
        return replace(self, penalties=(*self.penalties, penalty))

    def title(self) -> str:
        name = f"Changed {self.side}" if self.changed else self.side.title()
        return f"{name} of {self.problem.title()}"

    def report_rows(self) -> Rows:
        sizes = (f"{name} ({size})" for name, size in self.to_dict()["variables"].items())
        return [
            ("variables", ", ".join(sizes)),
            ("constraints", ", ".join(self.statement.constraints)),
            *(("subject to", str(constraint)) for constraint in self.added_constraints),
            *(("plus", str(penalty)) for penalty in self.penalties),
        ]

    def to_dict(self) -> dict[str, Any]:
        variables = {variable.name(): variable.size for variable in self.cvxpy_problem.variables()}
        return plain(
            {
                "side": self.side,
                "problem": self.problem,
                "variables": variables,
                "added_constraints": self.added_constraints,
                "penalties": self.penalties,
            }
        )


@dataclass(frozen=True, eq=False, repr=False)
class Primal(Formulation):
    """The variables are `w`, `b` and `xi`. One that the model lacks is the constant 0."""

    feature_map: FeatureMap

    side = "primal"

    @property
    def w(self) -> cp.Variable:
        return self.statement.variables["w"]

    @property
    def b(self) -> cp.Expression:
        return self.statement.variables.get("b", cp.Constant(0.0))

    @property
    def xi(self) -> cp.Expression:
        return self.statement.variables.get("xi", cp.Constant(np.zeros(self.rows.size)))

    @property
    def rho(self) -> cp.Expression:
        """The margin of ν-SVC, or the threshold of one-class."""
        if not isinstance(self.problem, NuSVCProblem | OneClassProblem):
            raise AttributeError(f"A {self.problem.name} has no rho.")
        return -self.statement.variables.get("t", self.b)

    @property
    def epsilon(self) -> cp.Expression:
        """The half-width of a regression's tube."""
        if not self.problem.form.regression:
            raise AttributeError(f"A {self.problem.name} has no epsilon.")
        return self.statement.variables.get("t", cp.Constant(self.problem.form.epsilon))

    def decision(self, X: Any) -> cp.Expression:
        """f at each row of X, as an expression in w and b."""
        return decision_at(self.feature_map, self.w, self.problem.form.gram.new_points(X)) + self.b

    @cached_property
    def outside(self) -> Outside | None:
        """Further coordinates of w, if the changes involve a kernel machine at new points."""
        return Outside.of(self.feature_map, super()._with_changes().variables())

    def _with_changes(self) -> cp.Problem:
        changed = super()._with_changes()
        if self.outside is None:
            return changed
        return changed + cp.Problem(
            cp.Minimize(cp.sum_squares(self.outside.v) / 2), [self.outside.link]
        )


@dataclass(frozen=True, eq=False, repr=False)
class Dual(Formulation):
    """The variable is `alpha`."""

    side = "dual"

    @property
    def alpha(self) -> cp.Variable:
        return self.statement.variables["alpha"]

    @property
    def coef(self) -> cp.Expression:
        """The signed coefficient of each row of X."""
        form = self.problem.form
        places = (form.rows, np.arange(form.size))
        return sp.csr_array((form.signs, places), shape=(form.gram.size, form.size)) @ self.alpha

    def decision(self, X: Any) -> cp.Expression:
        """Σ coefᵢ k(xᵢ, x) at each row of X, plus a penalised intercept.

        A free intercept is left out: in the dual it is a multiplier, not a function of α.
        """
        form = self.problem.form
        K = form.gram.cross(form.gram.new_points(X), form.rows) + form.intercept_scaling**2
        return (K * form.signs) @ self.alpha


def primal(problem: Problem) -> Primal:
    """The primal, in w, b and ξ. A kernel without a finite feature map uses a factor of K."""
    form = as_problem(problem).form
    feature_map = FeatureMap.of(form.gram)
    statement = state_primal(form, feature_map.features[form.rows], form.intercept_scaling)
    return Primal(problem, _locked(statement), (), (), feature_map)


def dual(problem: Problem) -> Dual:
    """The Wolfe dual, in α."""
    form = as_problem(problem).form
    gram, sigma = form.gram, form.intercept_scaling
    if prefers_features(gram):
        statement = state_dual(form, features=gram.features()[form.rows], intercept_scaling=sigma)
    else:
        statement = state_dual(form, K=whole_matrix(gram, form.rows), intercept_scaling=sigma)
    return Dual(problem, _locked(statement), (), ())


def _locked(statement: Statement) -> Statement:
    for constant in statement.cvxpy_problem.constants():
        read_only(constant.value)
    return statement
