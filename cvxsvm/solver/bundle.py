"""A start for constraint aggregation, by a proximal bundle method (Kiwiel, "Proximity control in
bundle methods for convex nondifferentiable minimization", 1990).

A few groups are a poor model of the loss, and its minimum lies far off. So OSQP is given the same
statement with a proximal term ½(w − w̄)ᵀS(w − w̄), where w̄ is the best point so far. That needs only
other data: with LLᵀ = I + S, the variable is v = Lᵀ(w − w₀), where w₀ minimises the two quadratics.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular

from cvxsvm._util.arrays import Matrix, Vector, dense
from cvxsvm.problems import QP
from cvxsvm.solver.iterate import GOAL, Iterate, complementarity, primal_value, project
from cvxsvm.solver.monitor import Monitor
from cvxsvm.solver.presolve import Presolved
from cvxsvm.solver.spaces import FeatureSpace, averaging, renumbered
from cvxsvm.solver.subproblem import osqp, solve_subproblem

_OSQP = 1e-3, 100  # Its accuracy and iterations.
_LEAST_ROUNDS = 5  # The first two have wide bands, and say little of the progress.
_CAUTION, _OVERSTATED = 0.1, 2  # See `_left`. It is then at least this many times the true gain.
_MEMORY = 3  # Constraints share a group if they lay on the same side at this many of OSQP's points,
_BANDS = np.array([-4, -1, 0, 1, 4])  # and lie in the same band around the margin now.
_NEAREST = 0.05  # A band is as wide as the residuals of this share of the rows,
_NARROWEST = 1.0, 0.2, *[0.03] * 18  # or in each round as this share of the mean residual.
_STIFFNESS = 0.05  # A hinge lies under a parabola of curvature 1/(2|r|). S has a tenth of that.
_SAMPLE, _SAMPLE_A_FEATURE = 1000, 8  # Rows from which S is estimated.
_STEPS = 0.0, 0.3, 0.6, 1.0, 1.6, 2.5  # Towards OSQP's point. The best is taken.


def by_bundle(presolved: Presolved, point: Iterate, monitor: Monitor) -> tuple[Iterate, bool]:
    """For the hinge loss. Also whether the primal objective has come within `GOAL`.

    The multipliers of the result are rough.
    """
    qp, space = presolved.qp, presolved.space
    assert isinstance(space, FeatureSpace)
    generator, history = np.random.default_rng(0), np.zeros(qp.size, np.intp)
    value, left = primal_value(qp, point), []
    for narrowest in _NARROWEST:
        r = qp.residuals(point.g, point.offsets)
        width = max(np.quantile(np.abs(r), _NEAREST), narrowest * np.abs(r).mean())
        if not 0 < width < np.inf or monitor.expired:
            break
        bands = history * (_BANDS.size + 1) + np.searchsorted(_BANDS * width, r)
        labels = renumbered(2 * bands + (qp.signs > 0))
        S, centre = _metric(qp, space, _STIFFNESS * qp.C / np.maximum(np.abs(r), width), generator)
        if (found := _solve_groups(qp, space, point, labels, S, centre, monitor)) is None:
            break
        history = (2 * history + (qp.residuals(found.g, found.offsets) > 0)) % 2**_MEMORY
        change = found.moved(point, -1.0)
        values = [value, *(primal_value(qp, point.moved(change, t)) for t in _STEPS[1:])]
        best = int(np.nanargmin(values))
        point, value = replace(point.moved(change, _STEPS[best]), a=found.a), values[best]

        left.append(_left(qp, space, point, S) / max(abs(value), presolved.floor))
        monitor.reached(left[-1])
        if left[-1] <= _OVERSTATED * GOAL:
            return presolved.with_best_offsets(point), True
        # If two rounds have not halved it, rows on the margin are in the way and must go alone.
        if len(left) >= _LEAST_ROUNDS and not left[-1] < left[-3] / 2:
            break
    return point, False


def _left(qp: QP, space: FeatureSpace, point: Iterate, S: Matrix) -> float:
    """What the primal could still gain, were its curvature a small share of S. With no curvature
    from the loss this is the duality gap."""
    mismatch = space.combine(qp.signs * point.a) - point.w
    _, move, failed = lapack.dposv(np.eye(len(S)) + _CAUTION * S, mismatch)
    r = qp.residuals(point.g, point.offsets)
    return np.inf if failed else complementarity(qp, point.a, r).sum() + mismatch @ move / 2


def _metric(
    qp: QP, space: FeatureSpace, curvatures: Vector, generator: np.random.Generator
) -> tuple[Matrix, Vector]:
    """S, from a sample; and the centre of the features, as far as b can absorb one."""
    count = max(_SAMPLE, _SAMPLE_A_FEATURE * space.dimension)
    chances = np.minimum(count * curvatures / curvatures.sum(), 1.0)
    sample = np.flatnonzero(generator.random(qp.size) < chances)
    rows, weights = dense(space.features[sample]), curvatures[sample] / chances[sample]
    centre = weights @ rows / weights.sum() * (qp.rhs.size and not qp.rhs.sum())
    rows = (rows - centre) * np.sqrt(weights)[:, None]
    return rows.T @ rows, centre


def _solve_groups(
    qp: QP,
    space: FeatureSpace,
    point: Iterate,
    labels: Vector,
    S: Matrix,
    centre: Vector,
    monitor: Monitor,
) -> Iterate | None:
    L, failed = lapack.dpotrf(np.eye(len(S)) + S, lower=True)
    if failed or not np.isfinite(L).all():
        return None
    mean = averaging(labels, qp.C)
    means, signs = dense(mean @ space.features) - centre, np.sign(mean @ qp.signs)
    to_origin = -cho_solve((L, True), point.w, check_finite=False)  # w₀ − w̄.
    targets = mean @ qp.residuals(point.g, point.offsets) - signs * (means @ to_origin)
    groups = QP(signs=signs, targets=targets, C=np.bincount(labels, qp.C), rhs=qp.rhs)
    features = solve_triangular(L, means.T, lower=True, check_finite=False).T
    found = solve_subproblem(monitor.statement, osqp(monitor, *_OSQP), groups, features=features)
    if found is None:
        return None
    a = project(groups, found.a)
    v = features.T @ (signs * a) if found.w is None else found.w
    move = to_origin + solve_triangular(L.T, v, check_finite=False)
    w, offsets = point.w + move, point.offsets + found.offsets - centre @ move
    return Iterate(a @ mean, w, space.values(w), offsets)
