"""The answer to a changed formulation."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Vector, read_only
from cvxsvm._util.display import Reportable, Rows, plain, show_vector
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.certificate.kernel_bounds import expand
from cvxsvm.errors import InvalidProblemError
from cvxsvm.formulations import Formulation, Primal
from cvxsvm.formulations.statements import assigned
from cvxsvm.solver.backends import exclusive
from cvxsvm.solver.modified.cone_program import Residuals


@dataclass(frozen=True, eq=False, repr=False)
class ModifiedSolution(Reportable):
    """A snapshot in the scale of the formulation's variables, which later solves do not touch."""

    formulation: Formulation
    objective: float
    residuals: Residuals
    solver: str
    _by_id: dict[int, Any]  # Values of variables, and multipliers of constraints.

    @staticmethod
    def of(
        formulation: Formulation, result: Any, residuals: Residuals, solver: str
    ) -> "ModifiedSolution":
        stated, by_id = formulation.cvxpy_problem, result.primal_vars | result.dual_vars
        with assigned((variable, by_id[variable.id]) for variable in stated.variables()):
            objective = float(stated.objective.value)
        return ModifiedSolution(formulation, objective, residuals, solver, by_id)

    def value(self, expression: cp.Expression) -> Any:
        """An expression in the formulation's variables, or your own, at this solution."""
        variables = expression.variables()
        if unknown := [item.name() for item in variables if item.id not in self._by_id]:
            raise InvalidProblemError(
                f"{unknown[0]} is not a variable of the problem that was solved. For f at new "
                "points, use decision_function."
            )
        with exclusive(), assigned((item, self._by_id[item.id]) for item in variables):
            return np.array(expression.value)[()]

    @property
    def multipliers(self) -> tuple[Any, ...]:
        """One for each added constraint: how fast the objective improves as that is loosened."""
        return tuple(
            _shaped(self._by_id.get(constraint.id), constraint.shape)
            for constraint in self.formulation.added_constraints
        )

    def _stated(self, *names: str) -> Any:
        """The first of these variables or multipliers that the statement has."""
        items = dict(self.formulation.statement.items())
        found = (self._by_id[items[name].id] for name in names if name in items)
        return next((read_only(np.ravel(value).astype(float)) for value in found), None)

    @property
    def alpha(self) -> Vector:
        """One entry a constraint, as in the formulation; in a primal, the margins' multipliers."""
        return self._stated("alpha", "margin")

    @property
    def xi(self) -> Vector | None:
        """None for a dual or a hard margin."""
        return self._stated("xi")

    @cached_property
    def w(self) -> Vector | None:
        """The weights on the kernel's features. None without a finite feature map."""
        formulation, form = self.formulation, self.formulation.problem.form
        if isinstance(formulation, Primal):
            return self._stated("w") if formulation.feature_map.pivots is None else None
        return (
            form.gram.features().T @ form.coefficients(self.alpha)
            if prefers_features(form.gram)
            else None
        )

    @property
    def b(self) -> float:
        """In the dual, the multiplier of the balance constraint."""
        if (b := self._stated("b", "balance")) is not None:
            return float(b[0])
        form = self.formulation.problem.form
        return float(form.intercept_scaling**2 * form.signs @ self.alpha)

    def decision_function(self, X: Any) -> Vector:
        formulation, form = self.formulation, self.formulation.problem.form
        Z = form.gram.new_points(X)
        if not isinstance(formulation, Primal):
            return expand(form.gram, form.coefficients(self.alpha), Z).mid + self.b
        f = formulation.feature_map.at(Z) @ self._stated("w") + self.b
        outside = formulation.outside
        return f if outside is None else f + outside.at(Z, np.ravel(self._by_id[outside.v.id]))

    def predict(self, X: Any) -> NDArray[Any]:
        return self.formulation.problem.predictions(self.decision_function(X))

    def title(self) -> str:
        return (
            f"Solution of the changed {self.formulation.side}: {self.formulation.problem.title()}"
        )

    def report_rows(self) -> Rows:
        rows = [("objective", f"{self.objective:.12g}")]
        if self.w is not None:
            rows.append(("w", show_vector(np.where(np.abs(self.w) > 1e-20, self.w, 0.0))))
        rows.append(("b", f"{self.b + 0.0:.10g}"))
        for number, value in enumerate(self.multipliers, 1):
            if isinstance(value, np.ndarray | float):
                rows.append((f"multiplier {number}", show_vector(np.ravel(value))))
        sizes = ", ".join(f"{name} {size:.1e}" for name, size in asdict(self.residuals).items())
        return [*rows, ("residuals", f"{sizes} (not a certificate)"), ("solved by", self.solver)]

    def to_dict(self) -> dict[str, Any]:
        names = ("objective", "w", "b", "alpha", "multipliers", "solver", "formulation")
        fields = {name: getattr(self, name) for name in names}
        return plain(fields | {"residuals": asdict(self.residuals)})


def _shaped(value: Any, shape: tuple[int, ...]) -> Any:
    fits = value is not None and np.size(value) == np.prod(shape)
    return np.reshape(value, shape, order="F").copy()[()] if fits else value
