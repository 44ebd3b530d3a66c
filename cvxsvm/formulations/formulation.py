"""A problem's primal or dual, as a CVXPY problem that users can read and change."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.lin_ops.lin_utils import ID_COUNTER

from cvxsvm._util.arrays import Points, read_only
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.errors import InvalidProblemError
from cvxsvm.formulations.expressions import rewritten
from cvxsvm.formulations.feature_map import (
    FeatureMap,
    Features,
    Outside,
    points_in,
    whole_matrix,
    without_noise,
)
from cvxsvm.formulations.statements import Statement, state_dual, state_primal
from cvxsvm.problems import NuSVCProblem, OneClassProblem, Problem, as_problem
from cvxsvm.problems.gram import Gram


@dataclass(frozen=True, eq=False, repr=False)
class Formulation(Reportable):
    """`xi` and `alpha` have one entry a constraint; `rows` gives the row of X behind each.

    Those are the rows of positive weight, in order. Regression lists them twice: first for the
    constraints y − f ≤ ε + ξ, then for f − y ≤ ε + ξ.
    """

    problem: Problem
    statement: Statement  # As stated, without the changes.
    added_constraints: tuple[cp.Constraint, ...] = field(default=(), kw_only=True)
    penalties: tuple[cp.Expression, ...] = field(default=(), kw_only=True)
    replaced: tuple[tuple[str, cp.Expression], ...] = field(default=(), kw_only=True)  # By name.
    name: str = field(default="", kw_only=True)  # Of a variant, until it is changed further.

    side = ""

    def __post_init__(self) -> None:
        for constant in self.statement.cvxpy_problem.constants():
            read_only(constant.value)
        for variable in self.statement.variables.values():
            variable.is_stated = True  # Unlike a user's own.

    def __deepcopy__(self, _: Any) -> Self:
        """It never changes, and CVXPY would give a copy's variables new numbers."""
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """CVXPY tells variables apart by a count, which starts afresh in each process."""
        vars(self).update(state)
        changes = (*self._changes(), *self.statement.constraints.values(), self.statement.objective)
        leaves = [leaf for it in changes for leaf in (*it.variables(), *it.parameters())]
        if outside := state.get("outside"):
            leaves.append(outside.v)
        numbered = (*leaves, *self.added_constraints, *self.statement.constraints.values())
        ID_COUNTER.count = max(ID_COUNTER.count, *(it.id + 1 for it in numbered))

    @cached_property
    def cvxpy_problem(self) -> cp.Problem:
        if not self.changed:
            return self.statement.cvxpy_problem
        stated, terms = self.statement.objective, self.statement.terms
        new = {id(terms[name]): term for name, term in self._new_terms().items()}
        sign = 1 if isinstance(stated, cp.Minimize) else -1
        objective = rewritten(stated.expr, lambda node: new.get(id(node)))
        objective += sign * sum(map(self.in_full, self.penalties))
        constraints = [*self.statement.constraints.values()]
        constraints += map(self.in_full, self.added_constraints)
        return cp.Problem(type(stated)(objective), constraints)

    def _new_terms(self) -> dict[str, cp.Expression]:
        return dict(self.replaced)

    def _changes(self) -> tuple[Any, ...]:
        return (*self.added_constraints, *self.penalties, *dict(self.replaced).values())

    def in_full(self, tree: Any) -> Any:
        """An expression or a constraint, as it stands in `cvxpy_problem`.

        Args:
            tree: a CVXPY expression or constraint in this formulation's variables.
        """
        return tree

    @property
    def gram(self) -> Gram:
        return self.problem.form.gram

    @property
    @abstractmethod
    def weights(self) -> list[cp.Variable]:
        """The variables that, one after the other, give f but for its intercept."""

    @abstractmethod
    def design(self, Z: Points) -> Points:
        """The matrix that `weights` are multiplied by to give f, but for its intercept.

        Args:
            Z: points that the problem's `new_points` has checked.
        """

    @property
    def rows(self) -> np.ndarray:
        return self.problem.form.rows

    @property
    def changed(self) -> bool:
        return bool(self._changes())

    @property
    def named_points(self) -> list[Points]:
        """Those that the changes have given to `decision`."""
        return points_in(*self._changes())

    def _less_baseline(self, values: cp.Expression, Z: Points) -> cp.Expression:
        return values - baseline if np.any(baseline := self.problem.baseline(Z).mid) else values

    def subject_to(self, *constraints: cp.Constraint) -> Self:
        """A copy with further constraints. It shares this one's variables.

        Args:
            *constraints: convex CVXPY constraints, on this formulation's variables or your own.
        """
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
            self._require_own_variables(constraint)
        distinct = {id(it): it for it in self.added_constraints + constraints}
        return replace(self, added_constraints=tuple(distinct.values()), name="")

    def plus(self, penalty: cp.Expression) -> Self:
        """A copy with a convex penalty: added to the primal, or taken off the maximised dual.

        Args:
            penalty: a convex scalar CVXPY expression in this formulation's variables, or a number.
        """
        return replace(self, penalties=(*self.penalties, self._term(penalty, "plus")), name="")

    def with_penalty(self, term: cp.Expression | float) -> Self:
        """A copy of a primal with this convex term in place of ½‖w‖².

        Args:
            term: a convex scalar CVXPY expression in this formulation's variables, or a number.
        """
        return self._with("penalty", term)

    def with_loss(self, term: cp.Expression | float) -> Self:
        """A copy of a primal with this convex term in place of the loss Σ Cᵢξᵢ.

        The term includes C and any weights. The constraints on ξ stay as they are.

        Args:
            term: a convex scalar CVXPY expression in this formulation's variables, or a number.
        """
        return self._with("loss", term)

    def _with(self, name: str, term: Any) -> Self:
        if self.side != "primal":
            raise InvalidProblemError(
                f"Only a primal has a {name} to replace. Use primal(problem)."
            )
        if name not in self.statement.terms:
            raise InvalidProblemError("A hard margin has no ξ, and so no loss. Use a finite C.")
        replaced = dict(self.replaced) | {name: self._term(term, f"with_{name}")}
        return replace(self, replaced=tuple(replaced.items()), name="")

    def _term(self, term: Any, method: str) -> cp.Expression:
        term = cp.Constant(term) if isinstance(term, int | float) else term
        if not isinstance(term, cp.Expression) or not term.is_scalar():
            raise InvalidProblemError(
                f"{method} takes one scalar CVXPY expression, such as cvxpy.norm1(formulation.w)."
            )
        if not term.is_convex():
            raise InvalidProblemError(
                f"The term {term} is not convex by CVXPY's rules. Check its sign, and build it "
                "from convex atoms with non-negative factors."
            )
        self._require_own_variables(term)
        return term

    def _require_own_variables(self, change: Any) -> None:
        for variable in change.variables():
            own = self.statement.variables.get(variable.name())
            if hasattr(variable, "is_stated") and (own is None or own.id != variable.id):
                raise InvalidProblemError(
                    f"This {variable.name()} belongs to another formulation, so the change would "
                    "have no effect here. Each call of primal or dual makes new variables: write "
                    "the change with those of the formulation that it is applied to."
                )

    def title(self) -> str:
        if self.name:
            return self.name + self.problem.title().removeprefix(self.problem.name)
        name = f"Changed {self.side}" if self.changed else self.side.title()
        return f"{name} of {self.problem.title()}"

    def report_rows(self) -> Rows:
        sizes = (f"{name} ({size})" for name, size in self.to_dict()["variables"].items())
        return [
            ("variables", ", ".join(sizes)),
            ("constraints", ", ".join(self.statement.constraints)),
            *((name, str(term)) for name, term in self.replaced),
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
                "replaced": dict(self.replaced),
            }
        )


