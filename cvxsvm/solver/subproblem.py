"""One programme, stated in CVXPY and solved: the whole problem, or a subproblem of it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Matrix, Points, dense, squared_norms
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF
from cvxsvm.arithmetic.eigenvalues import pivoted_factor
from cvxsvm.formulations import statements
from cvxsvm.formulations.statements import Statement, Values, values_at
from cvxsvm.problems import QP
from cvxsvm.solver import backends, template
from cvxsvm.solver.backends import Compiled
from cvxsvm.solver.iterate import Iterate
from cvxsvm.solver.monitor import Monitor

_WIDEST_PRIMAL = 500  # With more features than this and than rows, a factor of K is narrower.
_LARGEST_MULTIPLIER = 100  # In units of f/k(x, x). Past this a C is seldom reached.
_TYPICAL_F = 0.1  # Without targets, f is about this share of C·k(x, x).

# From a compiled statement and a start, by CVXPY's ids, to x and y. None if nothing came back.
Engine = Callable[[Compiled, dict[int, Any]], Any]


def osqp(monitor: Monitor, accuracy: float, iterations: int) -> Engine:
    return _counted(
        monitor,
        lambda it, start: backends.run_osqp(it, accuracy, iterations, monitor.remaining, start),
    )


def refilled_osqp(monitor: Monitor) -> Engine:
    """For a long series of small subproblems, each with a `reach` of 1."""
    return _counted(monitor, backends.Workspaces().run)


def _counted(monitor: Monitor, run: Callable[[Compiled, dict[int, Any]], Any]) -> Engine:
    def engine(compiled: Compiled, start: dict[int, Any]) -> Any:
        result = run(compiled, start)
        monitor.osqp_calls += 1
        monitor.osqp_iterations += 0 if result is None else result.info.iter
        return result and (result.x, result.y)

    return engine


def solve_subproblem(
    side: str,
    engine: Engine,
    qp: QP,
    *,
    K: Matrix | None = None,
    features: Points | None = None,
    start: Iterate | None = None,
    reach: float = _LARGEST_MULTIPLIER,
) -> Iterate | None:
    """State the primal or the dual on kernel values or on features. None if nothing came back.

    The result has no g, and a w only from the primal on the features given. The unit of α is C,
    or `reach` times f/k(x, x) if that is less.
    """
    if features is not None and _is_better_as_gram(side, *features.shape):
        K, features = dense(features @ features.T), None
    gives_w = features is not None and side == "primal"
    if K is not None and side == "primal":
        features, K = pivoted_factor(K)[0], None

    # The solvers' tolerances are absolute, so choose units in which f and α are near 1.
    kernel_size = float((squared_norms(features) if K is None else K.diagonal()).mean()) or 1.0
    f_unit = float(np.abs(qp.targets).mean())
    if f_unit <= UNIT_ROUNDOFF * kernel_size * np.abs(qp.rhs).sum():  # No targets to speak of.
        f_unit = _TYPICAL_F * kernel_size * qp.C.mean()
    loss, factor_of_C = qp.loss.in_units(f_unit)
    a_unit = min(factor_of_C * qp.C.mean(), reach * f_unit / kernel_size)
    p, C = qp.targets / f_unit, qp.C * (factor_of_C / a_unit)
    scaled = QP(signs=qp.signs, targets=p, C=C, rhs=qp.rhs / a_unit, loss=loss)
    ratio, w_unit = a_unit / f_unit, (a_unit * f_unit) ** 0.5
    matrix = features * ratio**0.5 if K is None else K * ratio

    first: Values = {}
    if start is not None:
        a, offsets, w = start.a / a_unit, start.offsets / f_unit, None
        if K is None:
            w = start.w / w_unit if gives_w else matrix.T @ (qp.signs * a)
        g = matrix @ (qp.signs * a if w is None else w)
        first = values_at(scaled, a, w, offsets, scaled.residuals(g, offsets))

    state = statements.state_dual if K is not None else _dual_on_features
    state = statements.state_primal if side == "primal" else state
    statement, compiled = template.compiled(state, scaled, matrix, gram=K is not None)
    found = engine(
        compiled, {it.id: first[name] for name, it in statement.items() if name in first}
    )
    if found is None or not np.all(np.abs(values := np.concatenate(found)) < backends.DIVERGED):
        return None
    value: Values = {name: values[compiled.places[item.id]] for name, item in statement.items()}
    names = ("margin", "b", "t") if side == "primal" else ("alpha", "balance", "mass")
    a, b, t = (value.get(name, 0.0) for name in names)
    w = w_unit * value["w"][: matrix.shape[1]] if gives_w else None
    offsets = f_unit * (b + np.array([1.0, -1.0]) * t)[: qp.rhs.size]
    return Iterate(a_unit * a[: qp.size], w, None, offsets)


def _is_better_as_gram(side: str, size: int, width: int) -> bool:
    if side == "primal":
        return width > max(size, _WIDEST_PRIMAL)
    return size <= template.LARGEST or width > size / 2


def _dual_on_features(qp: QP, features: Points) -> Statement:
    return statements.state_dual(qp, features=features)
