"""From an answer to enclosures of what the gap needs: a primal point, and a feasible dual one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Frozen, Points, Vector, dense, used_columns
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF, Ball, accurate_dot, gamma_n, round_up
from cvxsvm.arithmetic.precise import rounded, working_precision
from cvxsvm.certificate import gap, guesses
from cvxsvm.certificate.feasibility import feasible_point
from cvxsvm.certificate.kernel_bounds import expand, expand_precisely, feature_product
from cvxsvm.problems import Point, StandardForm
from cvxsvm.problems.gram import Gram

# Each part of an answer may have been rounded on its way to the standard form: from a fraction,
# by a ν-SVC's ρ, which may be rounded itself, and in the centring of a given matrix.
PART_ERROR = gamma_n(4)


def part(value: Vector | float) -> Ball:
    return Ball(value, PART_ERROR * np.abs(value))


@dataclass(frozen=True, eq=False)
class Function(Frozen):
    """g(x) = w·φ(x) if there is a w, and otherwise Σ coefᵢ k(xᵢ, x)."""

    gram: Gram
    coef: Vector
    w: Vector | None
    exact: Any = None  # The `Point` in fractions, if `coef` and `w` are its roundings.
    bits: int = 0  # With which that is evaluated,
    float_limit: float = np.inf  # wherever the error of floats would exceed this.

    def at(self, Z: Points | None = None) -> Ball:
        """g at the points Z, or else at the training rows."""
        if self.w is None:
            return expand(self.gram, self.coef, Z, PART_ERROR)
        kernel = self.gram.kernel
        used, features = used_columns(self.gram.features() if Z is None else kernel.features(Z))
        return feature_product(kernel, features, part(self.w[used]))


@dataclass(frozen=True, eq=False)
class Norms:
    """Inner products of w, of wₐ = Σ sⱼaⱼφ(xⱼ), and of their difference δ = w − wₐ."""

    w_w: Ball
    w_delta: Ball
    delta_delta: Ball
    wa_wa: Ball

    @staticmethod
    def of(w: Ball, w_a: Ball) -> Norms:
        delta = w - w_a
        return Norms((w * w).sum(), (w * delta).sum(), (delta * delta).sum(), (w_a * w_a).sum())

    def __add__(self, other: Norms) -> Norms:
        """The norms after joining further coordinates to both vectors."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Norms(*(own + more for own, more in pairs))


@dataclass(frozen=True, eq=False, kw_only=True)
class Pair(Frozen):
    """The submitted primal point (w, θ), and an exactly feasible a near the submitted one.

    Floats may be unable to hold that a, but it lies in its balls. A penalised intercept counts as
    a coordinate of w in `norms`.
    """

    form: StandardForm
    function: Function
    g: Ball  # At each row, without any intercept.
    f: Ball
    f_noise: Vector  # At least the error of `f_at` at each row.
    b: Ball
    t: Ball  # In the ν-models θ = b ± t.
    residuals: Ball
    slopes: Ball  # Of the dual: rⱼ − dⱼaⱼ.
    submitted: Vector  # The multipliers as they came.
    a: Ball
    room: Ball  # U − a. It means nothing where U is infinite.
    norms: Norms
    w_square: Ball  # ‖w‖² alone.
    dual: Ball  # D(a).
    terms: Ball  # Σ Gⱼ.
    w_rounding: float = 0.0  # How far a w that was formed here is from that of the multipliers.

    @property
    def offsets(self) -> Vector:
        return (self.b.mid + np.array([1.0, -1.0]) * self.t.mid)[: self.form.rhs.size]

    def f_at(self, Z: Points) -> Ball:
        function = self.function
        f = function.at(Z) + self.b
        if (rows := np.flatnonzero(f.radius > function.float_limit)).size:
            with working_precision(function.bits):
                g = expand_precisely(function.gram, function.exact.coef, rows, Z)
                f[rows] = rounded(g + function.exact.b)
        return f


