"""Choices that affect how tight the bounds are, and nothing else: any result here is valid.

Most are stand-ins for the parts that an answer leaves out.
"""

import numpy as np
import scipy

from cvxsvm._util.arrays import Indices, Mask, Matrix, Vector, dense, fill
from cvxsvm.arithmetic.ball import TINY, UNIT_ROUNDOFF, Ball
from cvxsvm.arithmetic.cholesky import cholesky
from cvxsvm.kernels import Linear
from cvxsvm.problems import QP, Point, StandardForm
from cvxsvm.problems.gram import Gram

_FEW_FEATURES, _MANY_FEATURES = 300, 1000  # Between these, features pay if rows outnumber them.
_MOST_FEATURE_VALUES = 30_000_000  # 240 MB.
_LOST_DIGITS = 1e-9  # An entry of wₐ whose error is this share of ‖wₐ‖ would show in the gap.
_MOST_ACCURATE_TERMS = 1_000_000  # About a tenth of a second.
_NEGLIGIBLE = 1e-11  # The square of a smaller relative change is far below rounding.
_SPARE_MASS = 1e-9  # A ν-SVR that lacks less of its mass has only rounded it.
_HUGE = 1e150  # The square of anything larger overflows.
_NEAR_MARGIN = 1e-3  # Of the median residual: the usual solvers' tolerance.
_MOST_FITTING_WORK = 1e8  # Operations, about a second.
_NEARLY_OPTIMAL = 1e-6
_SHARE, _WIDTH_SHARE = 1 / 8, 3 / 4  # Of the tolerances on f and on the optimum, left to rounding.
_LAST_ROUNDINGS = 8 * UNIT_ROUNDOFF  # What making floats of the two bounds may add to their width.
_VIOLATIONS = 100  # A residual within this many is likely a tie, and one beyond is likely to clear.
_REACHES = 8  # The row and the offset may each move by one, and a wider M makes it larger.
_INVERSE_ITERATIONS, _UNDER_ESTIMATE = 6, 0.25  # So many seldom leave the estimate four times high.


def prefers_features(gram: Gram) -> bool:
    """Whether it is better to work with the features φ(x) than with kernel values."""
    count, n = gram.feature_count, gram.size
    if isinstance(gram.kernel, Linear) or count is None:
        return count is not None
    return count <= np.clip(n, _FEW_FEATURES, _MANY_FEATURES) and count * n <= _MOST_FEATURE_VALUES


def cancelling(w_a: Ball, terms: int) -> Indices:
    """The entries worth summing without rounding: in a column of large values the terms cancel."""
    entries = np.flatnonzero(w_a.radius > _LOST_DIGITS * np.sqrt(w_a.mid @ w_a.mid))
    return entries if 0 < entries.size * terms <= _MOST_ACCURATE_TERMS else entries[:0]


def is_negligible(length: float, beside: float) -> bool:
    return length <= _NEGLIGIBLE * beside


def is_nearly_optimal(relative_gap: float) -> bool:
    """Whether the active set may be the right one, so that a local bound is worth its cost."""
    return relative_gap <= _NEARLY_OPTIMAL


def rows_for_more_bits(
    form: StandardForm, coef: Vector, g: Ball, f: Ball, tol: float, f_tol: float | None
) -> tuple[Mask, float]:
    """Where floats would miss a tolerance; and the error of f up to which they would not."""
    spread = max(f.lower[form.rows].max() - f.upper[form.rows].min(), 0.0)
    limit = np.inf if f_tol is None else _SHARE * f_tol * spread
    a = multipliers_of(form, coef)
    dual = (
        form.targets @ a
        - (coef @ g.mid + form.ridge @ a**2 + (form.intercept_scaling * coef.sum()) ** 2) / 2
    )
    error = np.abs(coef) @ (g.radius + form.size * UNIT_ROUNDOFF * np.abs(g.mid))
    enough = error < min(_WIDTH_SHARE * (tol - _LAST_ROUNDINGS) * abs(dual), _SHARE * coef @ g.mid)
    return (f.radius > limit) | ((coef != 0) & (not enough)), float(limit)


def near_margin(r: Ball, can_rise: Mask, can_fall: Mask) -> Mask:
    """The constraints whose residual is of the size of the worst violation, or less."""
    worst = np.maximum(r.upper * can_rise, -r.lower * can_fall).max()
    return np.abs(r.mid) - r.radius <= _VIOLATIONS * worst


def within_reach(tau: Ball, margin: Mask) -> Mask:
    """The other constraints that a bound on w leaves too near the margin, if they are few."""
    near = ~margin & (np.abs(tau.mid) <= _REACHES * tau.radius)
    return near & (near.sum() <= margin.sum())


def least_eigenvalue(M: Matrix) -> float:
    """Somewhat under the least eigenvalue, by inverse iteration. It is 0 if M looks singular."""
    R = cholesky(M.copy())
    v, growth = np.random.default_rng(0).standard_normal(len(M)), np.inf
    for _ in range(0 if R is None else _INVERSE_ITERATIONS):
        v = scipy.linalg.lapack.dpotrs(R, v / np.linalg.norm(v))[0]
        growth = float(np.linalg.norm(v))
    return _UNDER_ESTIMATE / growth