@dataclass(frozen=True, eq=False, repr=False)
class Primal(Formulation):
    """The variables are `w`, `b` and `xi`. One that the model lacks is the constant 0."""

    feature_map: FeatureMap

    side = "primal"

    @property
    def gram(self) -> Gram:
        return self.feature_map.gram

    @property
    def weights(self) -> list[cp.Variable]:
        return [self.w] if self.outside is None else [self.w, self.outside.v]

    def design(self, Z: Points) -> Points:
        features = self.feature_map.at(Z)
        return features if self.outside is None else np.hstack([features, self.outside.at(Z)])

    @property
    def w(self) -> cp.Variable:
        return self.statement.variables["w"]

    @property
    def b(self) -> cp.Expression:
        return self.statement.variables.get("b", cp.Constant(np.zeros(self.w.shape[1:])))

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
        """f at each row of X, as an expression in w and b.

        Args:
            X: the points, one a row, with the columns of the training rows.
        """
        Z = self.problem.new_points(X)
        b = cp.outer(np.ones(Z.shape[0]), self.b) if self.b.ndim else self.b
        return self._less_baseline(Features(self.feature_map.at(Z), Z) @ self.w + b, Z)

    @cached_property
    def outside(self) -> Outside | None:
        """Further coordinates of w, if the changes involve a kernel machine at new points."""
        return Outside.of(self.feature_map, self.w, self.named_points)

    def in_full(self, tree: Any) -> Any:
        return tree if self.outside is None else self.outside.lengthened(tree)

    def _new_terms(self) -> dict[str, cp.Expression]:
        terms = {"penalty": self.statement.terms["penalty"], **dict(self.replaced)}
        return {name: self.in_full(term) for name, term in terms.items()}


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

        Args:
            X: the points, one a row, with the columns of the training rows.
        """
        form, Z = self.problem.form, self.problem.new_points(X)
        matrix = without_noise(self.design(Z) + form.intercept_scaling**2 * form.signs)
        return self._less_baseline(Features(matrix, Z) @ self.alpha, Z)

    @property
    def weights(self) -> list[cp.Variable]:
        return [self.alpha]

    def design(self, Z: Points) -> Points:
        return self.gram.cross(Z, self.rows) * self.problem.form.signs

    def _new_terms(self) -> dict[str, cp.Expression]:
        """A rounded K need not be semidefinite, but the square of its factor is."""
        form = self.problem.form
        if prefers_features(form.gram):
            return {}
        features = FeatureMap.by_factor(form.gram).features[form.rows]
        return {"penalty": cp.sum_squares((features.T * form.signs) @ self.alpha) / 2}


def primal(problem: Problem) -> Primal:
    """The primal, in w, b and ξ. A kernel without a finite feature map uses a factor of K.

    Args:
        problem: a problem, such as an `SVCProblem`.
    """
    form = as_problem(problem).form
    feature_map = FeatureMap.of(form.gram)
    statement = state_primal(form, feature_map.features[form.rows], form.intercept_scaling)
    return Primal(problem, statement, feature_map)


def dual(problem: Problem) -> Dual:
    """The Wolfe dual, in α.

    Args:
        problem: a problem, such as an `SVCProblem`.
    """
    form = as_problem(problem).form
    gram, sigma = form.gram, form.intercept_scaling
    if prefers_features(gram):
        statement = state_dual(form, features=gram.features()[form.rows], intercept_scaling=sigma)
    else:
        statement = state_dual(form, K=whole_matrix(gram, form.rows), intercept_scaling=sigma)
    return Dual(problem, statement)
