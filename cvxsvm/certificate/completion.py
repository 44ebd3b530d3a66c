"""Stand-ins for the parts an answer leaves out. They affect how tight the bounds are, no more."""

import numpy as np
import scipy.optimize

from cvxsvm._util.arrays import Vector, dense
from cvxsvm.problems import GeneralForm, Program
from cvxsvm.problems.point import Point


def offsets_for(form: GeneralForm, point: Point, g: Vector) -> tuple[Vector, float]:
    """The offsets θ, and the penalised intercept (or 0): as submitted, or else the best for g."""
    if form.totals.size == 0:
        if not form.intercept_scaling:
            return np.zeros(0), 0.0
        return np.zeros(0), _best_penalised_intercept(form, g) if point.b is None else point.b
    if point.b is None:
        return form.best_offsets(g), 0.0
    if form.totals.size == 1:
        return np.array([point.b]), 0.0
    t = _best_tube(form, g, point.b) if point.t is None else point.t
    return np.array([point.b + t, point.b - t]), 0.0


def _best_tube(form: GeneralForm, g: Vector, b: float) -> float:
    """With b fixed, ε is the one offset of a programme whose signs are all +1."""
    tube = Program(
        signs=np.ones(form.size),
        targets=form.residuals(g, np.array([b, b])),
        costs=form.costs,
        totals=2 * form.totals[:1],
    )
    return float(tube.best_offsets(np.zeros(form.size))[0])


def _best_penalised_intercept(form: GeneralForm, g: Vector) -> float:
    tau = form.breakpoints(g)
    if not np.isfinite(tau).all():
        return 0.0
    pulls = form.signs * np.minimum(form.costs, 1e100)

    def slope(b: float) -> float:
        slack = np.maximum(form.signs * (tau - b), 0.0)
        return b / form.intercept_scaling**2 - pulls @ (2 * slack if form.squared else slack > 0)

    reach = 2 * np.abs(tau).max() + 1e-300
    return scipy.optimize.bisect(slope, -reach, reach, xtol=1e-17 * reach, disp=False)


def multipliers_for(form: GeneralForm, w: Vector, b: float, residuals: Vector) -> Vector:
    """Multipliers for a primal-only answer, from the optimality conditions.

    A residual's sign fixes its multiplier. Those of the rows nearest the margin are then fitted,
    within their bounds, to w = wₐ and the equalities.
    """
    if form.squared:
        return 2 * form.costs * np.maximum(residuals, 0.0)
    a = np.where((residuals > 0) & (not form.hard), form.costs, 0.0)
    distance = np.abs(residuals)
    near = np.flatnonzero(
        distance <= 1e-3 * np.median(distance) + 1e-6 * np.abs(form.targets).max()
    )
    near = np.union1d(near, np.argsort(distance)[: w.size + form.totals.size + 1])
    if near.size**2 * (w.size + near.size) > 1e8 or not np.isfinite(distance).all():
        return a
    features = form.gram.features
    sigma = form.intercept_scaling
    system = np.vstack(
        [
            dense(features[form.rows[near]]).T * form.signs[near],
            form.equalities[:, near],
            sigma * form.signs[near],
        ]
    )
    missing = np.concatenate(
        [
            w - features.T @ form.coefficients(a),
            form.totals - form.equalities @ a,
            [b / sigma - sigma * form.signs @ a if sigma else 0.0],
        ]
    )
    # A row pays for leaving the bound that its residual points to.
    price = distance[near] / (np.abs(form.targets).max() or distance.max() or 1.0)
    system = np.vstack([system, np.diag(price * np.linalg.norm(system, axis=0))])
    missing = np.concatenate([missing, np.zeros(near.size)])
    if np.isfinite(missing).all():
        bounds = (-a[near], form.caps[near] - a[near])
        a[near] += scipy.optimize.lsq_linear(system, missing, bounds, method="bvls", tol=1e-14).x
    return a
