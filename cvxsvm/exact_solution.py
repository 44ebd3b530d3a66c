"""`solve_exact`: the optimum as fractions."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Vector, used_columns
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm.arithmetic.precise import exact_product
from cvxsvm.arithmetic.rational import ZERO, Budget, fraction, rationals
from cvxsvm.certificate.kernel_bounds import expand_precisely
from cvxsvm.errors import InfeasibleError, InvalidProblemError, NotCertifiedError, TooLargeError
from cvxsvm.exact.active_set import maximise
from cvxsvm.exact.face import ExactFace
from cvxsvm.exact.program import ExactProgram, Optimum, answer_of, parts_of
from cvxsvm.kernels.polynomial import MAX_RATIONAL_DEGREE, Polynomial
from cvxsvm.problems import (
    Answer,
    Problem,
    StandardForm,
    as_problem,
)
from cvxsvm.solver import solve

MAX_ROWS = 5000
MAX_RANK = 300  # The lesser of rows and features, which bounds the systems to be solved.
MAX_ENTRIES = 1_000_000  # Rows times the columns of X in use.
_ANY_BITS = 64  # Fractions need none.
_LONGEST_SHOWN = 10**30


@dataclass(frozen=True, eq=False, repr=False)
class ExactSolution(Reportable):
    """One optimum, verified exactly. Its parts are in the scaling of a `Solution`'s."""

    problem: Problem
    optimum: Optimum

    @property
    def objective(self) -> Fraction:
        return fraction(self.optimum.objective)

    @cached_property
    def _parts(self) -> dict[str, Any]:
        return parts_of(self.problem, self.optimum.z, self.optimum.offsets)

    @cached_property
    def coef(self) -> tuple[Fraction, ...]:
        """The signed multiplier of each row. It is one of many if the dual is not unique."""
        return tuple(map(fraction, self._parts["coef"]))

    @property
    def alpha(self) -> tuple[Fraction, ...]:
        return tuple(abs(value) for value in self.coef)

    @cached_property
    def alpha_ranges(self) -> tuple[tuple[Fraction, ...], ...]:
        """Each row's least and greatest α over all optima. For regression, of the signed coef."""
        ranges = ExactFace(self.optimum, Budget(), merge=True).ranges()
        if not self.problem.form.regression:
            ranges = np.sort(np.abs(ranges))
        return tuple(tuple(fraction(end) / self._divisor for end in ends) for ends in ranges)

    @cached_property
    def w(self) -> tuple[Fraction, ...] | None:
        """None unless the kernel is linear: a polynomial's features have square roots in them."""
        if not self.optimum.program.linear:
            return None
        used, X = used_columns(self.problem.X)
        w = np.full(self.problem.X.shape[1], Fraction(0))
        w[used] = [fraction(it) for it in exact_product(X.T, self._parts["coef"])]
        return tuple(w)

    @property
    def b(self) -> Fraction:
        """The middle of `b_interval`, or its finite end."""
        return fraction(self._parts["b"])

    @property
    def b_interval(self) -> tuple[Fraction | float, Fraction | float]:
        """All optimal intercepts. A side with no end is a float infinity."""
        own, count = self.optimum.offsets, self.optimum.offsets.size or 1
        low, high = (
            next((end for end in ends if isinstance(end, float)), None)
            or self.b + fraction(sum(ends - own, ZERO) / count) / self._divisor
            for ends in self.optimum.offset_ranges.T
        )
        return low, high

    @property
    def rho(self) -> Fraction | None:
        """One-class: −b. ν-SVC: the margin by which the other parts were divided, unless 0."""
        return fraction(self._parts["rho"]) if "rho" in self._parts else None

    @property
    def epsilon(self) -> Fraction | None:
        """The half-width of the tube that ν-SVR found."""
        return fraction(self._parts["epsilon"]) if "epsilon" in self._parts else None

    @property
    def _divisor(self) -> Fraction:
        return (self.problem.divides and self.rho) or Fraction(1)

    @cached_property
    def answer(self) -> Answer:
        """So that this is accepted wherever an `Answer` is."""
        z, offsets = self.optimum.z, self.optimum.offsets
        return answer_of(self.problem, z, offsets, bits=_ANY_BITS, tol=0.0, f_tol=0.0)

    def decision_function(self, X: Any) -> tuple[Fraction, ...]:
        """f at each row of X, as exact fractions.

        Args:
            X: the points, one a row, with the columns of the training rows.
        """
        if self.problem.divides and self.rho == 0:
            raise InvalidProblemError("This ν-SVC has ρ = 0, and so no classifier. Raise nu.")
        gram, point = self.problem.form.gram, self.problem.to_point(self.answer.exact)  # type: ignore[arg-type]
        Z = self.problem.new_points(X)
        f = expand_precisely(gram, point.coef, np.arange(Z.shape[0]), Z) + point.b
        f -= rationals(np.broadcast_to(self.problem.baseline(Z).mid, f.shape))
        return tuple(fraction(value) / self._divisor for value in f)

    def title(self) -> str:
        return f"Exact solution: {self.problem.title()}"

    def report_rows(self) -> Rows:
        low, high = self.b_interval
        rows = [("objective", _show(self.objective))]
        if self.w is not None:
            rows.append(("w", _show_all(self.w)))
        rows.append(("b", _show(low) if low == high else f"any in [{_show(low)}, {_show(high)}]"))
        for name, value in (("rho", self.rho), ("epsilon", self.epsilon)):
            if value is not None:
                rows.append((name, _show(value)))
        return [*rows, ("coef", _show_all(self.coef))]

    def to_dict(self) -> dict[str, Any]:
        names = ("objective", "w", "b", "b_interval", "coef", "rho", "epsilon", "problem")
        return plain({name: _digits(getattr(self, name)) for name in names})


