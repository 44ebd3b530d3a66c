"""Whether a hard margin exists. By Farkas' lemma it does unless the classes' convex hulls meet."""

import numpy as np
import scipy.optimize
import scipy.sparse as sp

from cvxsvm._util.arrays import Matrix, Points, Vector, dense
from cvxsvm._util.display import show_vector
from cvxsvm._util.threads import interruptibly
from cvxsvm.arithmetic.ball import TINY
from cvxsvm.arithmetic.rational import Rationals, echelon_form, nearest_floats
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.errors import InfeasibleError
from cvxsvm.exact.program import spanning
from cvxsvm.formulations.feature_map import FeatureMap
from cvxsvm.problems import Problem, StandardForm
from cvxsvm.solver.monitor import Monitor

_MOST_FACTORED = 5000  # Kernel rows. Beyond this the solve is simply attempted.
_MOST_PROVED = 400  # Rows of a witness that is verified in fractions.
_LP_TOLERANCE = 1e-10  # The least that HiGHS takes.
_NEGLIGIBLE = 1e-13  # A smaller weight is rounding.
# What a row of the witness may miss by: rounding, or with a factor of K its square root.
_ROUNDING, _FACTOR_ROUNDING = 1e-14, 1e-8


def require_separable(problem: Problem, monitor: Monitor) -> None:
    form, gram = problem.form, problem.form.gram
    if not form.hard:
        return
    points = gram.originals()[form.rows]
    if (both := np.intersect1d(points[form.signs > 0], points[form.signs < 0])).size:
        pair = [np.flatnonzero((points == both[0]) & (form.signs == s))[0] for s in (1, -1)]
        first, second = sorted(form.rows[pair])
        shares = np.bincount(form.rows[pair], minlength=gram.size).astype(float)
        reason = f"rows {first} and {second} are the same point with different labels"
        raise _inseparable(reason, dense(problem.X[[first]])[0], shares)
    if problem.kernel.strictly_positive_definite:
        return
    if not prefers_features(gram) and form.size > _MOST_FACTORED:
        return

    feature_map = FeatureMap.of(gram, most_values=0)
    features = feature_map.features[form.rows]
    with_intercept = problem.intercept != "none"
    if (a := _meeting_weights(form, features, with_intercept, monitor.remaining)) is None:
        return
    support = np.flatnonzero(a)
    signs, sums = (
        form.signs[support],
        np.array([with_intercept * form.signs[support], np.ones(support.size)]),
    )
    if gram.rational and not gram.shift and support.size <= _MOST_PROVED:
        span = spanning(gram, form.rows[support]) * signs.astype(int).astype(object)
        weights, caveat = _exact_solution(np.vstack([span, sums.astype(int).astype(object)])), ""
    else:
        span = dense(features[support]).T * signs
        weights = _rounded_solution(
            np.vstack([span[span.any(axis=1)], sums]), factored=feature_map.pivots is not None
        )
        caveat = ", to within rounding"
    if weights is None:  # A near miss: the linear programme's tolerance is far coarser than ours.
        return
    a[support] = weights
    if with_intercept:
        point = features.T @ (a * (form.signs > 0))
        reason = f"the point {show_vector(point)} lies in the convex hull of both classes"
    else:
        point = np.zeros(features.shape[1])
        reason = "without an intercept, the origin lies in the convex hull of the points yᵢφ(xᵢ)"
    raise _inseparable(reason + caveat, point, form.by_row(a))


def _inseparable(reason: str, point: Vector, weights: Vector) -> InfeasibleError:
    return InfeasibleError(
        f"The classes are not separable, so there is no hard margin: {reason}. Use a finite C.",
        point,
        weights,
    )


def _meeting_weights(
    form: StandardForm, features: Points, with_intercept: bool, seconds: float
) -> Vector | None:
    """A vertex of {a ≥ 0: Σ sⱼaⱼφⱼ = 0, s·a = 0, Σa = 2}, to HiGHS's tolerance."""
    if with_intercept and not sp.issparse(features):
        features = features - features.mean(axis=0)
    columns = sp.csr_array(features.T * form.signs)
    sizes = dense(abs(columns).max(axis=1)).ravel()
    columns = sp.diags_array(1 / np.maximum(sizes[sizes > 0], TINY)) @ columns[sizes > 0]
    system = sp.vstack([columns, sp.csr_array([with_intercept * form.signs, np.ones(form.size)])])
    target = np.append(np.zeros(system.shape[0] - 1), 2.0)
    options = {"primal_feasibility_tolerance": _LP_TOLERANCE, "time_limit": seconds}
    program = {"A_eq": system, "b_eq": target, "bounds": (0, None), "options": options}
    found = interruptibly(lambda: scipy.optimize.linprog(np.zeros(form.size), **program))
    return np.where(found.x > _NEGLIGIBLE, found.x, 0.0) if found.status == 0 else None


def _exact_solution(system: Rationals) -> Vector | None:
    """The weights that make the last row 2, and every other 0."""
    target = np.array([0] * (len(system) - 1) + [2], object)
    echelon, pivots = echelon_form(np.column_stack([system, target]))
    solved = np.array_equal(pivots, np.arange(system.shape[1])) and min(echelon[:, -1]) >= 0
    return nearest_floats(echelon[:, -1]) if solved else None


def _rounded_solution(system: Matrix, *, factored: bool) -> Vector | None:
    target = np.append(np.zeros(len(system) - 1), 2.0)
    sizes = np.abs(system).max(axis=1)
    if factored:  # A factor of K holds each point only to the square root of K's rounding.
        sizes[:-2] = sizes[:-2].max(initial=0.0)
    sizes[sizes == 0] = 1.0
    weights, miss = scipy.optimize.nnls(system / sizes[:, None], target, maxiter=50 * target.size)
    return weights if miss <= (_FACTOR_ROUNDING if factored else _ROUNDING) * target.size else None
