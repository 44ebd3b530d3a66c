"""The answer to a changed formulation."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Points, Vector, read_only
from cvxsvm._util.display import Reportable, Rows, plain, show_vector
from cvxsvm.arithmetic.ball import gamma_n
from cvxsvm.arithmetic.rational import rationals
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.certificate.kernel_bounds import expand, precise_weights
from cvxsvm.exact.program import coefficients
from cvxsvm.formulations import Formulation, Primal
from cvxsvm.general_qp.certificate import ExactCertificate
from cvxsvm.problems import Problem, RegressionProblem
from cvxsvm.solver.modified.cone_program import Residuals
from cvxsvm.solver.modified.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class ModifiedSolution(Reportable):
    """A snapshot in the scale of the formulation's variables, which later solves do not touch.

    If it is `certified`, each variable and multiplier is the nearest float to an exact optimum's.
    """

    formulation: Formulation
    result: Result

    @property
    def problem(self) -> Problem:
        """As it was before the changes."""
        return self.formulation.problem

    @property
    def certificate(self) -> ExactCertificate | None:
        """None if nothing is proved. The report then says why."""
        return self.result.certificate

    @property
    def certified(self) -> bool:
        return self.certificate is not None

    @property
    def residuals(self) -> Residuals:
        return self.result.residuals

    @property
    def solver(self) -> str:
        return self.result.solver

    @cached_property
    def objective(self) -> float:
        if self.certificate is not None:
            return float(self.certificate.value)
        return float(self.result.value(self.formulation.cvxpy_problem.objective))

    def value(self, expression: cp.Expression) -> Any:
        """An expression in the formulation's variables, or your own, at this solution.

        A Parameter of the problem has the value that it had at the solve.

        Args:
            expression: any CVXPY expression in those variables.
        """
        return self.result.value(self.formulation.in_full(expression))

    @property
    def multipliers(self) -> tuple[Any, ...]:
        """One for each added constraint: how fast the objective improves as that is loosened."""
        return tuple(self._of(constraint) for constraint in self.formulation.added_constraints)

    def _of(self, item: Any) -> Any:
        value: Any = self.result.values.get(item.id)
        fits = value is not None and np.size(value) == np.prod(item.shape)
        return np.reshape(value, item.shape, order="F").copy()[()] if fits else value

    def item(self, *names: str) -> Any:
        """The first of these variables or constraints that the statement has, or None.

        Args:
            *names: names in the statement, such as "xi" or "margin", in order of preference.
        """
        items = dict(self.formulation.statement.items())
        return next((items[name] for name in names if name in items), None)

    def stated(self, *names: str) -> Any:
        """The value of the variable, or the multiplier of the constraint, that `item` finds.

        Args:
            *names: names in the statement, such as "xi" or "margin", in order of preference.
        """
        return None if (item := self.item(*names)) is None else read_only(self._of(item))

    @property
    def alpha(self) -> Vector:
        """One entry a constraint, as in the formulation; in a primal, the margins' multipliers."""
        return self.stated("alpha", "margin")

    @property
    def xi(self) -> Vector | None:
        """None for a dual or a hard margin."""
        return self.stated("xi")

    @cached_property
    def w(self) -> Any:
        """The weights on the kernel's features. None without a finite feature map."""
        if isinstance(formulation := self.formulation, Primal):
            return self.stated("w") if formulation.feature_map.pivots is None else None
        if not prefers_features((form := self.problem.form).gram):
            return None
        alpha = rationals(self.alpha)
        if self.certificate is not None:  # The sum cancels, so it needs all the digits of α.
            alpha = self.certificate.optimum.x[self.result.places[self.item("alpha").id]]
        coef = coefficients(form, np.where(form.signs > 0, alpha, -alpha))
        return read_only(precise_weights(form.gram, coef))

    @property
    def b(self) -> Any:
        """In the dual, the multiplier of the balance constraint."""
        if isinstance(self.formulation, Primal):
            return self.result.value(self.formulation.b) + 0.0
        if (b := self.stated("balance")) is not None:
            return float(b)
        form = self.problem.form
        return float(form.intercept_scaling**2 * form.signs @ self.alpha)

    def decision_function(self, X: Any) -> Any:
        """f at each row of X. For a classifier it is exactly 0 where it is within rounding of 0.

        Args:
            X: the points, one a row, with the columns of the training rows.
        """
        Z = self.problem.new_points(X)
        (g, terms), baseline = self._without_intercept(Z), self.problem.baseline(Z).mid
        f = g + self.b - baseline
        if isinstance(self.problem, RegressionProblem):
            return f
        return np.where(np.abs(f) <= terms + gamma_n(3) * (abs(self.b) + baseline), 0.0, f)

    def _without_intercept(self, Z: Points) -> tuple[Vector, Vector]:
        """The values, and how far rounding may have moved them."""
        if isinstance(formulation := self.formulation, Primal):
            A, w = formulation.design(Z), np.concatenate([*map(self._of, formulation.weights)])
        elif self.w is not None:
            A, w = self.problem.kernel.features(Z), self.w
        else:
            g = expand((form := self.problem.form).gram, form.coefficients(self.alpha), Z)
            return g.mid, g.radius
        return A @ w, gamma_n(len(w) + 3) * (abs(A) @ np.abs(w))

    def predict(self, X: Any) -> NDArray[Any]:
        """The model's prediction at each row of X: a label, ±1 or a value, as the problem has it.

        Args:
            X: the points, one a row, with the columns of the training rows.
        """
        return self.problem.predictions(self.decision_function(X))

    def title(self) -> str:
        verdict = "Certified solution" if self.certified else "Uncertified answer"
        return f"{verdict}: {self.formulation.title()}"

    def report_rows(self) -> Rows:
        rows = [("objective", f"{self.objective:.12g}")]
        if self.certificate is not None:
            rows.append(("optimum in", self.certificate.enclosure()))
        if np.ndim(self.b):
            labels = self.problem.classes.tolist()  # type: ignore[attr-defined]
            for label, w in zip(labels, () if self.w is None else self.w.T, strict=False):
                rows.append((f"w of {label!r}", show_vector(w)))
        elif self.w is not None:
            rows.append(("w", show_vector(self.w)))
        rows.append(("b", show_vector(self.b) if np.ndim(self.b) else f"{self.b + 0.0:.10g}"))
        for number, value in enumerate(self.multipliers, 1):
            if isinstance(value, np.ndarray | float):
                rows.append((f"multiplier {number}", show_vector(np.ravel(value))))
        rows.append(("solved by", self.solver))
        if self.certificate is None:
            sizes = ", ".join(f"{name} {size:.1e}" for name, size in asdict(self.residuals).items())
            rows.append(("residuals", f"{sizes} (computed; they bound neither the optimum nor f)"))
            rows.append(("not proved", self.result.unproved))
        return rows + self.formulation.gram.report_rows()

    def to_dict(self) -> dict[str, Any]:
        names = ("objective", "certified", "certificate", "w", "b", "alpha", "multipliers")
        fields = {name: getattr(self, name) for name in (*names, "solver", "formulation")}
        return plain(fields | {"residuals": asdict(self.residuals)})