def _digits(value: Any) -> Any:
    """Fractions as text. Python's own `str` refuses an integer of more than 4,300 digits."""
    if isinstance(value, tuple):
        return [_digits(item) for item in value]
    if isinstance(value, Fraction):
        return f"{ZERO + value.numerator}/{ZERO + value.denominator}"
    return value


def _show(value: Fraction | float) -> str:
    if isinstance(value, float) or max(abs(value.numerator), value.denominator) < _LONGEST_SHOWN:
        return str(value)
    return f"≈{float(value):.17g}"


def _show_all(values: tuple[Fraction, ...], most: int = 6) -> str:
    shown = ", ".join(_show(value) for value in values[:most])
    return f"({shown})" if len(values) <= most else f"({shown}, ... {len(values):,} in all)"


def solve_exact(problem: Problem) -> ExactSolution:
    """Solve in rational arithmetic, for a linear, polynomial or precomputed kernel.

    Every float in the problem means the fraction it is: 0.1 is 3602879701896397/2⁵⁵.

    Args:
        problem: a problem, such as an `SVCProblem`.
    """
    form = as_problem(problem).form
    _require_within_limits(form)
    return ExactSolution(problem, maximise(ExactProgram(form), _start(problem), Budget()))


def _require_within_limits(form: StandardForm) -> None:
    gram, rows = form.gram, np.unique(form.rows).size
    if not gram.rational and not isinstance(gram.kernel, Polynomial):
        raise InvalidProblemError(
            f"solve_exact takes linear, polynomial and precomputed kernels, not {gram.kernel!r}. "
            'Use solve(), or pass problem.gram() with kernel="precomputed" to solve the rounded '
            "matrix exactly."
        )
    columns = rows if gram.given else int(np.count_nonzero(abs(gram.X).sum(axis=0)))
    features = gram.kernel.feature_count(max(columns, 1)) or rows
    for size, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (min(rows, features), MAX_RANK, "rows or features, whichever is fewer"),
        (rows * columns, MAX_ENTRIES, "entries of X"),
        (
            1 if gram.given else getattr(gram.kernel, "degree", 1),
            MAX_RATIONAL_DEGREE,
            "as the degree",
        ),
    ):
        if size > limit:
            raise TooLargeError(
                f"solve_exact takes at most {limit:,} {what}, and this problem has {size:,}. "
                "Use solve(), whose bounds are rigorous at any size."
            )
    if gram.shift:
        raise InvalidProblemError(
            "The Gram matrix is not exactly positive semidefinite, as far as can be proved: "
            "rounding gives most singular matrices a negative eigenvalue. Pass the points with a "
            "linear or polynomial kernel, add a small multiple of the identity, or use solve()."
        )


def _start(problem: Problem) -> Vector:
    try:
        return solve(problem, f_tol=None).certificate.multipliers
    except NotCertifiedError as error:
        if error.solution is not None and not problem.form.hard:
            return error.solution.certificate.multipliers
    except InfeasibleError:
        pass  # Floats may take a thin margin for none. The exact search decides.
    return np.zeros(problem.form.size)
