"""`solve_exact`: the optimum as fractions."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm.arithmetic.rational import ZERO, Budget, Rational, Rationals, fraction, nearest_floats
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.errors import InfeasibleError, InvalidProblemError, NotCertifiedError
from cvxsvm.exact.active_set import Unbounded, maximise
from cvxsvm.exact.face import ExactFace
from cvxsvm.exact.program import ExactProgram, Optimum, obstacle
from cvxsvm.problems import (
    Answer,
    NuSVCProblem,
    NuSVRProblem,
    OneClassProblem,
    Problem,
    as_problem,
)
from cvxsvm.solver import solve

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
    def coef(self) -> tuple[Fraction, ...]:
        """The signed multiplier of each row. It is one of many if the dual is not unique."""
        return self._scaled(self.optimum.program.coefficients(self.optimum.z))

    @property
    def alpha(self) -> tuple[Fraction, ...]:
        return tuple(abs(value) for value in self.coef)

    @cached_property
    def alpha_ranges(self) -> tuple[tuple[Fraction, ...], ...]:
        """Each row's least and greatest α over all optima. For regression, of the signed coef."""
        ranges = ExactFace(self.optimum, Budget()).ranges()
        if not self.problem.form.regression:
            ranges = np.sort(np.abs(ranges))
        return tuple(self._scaled(ends) for ends in ranges)

    @cached_property
    def w(self) -> tuple[Fraction, ...] | None:
        """None unless the kernel is linear: a polynomial's features have square roots in them."""
        program = self.optimum.program
        if not program.gram.linear:
            return None
        weights = self._scaled(program.gram.weights(program.points, self.optimum.z))
        w = np.full(self.problem.X.shape[1], Fraction(0))
        w[program.gram.columns] = weights
        return tuple(w)

    @property
    def b(self) -> Fraction:
        """The middle of `b_interval`, or its finite end."""
        return self._intercept(self.optimum.offsets)

    @property
    def b_interval(self) -> tuple[Fraction | float, Fraction | float]:
        """All optimal intercepts. A side with no end is a float infinity."""
        low, high = (
            next((end for end in ends if isinstance(end, float)), None) or self._intercept(ends)
            for ends in self.optimum.offset_ranges.T
        )
        return low, high

    @property
    def rho(self) -> Fraction | None:
        """One-class: −b. ν-SVC: the margin by which the other parts were divided, unless 0."""
        if isinstance(self.problem, OneClassProblem):
            return -self.b
        return -self._half_spread if isinstance(self.problem, NuSVCProblem) else None

    @property
    def epsilon(self) -> Fraction | None:
        """The half-width of the tube that ν-SVR found."""
        return self._half_spread if isinstance(self.problem, NuSVRProblem) else None

    @cached_property
    def answer(self) -> Answer:
        """The nearest floats, so that this is accepted wherever an `Answer` is."""
        return Answer(coef=self.coef, w=self.w, b=self.b, rho=self.rho, epsilon=self.epsilon)

    def decision_function(self, X: Any) -> tuple[Fraction, ...]:
        if isinstance(self.problem, NuSVCProblem) and self.rho == 0:
            raise InvalidProblemError("This ν-SVC has ρ = 0, and so no classifier. Raise nu.")
        program, z = self.optimum.program, self.optimum.z
        support = np.flatnonzero(z != 0)
        Z = self.problem.form.gram.new_points(X)
        g = program.gram.apply(program.points[support], z[support], Z)
        return tuple(value + self.b for value in self._scaled(g))

    @property
    def _half_spread(self) -> Fraction:
        offsets = self.optimum.offsets
        return fraction((offsets[0] - offsets[1]) / 2)

    def _scaled(self, values: Rationals) -> tuple[Fraction, ...]:
        rho = self.rho if isinstance(self.problem, NuSVCProblem) else None
        return tuple(fraction(value) / (rho or 1) for value in values)

    def _intercept(self, offsets: Rationals) -> Fraction:
        penalised: Rational = self.optimum.program.sigma_squared * sum(self.optimum.z, ZERO)
        return self._scaled(
            np.array([offsets.sum() / offsets.size if offsets.size else penalised])
        )[0]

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
    """
    form = as_problem(problem).form
    if (refusal := obstacle(form)) is not None:
        raise refusal
    program = ExactProgram(form)
    try:
        return ExactSolution(problem, maximise(program, _start(problem), Budget()))
    except Unbounded as proof:
        raise _inseparable(program, proof.ray) from None


def _start(problem: Problem) -> Vector:
    try:
        return solve(problem).certificate.multipliers
    except NotCertifiedError as error:
        if error.solution is not None and not problem.form.hard:
            return error.solution.certificate.multipliers
    except InfeasibleError:
        pass  # Floats may take a thin margin for none. The exact search decides.
    return np.zeros(problem.form.size)


def _inseparable(program: ExactProgram, ray: Rationals) -> InfeasibleError:
    """Along the ray w does not change, so its two signs weigh the same point."""
    form = program.form
    coef = program.coefficients(ray)
    coef = nearest_floats(2 * coef / np.abs(coef).sum())
    point = form.gram.features().T @ np.maximum(coef, 0.0) if prefers_features(form.gram) else None
    if point is not None and not (form.rhs.size or form.intercept_scaling):
        point = np.zeros_like(point)
    return InfeasibleError(
        "The classes are not separable, so there is no hard margin: exact arithmetic finds a point "
        "common to their convex hulls. Use a finite C.",
        point,
        np.abs(coef),
    )
