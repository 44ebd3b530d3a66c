"""An answer together with its problem and its certificate."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import (
    Indices,
    Mask,
    Matrix,
    Points,
    Vector,
    dense,
    first_equal_row,
    read_only,
)
from cvxsvm._util.display import Reportable, Rows, plain, show_vector
from cvxsvm._util.validation import as_number
from cvxsvm.arithmetic.ball import Ball
from cvxsvm.arithmetic.rational import rationals
from cvxsvm.certificate import Certificate, certify
from cvxsvm.certificate.certify import F_TOL
from cvxsvm.certificate.evaluation import part
from cvxsvm.certificate.kernel_bounds import feature_product, precise_weights
from cvxsvm.errors import InvalidProblemError, NotCertifiedError
from cvxsvm.io.saved import read_saved, write_saved
from cvxsvm.io.text import FileError, FilePath
from cvxsvm.problems import Answer, Problem, RegressionProblem
from cvxsvm.problems.answer import for_json


@dataclass(frozen=True, kw_only=True)
class Stats:
    """How a solve went. None of it is evidence of anything; the certificate is."""

    statement: str  # "primal" or "dual": what OSQP was given.
    method: str  # "whole", "working sets" or "constraint aggregation".
    osqp_calls: int
    osqp_iterations: int
    newton_steps: int
    rescued: bool  # Whether the active-set method in high precision had to take over.
    seconds: dict[str, float] = field(compare=False)  # By stage.


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Reportable):
    """What `solve` returns. Coefficients are in scikit-learn's scaling and the caller's row order.

    Args:
        problem: the problem that was solved.
        answer: the numbers that were found.
        tol: what was asked of the optimal value.
        f_tol: what was asked of the model.
        stats: how the solve went.
        raw: OSQP's answer before refinement.
    """

    problem: Problem
    answer: Answer
    tol: float
    f_tol: float | None
    stats: Stats
    raw: Solution | None = None

    @cached_property
    def certificate(self) -> Certificate:
        return certify(self.problem, self.answer)

    @cached_property
    def certified(self) -> bool:
        return self.certificate.meets(self.tol, self.f_tol)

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
        w = feature_product(
            gram.kernel, gram.kernel.features(gram.X[rows]).T, part(self.coef[rows]), rows.size
        )
        certificate, exact = self.certificate, self.answer.exact
        error = np.linalg.norm(w.radius) + certificate.w_error
        if error <= (self.f_tol or F_TOL) * (certificate.w_norm - certificate.w_error):
            return read_only(w.mid)
        fractions = exact.coef if exact and certificate.bits else rationals(self.coef)
        return read_only(precise_weights(gram, fractions))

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
        """Whether this is a ν-SVC whose optimal w is proved to be 0. It has no classifier."""
        return self.problem.divides and self.rho == 0 and self.certificate.w_is_zero

    @cached_property
    def slack(self) -> Vector:
        """ξ of each row, in the units of `decision_function`. It is 0 where the weight is 0."""
        slack = self.problem.form.by_row(np.maximum(self.certificate.residuals, 0.0))
        return read_only(slack / self.divisor)

    @property
    def divisor(self) -> float:
        """What `coef`, `w` and `b` were divided by: ρ for a ν-SVC, and otherwise 1."""
        return self.problem.to_point(self.answer).divisor

    def decision_function(self, X: Any) -> Vector:
        """f at each row of X. For a classifier it is exactly 0 where it is within its error of 0.

        Such a row may lie on the boundary, and rounding must not choose its side.

        Args:
            X: the points, one a row.
        """
        certificate, Z = self.certificate, self._points(X)
        enclosure = self._less_baseline(certificate.pair.f_at(Z), Z)
        f = enclosure.mid / certificate.divisor
        if isinstance(self.problem, RegressionProblem):
            return f
        return np.where(self._may_be_zero(Z, enclosure), 0.0, f)

    def _less_baseline(self, values: Ball, Z: Points) -> Ball:
        return values - baseline if np.any((baseline := self.problem.baseline(Z)).mid) else values

    def _may_be_zero(self, Z: Points, f: Ball) -> Mask:
        gram = self.problem.form.gram
        if gram.given is None:
            return self._within_error(f, gram.diagonal_at(Z))
        # By Cauchy–Schwarz this is at most k(z, z), and equal to it at a support vector.
        rows = self.support[gram.diagonal[self.support] > 0]
        diagonal = (gram.cross(Z, rows) ** 2 / gram.diagonal[rows]).max(axis=1, initial=0.0)
        near = self._within_error(f, diagonal)
        if (
            gram.mismatch
        ):  # A training row is on the boundary if the problem's matrix puts it there.
            rows = np.flatnonzero(self._within_error(self.certificate.pair.f, gram.diagonal))
            originals = first_equal_row(np.vstack([dense(gram.X[rows]), dense(Z)]))
            near |= originals[rows.size :] < rows.size
        return near

    def _within_error(self, f: Ball, diagonal: Vector) -> Mask:
        certificate, divisor = self.certificate, abs(self.certificate.divisor)
        errors = certificate.optimal_set.f_errors(f, f.radius, diagonal) * divisor
        if not (self.f_tol and self.certified):  # A rough answer keeps its own predictions.
            errors = np.fmin(errors, f.radius + F_TOL * certificate.spread * divisor)
        return np.abs(f.mid) <= errors

    def decision_bounds(self, X: Any) -> Matrix:
        """For each row of X, an interval [low, high] that holds f(x) for every optimal model.

        Args:
            X: the points, one a row.
        """
        low, high = self.certificate.optimal_set.decisions(Z := self._points(X)).T
        low, high = (self._less_baseline(Ball(end), Z) for end in (low, high))
        return np.column_stack([low.lower, high.upper])

    def predict(self, X: Any) -> NDArray[Any]:
        """Where f is 0, a row gets the first of two classes, or is an inlier.

        Args:
            X: the points, one a row.
        """
        return self.problem.predictions(self.decision_function(X))

    def _points(self, X: Any) -> Points:
        if self.problem.divides and self.rho == 0:
            raise InvalidProblemError(_DEGENERATE if self.degenerate else _NO_MARGIN)
        return self.problem.new_points(X)

    def save(self, path: FilePath) -> None:
        """Write the problem, the answer and the bounds to one JSON file, for `cvxsvm.load`.

        Args:
            path: the file.
        """
        solve = {
            "tol": self.tol,
            "f_tol": self.f_tol,
            "certified": self.certified,
            "stats": asdict(self.stats),
        }
        write_saved(path, self.problem, self.answer, self.certificate, solve)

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
                f"{certificate.relative_gap:.1e} (the enclosure was asked to {self.tol:.0e})",
            ),
        ]
        if self.f_tol is None:
            rows.append(("model", "not proved: f_tol=None asked for the optimal value alone"))
        else:
            asked = f"asked for {self.f_tol:.0e} of the spread of f"
            rows.append(
                ("|f − f*|", f"at most {certificate.f_error:.1e} at the training rows ({asked})")
            )
        if self.answer.w is not None:
            within = "" if self.f_tol is None else f", within {certificate.w_error:.1e}"
            rows.append(("w", show_vector(self.answer.w) + within))
        rows.append(("b", f"{self.b + 0.0:.10g}{self._interval()}"))
        for name in ("rho", "epsilon"):
            if (value := getattr(self.answer, name)) is not None:
                rows.append((name, f"{value:.10g}"))
        count = np.isin(self.support, at_bound).sum()
        rows.append(
            ("support vectors", f"{self.support.size:,}, of which {count:,} at their upper bound")
        )
        solver = f"OSQP on the {stats.statement}, {stats.method}"
        solver += "; refined" if self.raw is not None or stats.newton_steps else ""
        if certificate.bits:
            solver += ", in fractions" if form.gram.rational else f", with {certificate.bits} bits"
        rows += [("solved by", solver), *form.gram.report_rows()]
        for name, error in certificate.absolute.items():
            size = "the spread of f" if name == "f" else name
            text = f"Even {certificate.bits} bits cannot tell {size} from 0"
            rows.append(("", f"{text}, so {name} is proved to an absolute {error:.1e}."))
        return [*rows, ("", _DEGENERATE)] if self.degenerate else rows

    def _interval(self) -> str:
        below, above = self.certificate.optimal_set.offset_ends
        if not (above[:, 0] < below[:, 1]).any():
            return ""
        if self.problem.divides:
            return ", one of many: b and the margin fill intervals (see analyze_uniqueness)"
        low, high = self.b + self.certificate.optimal_set.offsets().mean(axis=0)
        return f", but any value in the interval [{low:.7g}, {high:.7g}] is optimal"

    def to_dict(self) -> dict[str, Any]:
        return plain(
            {
                "objective": self.objective,
                "b": self.b,
                "relative_gap": self.certificate.relative_gap,
                "certified": self.certified,
                "degenerate": self.degenerate,
                "w": for_json("w", self.answer.w),
                "support": self.support,
                "coef": self.coef[self.support],
                "rho": self.rho,
                "epsilon": self.answer.epsilon,
                **({"exact": self.answer.exact.to_dict()} if self.answer.exact else {}),
                "problem": self.problem,
                "certificate": self.certificate,
                "stats": asdict(self.stats),
            }
        )


def load(path: FilePath) -> Solution:
    """Read what `Solution.save` wrote, and certify it afresh. The file is parsed, never executed.

    It raises `NotCertifiedError` if a solution that was saved as certified is so no longer.

    Args:
        path: the file.
    """
    problem, answer, solve = read_saved(path)
    try:
        f_tol = None if solve["f_tol"] is None else as_number(solve["f_tol"], "f_tol")
        tol, stats = as_number(solve["tol"], "tol"), Stats(**solve["stats"])
        if answer.b is None or answer.support is not None or answer.coef is None:
            raise KeyError("answer")
        solution = Solution(problem, answer, tol, f_tol, stats)
        holds = solution.certified or not solve["certified"]
    except (KeyError, TypeError, InvalidProblemError) as error:
        raise FileError(path, f"it is not as `save` writes it ({error!r}).") from None
    if not holds:
        raise NotCertifiedError(
            f"{path}: the answer in this file does not solve the problem in it to the tolerances "
            "that it names. Solve the problem again.",
            solution,
        )
    return solution


_DEGENERATE = (
    "This ν-SVC is degenerate: at this nu the reduced hulls of the classes meet, so w = 0, the "
    "margin ρ is 0 and there is no classifier. Raise nu."
)
_NO_MARGIN = "This answer to a ν-SVC has no margin ρ to divide by, and so no classifier."
