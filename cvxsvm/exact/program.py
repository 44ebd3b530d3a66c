"""The standard form in rationals, with its dual written in the signed multipliers zⱼ = sⱼaⱼ:

    maximise Σ sⱼpⱼzⱼ − ½zᵀHz,   H = K + σ² + diag(d),   with Σ zⱼ over group k = eₖ

Its gradient is τ. A feasible z is optimal iff each group has an offset θ with τⱼ ≤ θ wherever zⱼ
can rise and τⱼ ≥ θ wherever it can fall. Without offsets, θ = 0.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Indices, Mask, dense
from cvxsvm.arithmetic.rational import (
    ZERO,
    Rational,
    Rationals,
    nearest_floats,
    over_one_denominator,
    rational,
    rationals,
    whole_numbers,
)
from cvxsvm.certificate.evaluation import Pair
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.certificate.kernel_bounds import expand_precisely, precise_block, precise_weights
from cvxsvm.certificate.precise_evaluation import feasible_multipliers
from cvxsvm.kernels import Linear
from cvxsvm.problems import Answer, Point, Problem, StandardForm
from cvxsvm.problems.answer import Exact
from cvxsvm.problems.gram import Gram

_NEGLIGIBLE = 1e-11  # A float multiplier this close to a bound starts on it.
_SAMPLE = 32  # Rows from which the length of the numbers is judged.


def feasible_near(form: StandardForm, a: Any, first: Mask | None = None) -> Rationals:
    """An exactly feasible z = s·a, from multipliers in floats or in fractions.

    What the equalities lack is made up by those marked `first`, or else by the freest.
    """
    C, sizes = form.exact_C(), nearest_floats(a)
    if a.dtype != object:
        near = _NEGLIGIBLE * np.minimum(form.U, a.max())
        a = np.where(a >= form.U - near, C, np.where(a < near, ZERO, rationals(a)))
    a = np.maximum(np.minimum(a, C) if form.loss.bounded else a, ZERO)
    z = np.where(form.signs > 0, a, -a)
    freest_first = np.argsort(
        -np.minimum(sizes, form.U - sizes) if first is None else ~first, kind="stable"
    )
    for members, total in zip(form.groups, rationals(form.exact_rhs), strict=True):
        shortfall = total - z[members].sum()
        for j in freest_first[members[freest_first]]:
            if shortfall == 0:
                break
            s = int(form.signs[j])
            moved = max(s * (z[j] + shortfall), ZERO)
            moved = s * (min(moved, C[j]) if form.loss.bounded else moved)
            z[j], shortfall = moved, shortfall - (moved - z[j])
    return z


def spanning(gram: Gram, rows: Indices) -> Rationals:
    """Columns of integers that have exactly the linear dependences of the φ(xᵢ)."""
    if isinstance(gram.kernel, Linear):
        X = gram.X[rows]
        return whole_numbers(dense(X[:, np.unique(X.indices)] if sp.issparse(X) else X))[0].T
    few = (gram.feature_count or rows.size) < rows.size
    table = gram.kernel.monomials(gram.X[rows])[0].T if few else precise_block(gram, rows, rows)
    return np.array([over_one_denominator(row)[0] for row in table]).reshape(table.shape)


def coefficients(form: StandardForm, z: Rationals) -> Rationals:
    """β, one a row of X."""
    coef = np.full(form.gram.size, ZERO)
    np.add.at(coef, form.rows, z)
    return coef


def parts_of(problem: Problem, z: Rationals, offsets: Rationals) -> dict[str, Any]:
    """The parts of an answer but w, as fractions."""
    penalised = rational(problem.form.intercept_scaling) ** 2 * z.sum()
    parts = problem.from_point(Point.at(coefficients(problem.form, z), None, offsets, penalised))
    return {name: value for name, value in parts.items() if name != "w"}


def state_of(pair: Pair) -> tuple[Rationals, Rationals]:
    """z and the offsets of an answer that was evaluated as fractions."""
    form, point = pair.form, pair.function.exact
    a, t = feasible_multipliers(form, point.coef), point.t or ZERO
    assert a is not None
    return np.where(form.signs > 0, a, -a), np.array([point.b + t, point.b - t])[: form.rhs.size]


def answer_of(problem: Problem, z: Rationals, offsets: Rationals, **accuracy: Any) -> Answer:
    """The nearest floats, with the fractions behind them."""
    parts, gram = parts_of(problem, z, offsets), problem.form.gram
    w = precise_weights(gram, parts["coef"]) if prefers_features(gram) else None
    floats = {name: nearest_floats(value) for name, value in parts.items()}
    return Answer(**floats, w=w, exact=Exact(**parts, **accuracy))


@dataclass(frozen=True, eq=False)
class Box:
    """low ≤ z ≤ high. An end counts only where it is marked finite."""

    low: Rationals
    high: Rationals
    finite_low: Mask
    finite_high: Mask

    def __getitem__(self, part: Indices) -> Box:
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
        self.linear = isinstance(form.gram.kernel, Linear)
        sample = precise_block(form.gram, form.rows[:_SAMPLE], form.rows[:_SAMPLE]).ravel()
        bits = int(np.abs(over_one_denominator(sample)[0]).max()).bit_length()
        self.words = max(1.0, bits / 64)  # About how many machine words one kernel value fills.
        self.signs, self.C = rationals(form.signs), form.exact_C()
        self.signed_targets = self.signs * form.exact_targets()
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
        H = (
            precise_block(self.form.gram, self.form.rows[rows], self.form.rows[columns])
            + self.sigma_squared
        )
        i, j = np.nonzero(rows[:, None] == columns)
        H[i, j] += self.ridge[rows[i]]
        return H

    def equations(self, constraints: Indices) -> Rationals:
        """A matrix N of integers: changing their z by v keeps w and the totals iff Nv = 0."""
        form = self.form
        sums = np.ones((1, form.size), dtype=bool) if form.intercept_scaling else form.groups
        return np.vstack(
            [
                spanning(form.gram, form.rows[constraints]),
                sums[:, constraints].astype(int).astype(object),
            ]
        )

    def columns(self, count: int) -> int:
        """About how many numbers `equations` makes for each of so many constraints."""
        return (
            self.form.gram.X.size // self.form.gram.size + 1
            if self.linear
            else min(count, self.form.gram.feature_count or count)
        )

    def values(self, z: Rationals) -> Rationals:
        """g at each constraint, with any penalised intercept added."""
        form, every = self.form, np.arange(self.form.gram.size)
        g = expand_precisely(form.gram, coefficients(form, z), every)[form.rows]
        return g + self.sigma_squared * z.sum() if self.sigma_squared else g

    def gradient(self, z: Rationals) -> Rationals:
        return self.signed_targets - self.values(z) - self.ridge * z

    def coefficients(self, z: Rationals) -> Rationals:
        return coefficients(self.form, z)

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
    def verified(program: ExactProgram, z: Rationals) -> Optimum:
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
