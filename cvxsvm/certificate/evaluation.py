"""Enclosures of the submitted function g = ⟨w, φ(·)⟩, and of how far w is from the dual's wₐ."""

from dataclasses import dataclass

import numpy as np

from cvxsvm._util.arrays import Points, Vector, dense, terms_per_row
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF, Ball, accurate_dot, matrix_product, round_up
from cvxsvm.problems import GeneralForm
from cvxsvm.problems.gram import Gram


@dataclass(frozen=True, eq=False)
class Norms:
    """Inner products of w, of wₐ = Σ sⱼaⱼφ(xⱼ), and of their difference δ = w − wₐ."""

    w_w: Ball
    w_delta: Ball
    delta_delta: Ball
    wa_wa: Ball

    @staticmethod
    def of(w: Ball, w_a: Ball) -> "Norms":
        delta = w - w_a
        return Norms((w * w).sum(), (w * delta).sum(), (delta * delta).sum(), (w_a * w_a).sum())

    def __add__(self, other: "Norms") -> "Norms":
        """The norms after joining further coordinates to both vectors."""
        return Norms(
            self.w_w + other.w_w,
            self.w_delta + other.w_delta,
            self.delta_delta + other.delta_delta,
            self.wa_wa + other.wa_wa,
        )


@dataclass(frozen=True, eq=False)
class Function:
    """g(x) = w·φ(x) if there is a w, and otherwise Σ coefᵢ k(xᵢ, x). Both are taken as exact."""

    gram: Gram
    coef: Vector
    w: Vector | None

    def at(self, Z: Points | None = None) -> Ball:
        """g at the points Z, or else at the training rows."""
        if self.w is None:
            return self.gram.expand(self.coef, Z)
        kernel = self.gram.kernel
        used, features = self.gram.used_features if Z is None else (..., kernel.features(Z))
        w = Ball(self.w[used])
        return matrix_product(features, w, terms_per_row(features), kernel.feature_error)

    def norms(self, g: Ball, dual_coef: Ball) -> Norms:
        """Compare w with the wₐ of `dual_coef`. `g` is this function at the training rows."""
        if self.w is not None:
            used = self.gram.used_features[0]
            norms = Norms.of(Ball(self.w[used]), _dual_weights(self.gram, dual_coef))
            if isinstance(used, slice):
                return norms
            stray = self.w[np.setdiff1d(np.flatnonzero(self.w), used)]
            return norms + Norms.of(Ball(stray), Ball(np.zeros(stray.size)))
        # δ = Σ changeᵢφ(xᵢ), plus a vector no longer than `drift` for what floats cannot hold.
        change = self.coef - dual_coef.mid
        doubt = dual_coef.radius + UNIT_ROUNDOFF * np.abs(change)
        drift = round_up(doubt @ np.sqrt(self.gram.diagonal))
        w_w = (g * self.coef).sum()
        w_delta = (g * change).sum().widened(drift * w_w.sqrt_upper())
        length = round_up(np.abs(change) @ np.sqrt(self.gram.diagonal))
        if length <= 1e-11 * np.abs(self.coef) @ np.sqrt(self.gram.diagonal):
            delta_delta = Ball(0.0, round_up(length**2))  # Too small to be worth kernel values.
        else:
            delta_delta = (self.gram.expand(change) * change).sum()
        delta_delta = delta_delta.widened(drift * (2 * delta_delta.sqrt_upper() + drift))
        return Norms(w_w, w_delta, delta_delta, w_w - 2.0 * w_delta + delta_delta)


def row_coefficients(form: GeneralForm, a: Ball) -> Ball:
    coef = form.coefficients(a.mid)
    both_sides = form.by_row(1.0 * (a.mid != 0)) > 1
    return Ball(coef, form.by_row(a.radius) + UNIT_ROUNDOFF * np.abs(coef) * both_sides)


def _dual_weights(gram: Gram, coef: Ball) -> Ball:
    """wₐ = Φᵀ·coef, on the columns that are used."""
    support = np.flatnonzero((coef.mid != 0) | (coef.radius > 0))
    coef, columns = coef[support], gram.used_features[1][support].T
    relative_error = gram.kernel.feature_error
    w_a = matrix_product(columns, coef, support.size, relative_error)
    # In a column of large values the terms cancel almost entirely: sum those without rounding.
    rough = np.flatnonzero(w_a.radius > 1e-9 * np.sqrt(w_a.mid @ w_a.mid))
    if 0 < rough.size * support.size <= 1_000_000:
        block = dense(columns[rough])
        inherited = matrix_product(block, coef, 0, relative_error).radius
        for k, column, error in zip(rough, block, inherited, strict=True):
            entry = accurate_dot(column, coef.mid).widened(error)
            w_a.mid[k], w_a.radius[k] = entry.mid, entry.radius
    return w_a
