"""An answer together with its problem and its certificate."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Indices, Matrix, Vector, read_only
from cvxsvm._util.display import Reportable, Rows, plain, show_vector
from cvxsvm.certificate import Certificate, certify
from cvxsvm.certificate.evaluation import Function
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import Answer, NuSVCProblem, Problem


@dataclass(frozen=True, kw_only=True)
class Stats:
    """How a solve went. None of it is evidence of anything; the certificate is."""

    statement: str  # "primal" or "dual": what OSQP was given.
    method: str  # "whole", "working sets" or "constraint aggregation".
    osqp_calls: int
    osqp_iterations: int
    newton_steps: int
    rescued: bool  # Whether Clarabel was called as well.
    seconds: dict[str, float] = field(compare=False)  # By stage.


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Reportable):
    """What `solve` returns. Coefficients are in scikit-learn's scaling and the caller's row order.

    `raw` is OSQP's answer before refinement. `tol` is the gap that was asked for.
    """

    problem: Problem
    answer: Answer
    tol: float
    stats: Stats
    raw: "Solution | None" = None

    @cached_property
    def certificate(self) -> Certificate:
        return certify(self.problem, self.answer)

    @property
    def certified(self) -> bool:
        return self.certificate.meets(self.tol)

    @property
    def objective(self) -> float:
        return self.certificate.primal

    @property
    def coef(self) -> Vector:
        return self.answer.coef

    @property
    def alpha(self) -> Vector:
        """The multiplier of each row. For regression, |coef|."""
        signs = np.sign(self.coef) if self.problem.form.regression else self.problem.signs
        return signs * self.coef + 0.0

    @property
    def support(self) -> Indices:
        return np.flatnonzero(self.coef)

    @cached_property
    def w(self) -> Vector | None:
        """The weights on the kernel's features. None without a finite feature map."""
        gram = self.problem.form.gram
        if self.answer.w is not None or gram.feature_count is None:
            return self.answer.w
        rows = self.support if self.support.size else np.zeros(1, np.intp)
        return read_only(gram.kernel.features(gram.X[rows]).T @ self.coef[rows])

    @property
    def b(self) -> float:
        return self.answer.b

    @property
    def rho(self) -> float | None:
        """One-class: −b. ν-SVC: the margin by which `coef`, `w` and `b` were divided."""
        return self.answer.rho

    @property
    def epsilon(self) -> float | None:
        """The half-width of a regression's tube: found by ν-SVR, given to ε-SVR."""
        return getattr(self.problem, "epsilon", self.answer.epsilon)

    @property
    def degenerate(self) -> bool:
        """Whether this is a ν-SVC with ρ = 0. It has no classifier, and was not divided by ρ."""
        return isinstance(self.problem, NuSVCProblem) and self.rho == 0

    @cached_property
    def slack(self) -> Vector:
        """ξ of each row, in the units of `decision_function`. It is 0 where the weight is 0."""
        slack = self.problem.form.by_row(np.maximum(self.certificate.residuals, 0.0))
        return read_only(slack / self.divisor)

    @property
    def divisor(self) -> float:
        """What `coef`, `w` and `b` were divided by: ρ for a ν-SVC, and otherwise 1."""
        return self.problem.to_point(self.answer).divisor

    @property
    def _per_margin(self) -> bool:
        return isinstance(self.problem, NuSVCProblem)

    def decision_function(self, X: Any) -> Vector:
        function = Function(self.problem.form.gram, self.coef, self.answer.w)
        return function.at(self._points(X)).mid + self.b

    def decision_bounds(self, X: Any) -> Matrix:
        """For each row of X, an interval [low, high] that holds f(x) for every optimal model."""
        return self.certificate.optimal_set.decisions(self._points(X), per_margin=self._per_margin)

    def predict(self, X: Any) -> NDArray[Any]:
        return self.problem.predictions(self.decision_function(X))

    def _points(self, X: Any) -> Any:
        if self.degenerate:
            raise InvalidProblemError(_DEGENERATE)
        return self.problem.form.gram.new_points(X)

    def title(self) -> str:
        verdict = "Certified solution" if self.certified else "Uncertified answer"
        return f"{verdict}: {self.problem.title()}"

    def report_rows(self) -> Rows:
        certificate, form, stats = self.certificate, self.problem.form, self.stats
        at_bound = np.unique(form.rows[certificate.multipliers == form.U])
        rows = [
            ("objective", f"{self.objective:.12g}"),
            ("optimum in", certificate.enclosure()),
            (
                "relative gap",
                f"{certificate.relative_gap:.1e} (asked for {self.tol:.0e}; proved at most "
                f"{certificate.gap_bound / certificate.scale:.1e})",
            ),
        ]
        if self.answer.w is not None:
            rows.append(("w", show_vector(self.answer.w)))
            if (error := certificate.w_error / self.divisor) > 0.01 * np.linalg.norm(self.answer.w):
                rows.append(("‖w − w*‖", f"at most {error:.1e}: the objective hardly depends on w"))
        rows.append(("b", f"{self.b + 0.0:.10g}"))
        for name in ("rho", "epsilon"):
            if (value := getattr(self.answer, name)) is not None:
                rows.append((name, f"{value:.10g}"))
        count = np.isin(self.support, at_bound).sum()
        rows.append(
            ("support vectors", f"{self.support.size:,}, of which {count:,} at their upper bound")
        )
        solver = f"OSQP on the {stats.statement}, {stats.method}"
        solver += ", then Clarabel" if stats.rescued else ""
        rows.append(("solved by", solver + ("; refined" if self.raw is not None else "")))
        if certificate.shift:
            rows.append(("shift", f"the bounds concern K + {certificate.shift:.1e}·I"))
        return [*rows, ("", _DEGENERATE)] if self.degenerate else rows

    def to_dict(self) -> dict[str, Any]:
        return plain(
            {
                "objective": self.objective,
                "b": self.b,
                "relative_gap": self.certificate.relative_gap,
                "certified": self.certified,
                "degenerate": self.degenerate,
                "w": self.answer.w,
                "support": self.support,
                "coef": self.coef[self.support],
                "rho": self.rho,
                "epsilon": self.answer.epsilon,
                "problem": self.problem,
                "certificate": self.certificate,
                "stats": asdict(self.stats),
            }
        )


_DEGENERATE = (
    "This ν-SVC is degenerate: at this nu the reduced hulls of the classes meet, as far as float64 "
    "can tell, so w = 0, the margin ρ is 0 and there is no classifier. Raise nu."
)