def intercept(form: StandardForm, t: float | None, g: Vector) -> float:
    """The best b for g, and for t if there is one."""
    if form.rhs.size == 0:
        return _best_penalised_intercept(form, g)
    if form.rhs.size == 1 or t is None:
        return float(form.best_offsets(g).mean())
    qp = QP(signs=form.signs, targets=form.targets - t, C=form.C, rhs=np.zeros(1))
    return float(qp.best_offsets(g)[0])


def tube(form: StandardForm, b: float, g: Vector) -> float:
    """With b fixed, t is the one offset of a programme whose signs are all +1."""
    targets = form.residuals(g, np.full(2, b))
    qp = QP(signs=np.ones(form.size), targets=targets, C=form.C, rhs=2 * form.rhs[:1])
    return float(qp.best_offsets(np.zeros(form.size))[0])


def _best_penalised_intercept(form: StandardForm, g: Vector) -> float:
    tau = form.breakpoints(g)
    if not (form.intercept_scaling and np.isfinite(tau).all()):
        return 0.0
    pulls = form.signs * np.minimum(form.C, _HUGE)

    def slope(b: float) -> float:
        slack = np.maximum(form.signs * (tau - b), 0.0)
        slopes = form.loss.slope(slack) if form.loss.smooth else slack > 0
        return b / form.intercept_scaling**2 - pulls @ slopes

    reach = 2 * np.abs(tau).max() + TINY
    return scipy.optimize.bisect(slope, -reach, reach, xtol=UNIT_ROUNDOFF * reach / 8, disp=False)


def multipliers_of(form: StandardForm, coef: Vector, rounding: float = _SPARE_MASS) -> Vector:
    """One multiplier a constraint. They may be infeasible."""
    a = form.signs * coef[form.rows]
    if not form.regression:
        return a
    a = np.maximum(a, 0.0)
    # ν-SVR asks only for Σ|β| ≤ νΣCᵢ. Mass that is left over goes to both sides of a row alike.
    spare = (np.abs(form.rhs).sum() - a.sum()) / 2
    if form.rhs.size == 2 and spare > rounding * form.rhs[0]:
        room = np.maximum(form.C - np.abs(coef[form.rows]), 0.0)[: form.size // 2]
        a += np.tile(fill(room, spare, np.argsort(-room, kind="stable")), 2)
    return a


def multipliers(form: StandardForm, point: Point, b: float, residuals: Vector) -> Vector:
    """The submitted multipliers, or for a primal-only answer those of the optimality conditions.

    A residual's sign fixes its multiplier. Those of the rows nearest the margin are then fitted,
    within their bounds, to w = wₐ and the equalities.
    """
    if point.coef is not None:
        return multipliers_of(form, point.coef)
    if form.loss.smooth:
        return form.C * form.loss.slope(np.maximum(residuals, 0.0))
    a = np.where((residuals > 0) & (not form.hard), form.C, 0.0)
    w, distance, size = point.w, np.abs(residuals), np.abs(form.targets).max()
    near = np.flatnonzero(distance <= _NEAR_MARGIN * (np.median(distance) + _NEAR_MARGIN * size))
    near = np.union1d(near, np.argsort(distance)[: w.size + form.rhs.size + 1])
    if near.size**2 * (w.size + near.size) > _MOST_FITTING_WORK or not np.isfinite(distance).all():
        return a
    features, sigma, s = form.gram.features(), form.intercept_scaling, form.signs
    rows = [dense(features[form.rows[near]]).T * s[near], form.A[:, near], sigma * s[near]]
    penalised = b / sigma - sigma * s @ a if sigma else 0.0
    missing = [w - features.T @ form.coefficients(a), form.rhs - form.A @ a, [penalised]]
    # A row pays for leaving the bound that its residual points to.
    price = distance[near] / (size or distance.max() or 1.0)
    system = np.vstack([*rows, np.diag(price * np.linalg.norm(np.vstack(rows), axis=0))])
    if np.isfinite(target := np.concatenate([*missing, np.zeros(near.size)])).all():
        bounds = (-a[near], form.U[near] - a[near])
        a[near] += scipy.optimize.lsq_linear(system, target, bounds, method="bvls", tol=1e-14).x
    return a


def nearly_feasible(form: QP, a: Vector) -> Vector:
    """Finite multipliers in their box, moved until the equalities hold but for rounding."""
    a = np.clip(np.where(np.abs(a) < _HUGE, a, 0.0), 0.0, form.U)
    for members, rhs in zip(form.groups, form.rhs, strict=True):
        shortfall = rhs - form.signs[members] @ a[members]
        if abs(shortfall) <= 64 * UNIT_ROUNDOFF * a[members].sum():  # The rounding of that sum.
            continue
        room = np.where(members, np.where(form.signs * shortfall > 0, form.U - a, a), 0.0)
        room = np.minimum(room, abs(shortfall))
        # Moving a multiplier off its bound costs its residual; moving a free one, almost nothing.
        free_room = np.minimum(room, np.minimum(a, form.U - a))
        room = free_room if free_room.sum() >= abs(shortfall) else room
        if room.any():
            a = np.clip(a + form.signs * shortfall * (room / room.sum()), 0.0, form.U)
    return a