def evaluate(form: StandardForm, point: Point) -> Pair:
    gram, sigma = form.gram, form.intercept_scaling
    coef = np.zeros(gram.size) if point.coef is None else point.coef
    w, w_rounding = point.w, 0.0
    if w is None and guesses.prefers_features(gram):
        terms = int(np.count_nonzero(coef))
        formed = feature_product(gram.kernel, gram.features().T, part(coef), terms)
        w, w_rounding = formed.mid, float(round_up(formed.radius.sum()))
    function = Function(gram, coef, w)
    g = function.at()

    b, t = point.b, point.t if form.rhs.size == 2 else 0.0
    if b is None:
        b = guesses.intercept(form, t, g.mid[form.rows])
    if t is None:
        t = guesses.tube(form, b, g.mid[form.rows])
    b = b if form.rhs.size or sigma else 0.0
    f, p, C = g + part(b), form.target_enclosure, form.C_enclosure
    residuals = (p - part(t) if t else p) - f[form.rows].signed(form.signs)

    submitted = guesses.multipliers(form, point, b, residuals.mid)
    a, room = feasible_point(form, guesses.nearly_feasible(form, submitted))
    dual_coef = _by_row(form, a)
    norms = (
        _kernel_norms(function, g, dual_coef) if function.w is None else _norms(function, dual_coef)
    )
    w_square, slack, surplus = norms.w_w, residuals.positive_part(), (-residuals).positive_part()
    if sigma:
        norms += Norms.of(part(b) / sigma, dual_coef.sum() * sigma)
    return Pair(
        form=form,
        function=function,
        g=g,
        f=f,
        f_noise=f.radius,
        b=part(b),
        t=part(t),
        residuals=residuals,
        slopes=residuals - form.loss.ridge(C) * a if form.loss.smooth else residuals,
        submitted=submitted,
        a=a,
        room=room,
        norms=norms,
        w_square=w_square,
        w_rounding=w_rounding,
        dual=gap.dual_objective(form.loss, p, C, a, norms.wa_wa),
        terms=gap.terms(form.loss, C, a, room, slack, surplus),
    )


def _by_row(form: StandardForm, a: Ball) -> Ball:
    coef = form.coefficients(a.mid)
    both_sides = form.by_row(1.0 * (a.mid != 0)) > 1
    return Ball(coef, form.by_row(a.radius) + UNIT_ROUNDOFF * np.abs(coef) * both_sides)


def _norms(function: Function, coef: Ball) -> Norms:
    """With an explicit w, and wₐ = Φᵀ·coef."""
    kernel, w = function.gram.kernel, function.w
    assert w is not None
    used, features = used_columns(function.gram.features())
    support = np.flatnonzero((coef.mid != 0) | (coef.radius > 0))
    coef, columns = coef[support], features[support].T
    w_a = feature_product(kernel, columns, coef, support.size)
    if (cancelling := guesses.cancelling(w_a, support.size)).size:
        block = dense(columns[cancelling])
        inherited = feature_product(kernel, block, coef, 0).radius
        for k, column, error in zip(cancelling, block, inherited, strict=True):
            w_a[k] = accurate_dot(column, coef.mid).widened(error)
    norms = Norms.of(part(w[used]), w_a)
    if isinstance(used, slice):
        return norms
    stray = w[np.setdiff1d(np.flatnonzero(w), used)]
    return norms + Norms.of(part(stray), Ball(np.zeros(stray.size)))


def _kernel_norms(function: Function, g: Ball, dual_coef: Ball) -> Norms:
    """δ = Σ changeᵢφ(xᵢ), plus a vector no longer than `drift` for what floats cannot hold."""
    coef, lengths = part(function.coef), np.sqrt(function.gram.diagonal)
    change = coef - dual_coef
    drift = round_up(change.radius @ lengths)
    w_w = (g * coef).sum()
    w_delta = (g * change.mid).sum().widened(drift * w_w.sqrt_upper())
    longest = round_up(np.abs(change.mid) @ lengths)
    if guesses.is_negligible(longest, np.abs(coef.mid) @ lengths):
        delta_delta = Ball(0.0, round_up(longest**2))
    else:
        delta_delta = (expand(function.gram, change.mid) * change.mid).sum()
    delta_delta = delta_delta.widened(drift * (2 * delta_delta.sqrt_upper() + drift))
    return Norms(w_w, w_delta, delta_delta, w_w - 2.0 * w_delta + delta_delta)
