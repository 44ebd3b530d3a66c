"""The standard form in rationals, with its dual written in the signed multipliers zⱼ = sⱼaⱼ:

    maximise Σ sⱼpⱼzⱼ − ½zᵀHz,   H = K + σ² + diag(d),   with Σ zⱼ over group k = eₖ

Its gradient is τ. A feasible z is optimal iff each group has an offset θ with τⱼ ≤ θ wherever zⱼ
can rise and τⱼ ≥ θ wherever it can fall. Without offsets, θ = 0.
"""

import math
from dataclasses import dataclass

import numpy as np

from cvxsvm._util.arrays import Indices, Mask
from cvxsvm.arithmetic.rational import ZERO, Rational, Rationals, rational, rationals
from cvxsvm.errors import InvalidProblemError, TooLargeError
from cvxsvm.exact.gram import ExactGram, is_rational, used_columns
from cvxsvm.problems import StandardForm

MAX_ROWS = 5000
MAX_RANK = 300  # The lesser of rows and features, which bounds the systems to be solved.
MAX_ENTRIES = 1_000_000  # Rows times the columns of X in use.
MAX_DEGREE = 5


def obstacle(form: StandardForm) -> InvalidProblemError | None:
    """The reason why this problem is not solved exactly, if there is one."""
    gram = form.gram
    if not is_rational(gram):
        return InvalidProblemError(
            f"solve_exact takes linear, polynomial and precomputed kernels, not {gram.kernel!r}. "
            'Use solve(), or pass problem.gram() with kernel="precomputed" to solve the rounded '
            "matrix exactly."
        )
    rows = np.unique(form.rows).size
    stored = gram.given is not None
    columns = rows if stored else used_columns(gram.X).size
    features = rows if stored else gram.kernel.feature_count(max(columns, 1)) or rows
    for size, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (min(rows, features), MAX_RANK, "rows or features, whichever is fewer"),
        (rows * columns, MAX_ENTRIES, "entries of X"),
        (1 if stored else getattr(gram.kernel, "degree", 1), MAX_DEGREE, "as the degree"),
    ):
        if size > limit:
            return TooLargeError(
                f"solve_exact takes at most {limit:,} {what}, and this problem has {size:,}. "
                "Use solve(), whose bounds are rigorous at any size."
            )
    return None


@dataclass(frozen=True, eq=False)
class Box:
    """low ≤ z ≤ high. An end counts only where it is marked finite."""

    low: Rationals
    high: Rationals
    finite_low: Mask
    finite_high: Mask

    def __getitem__(self, part: Indices) -> "Box":
        return Box(self.low[part], self.high[part], self.finite_low[part], self.finite_high[part])

    def can_rise(self, z: Rationals) -> Mask:
        return ~self.finite_high | (z < self.high)

    def can_fall(self, z: Rationals) -> Mask:
        return ~self.finite_low | (z > self.low)

    def longest_steps(self, z: Rationals, direction: Rationals) -> dict[int, Rational]:
        """For each entry that would leave the box, the step at which it meets its bound."""
        rising = direction > 0
        stopped = np.where(rising, self.finite_high, self.finite_low & (direction < 0))
        bounds = np.where(rising, self.high, self.low)
        return {int(j): (bounds[j] - z[j]) / direction[j] for j in np.flatnonzero(stopped)}


class ExactProgram:
    def __init__(self, form: StandardForm) -> None:
        self.form = form
        positive = form.signs > 0
        self.rows, self.points = np.unique(form.rows, return_inverse=True)
        self.gram = ExactGram(form.gram, self.rows)
        self.gram.require_semidefinite()
        self.signs = rationals(form.signs)
        self.C = rationals(form.weights) * rationals(form.factors)[1 * positive]
        self.signed_targets = self.signs * (rationals(form.levels) - rational(form.epsilon))
        self.ridge = form.loss.ridge(self.C) if form.loss.smooth else np.full(form.size, ZERO)
        self.rhs = rationals(form.exact_rhs)
        self.sigma_squared = rational(form.intercept_scaling) ** 2
        capped = form.loss.bounded
        self.box = Box(
            np.where(positive, ZERO, -self.C),
            np.where(positive, self.C, ZERO),
            positive | capped,
            ~positive | capped,
        )

    def hessian(self, rows: Indices, columns: Indices) -> Rationals:
        H = self.gram.block(self.points[rows], self.points[columns]) + self.sigma_squared
        i, j = np.nonzero(rows[:, None] == columns)
        H[i, j] += self.ridge[rows[i]]
        return H

    def equations(self, constraints: Indices) -> Rationals:
        """A matrix N of integers: changing their z by v keeps w and the totals iff Nv = 0."""
        form = self.form
        sums = np.ones((1, form.size), dtype=bool) if form.intercept_scaling else form.groups
        span = self.gram.spanning(self.points[constraints]).T
        return np.vstack([span, sums[:, constraints].astype(int).astype(object)])

    def values(self, z: Rationals) -> Rationals:
        """g at each constraint, with any penalised intercept added."""
        support = np.flatnonzero(z != 0)
        g = self.gram.apply(self.points[support], z[support])[self.points]
        return g + self.sigma_squared * z.sum() if self.sigma_squared else g

    def gradient(self, z: Rationals) -> Rationals:
        return self.signed_targets - self.values(z) - self.ridge * z

    def coefficients(self, z: Rationals) -> Rationals:
        """β, one a row of X."""
        coef = np.full(self.form.gram.size, ZERO)
        np.add.at(coef, self.form.rows, z)
        return coef

    def offset_ranges(self, z: Rationals, tau: Rationals) -> Rationals:
        """For each group, the ends of the offsets that suit z. They cross if z is not optimal."""
        rises, falls = self.box.can_rise(z), self.box.can_fall(z)
        ranges = [
            (
                max(tau[members & rises], default=-math.inf),
                min(tau[members & falls], default=math.inf),
            )
            for members in self.form.groups
        ]
        return np.array(ranges, dtype=object).reshape(-1, 2)

    def spread(self, offsets: Rationals) -> Rationals:
        """The offset of each constraint."""
        if offsets.size == 0:
            return np.full(self.form.size, ZERO)
        return self.form.by_constraint(offsets)


@dataclass(frozen=True, eq=False)
class Optimum:
    """A point whose primal and dual objectives have been found equal."""

    program: ExactProgram
    z: Rationals
    objective: Rational
    offset_ranges: Rationals  # An end that does not exist is a float infinity.
    offsets: Rationals  # The middle of each range, or its finite end.
    sides: Indices  # The sign of each residual at those offsets.
    w_is_zero: bool

    @staticmethod
    def verified(program: ExactProgram, z: Rationals) -> "Optimum":
        """Weak duality is the proof. Nothing is carried over from the search but z."""
        form, box = program.form, program.box
        g = program.values(z)
        ranges = program.offset_ranges(z, program.signed_targets - g - program.ridge * z)
        finite = [[end for end in ends if not isinstance(end, float)] for ends in ranges]
        offsets = np.array([sum(ends) / len(ends) for ends in finite], dtype=object)
        residuals = program.signs * (program.signed_targets - g - program.spread(offsets))
        slack = np.maximum(residuals, ZERO)
        norm = z @ g
        loss = program.C @ form.loss.value(slack)
        primal = norm / 2 + sum(program.rhs * offsets) + loss
        dual = program.signed_targets @ z - norm / 2 - program.ridge @ (z * z) / 2
        outside = (box.finite_low & (z < box.low)) | (box.finite_high & (z > box.high))
        balanced = [z[members].sum() for members in form.groups] == list(program.rhs)
        if outside.any() or not balanced or (form.hard and loss != 0) or primal != dual:
            raise AssertionError("The exact solver's answer failed its check. This is a bug.")
        w_is_zero = norm == program.sigma_squared * z.sum() ** 2
        sides = 1 * (residuals > 0) - (residuals < 0)
        return Optimum(program, z, primal, ranges, offsets, sides, w_is_zero)
