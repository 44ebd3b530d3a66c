"""One programme, stated in CVXPY and solved: the whole problem, or a piece of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Matrix, Points, Vector, dense, squared_norms
from cvxsvm.formulations import statements
from cvxsvm.formulations.feature_map import factor
from cvxsvm.formulations.statements import Statement, Values, values_at
from cvxsvm.problems import Program
from cvxsvm.solver import backend, template
from cvxsvm.solver.run import Run
from cvxsvm.solver.template import State

# Solves `state(program, matrix)` from a start. The result is empty if nothing came back.
Engine = Callable[[State, Program, Points, Values], Values]


@dataclass(frozen=True, eq=False)
class Piece:
    """A point of a programme, in the programme's units."""

    a: Vector
    offsets: Vector
    w: Vector | None = None  # Only for the primal on explicit features.


def osqp(run: Run, accuracy: float, iterations: int) -> Engine:
    def engine(state: State, program: Program, matrix: Points, start: Values) -> Values:
        gram = state is statements.state_dual
        small = program.size <= template.LARGEST and (gram or matrix.shape[1] <= template.WIDEST)
        if program.squared or not small:
            statement = state(program, matrix)
            compiled = backend.with_places(backend.compile_for_osqp(statement.cvxpy_problem))
        else:
            statement, compiled = template.filled(state, program, dense(matrix), gram=gram)
        by_id = {item.id: start[name] for name, item in statement.items() if name in start}
        result = backend.osqp_result(compiled, accuracy, iterations, run.remaining, by_id)
        run.osqp_calls += 1
        if result is None:
            return {}
        run.osqp_iterations += result.info.iter
        return _by_name(statement, compiled.invert(result))

    return engine


def clarabel(run: Run) -> Engine:
    def engine(state: State, program: Program, matrix: Points, start: Values) -> Values:
        statement = state(program, matrix)
        _, _, unpack = backend.clarabel_result(statement.cvxpy_problem, 1e-12, run.remaining)
        return _by_name(statement, unpack())

    return engine


def solve_piece(
    side: str,
    engine: Engine,
    program: Program,
    *,
    K: Matrix | None = None,
    features: Points | None = None,
    start: Piece | None = None,
) -> Piece | None:
    """State the primal or the dual on kernel values or on features. None if nothing came back."""
    if features is not None and _is_better_as_gram(side, *features.shape):
        K, features = dense(features @ features.T), None
    gives_w = features is not None and side == "primal"
    if K is not None and side == "primal":
        features, K = factor(K)[0], None

    # The solvers' tolerances are absolute, so choose units in which f and α are near 1.
    diagonal = squared_norms(features) if K is None else K.diagonal()
    f_unit, a_unit = _units(program, float(diagonal.mean()))
    ratio, w_unit = a_unit / f_unit, (a_unit * f_unit) ** 0.5
    scaled = replace(
        program,
        targets=program.targets / f_unit,
        costs=program.costs / (ratio if program.squared else a_unit),
        totals=program.totals / a_unit,
    )
    matrix = features * ratio**0.5 if K is None else K * ratio

    first: Values = {}
    if start is not None:
        a, offsets, w = start.a / a_unit, start.offsets / f_unit, None
        if K is None:
            w = (
                start.w / w_unit
                if gives_w and start.w is not None
                else matrix.T @ (scaled.signs * a)
            )
        g = matrix @ (scaled.signs * a if w is None else w)
        first = values_at(scaled, a, w, offsets, scaled.residuals(g, offsets))

    state = statements.state_dual if K is not None else _dual_on_features
    value = engine(statements.state_primal if side == "primal" else state, scaled, matrix, first)
    if not value or not all(np.all(np.abs(item) < 1e100) for item in value.values()):
        return None
    names = ("margin", "b", "t") if side == "primal" else ("alpha", "balance", "mass")
    a, b, t = (value.get(name, 0.0) for name in names)
    return Piece(
        a_unit * np.atleast_1d(a)[: program.size],
        f_unit * (b + np.array([1.0, -1.0]) * t)[: program.totals.size],
        w_unit * value["w"][: matrix.shape[1]] if gives_w else None,
    )


def _is_better_as_gram(side: str, size: int, width: int) -> bool:
    if side == "primal":
        return width > max(size, 500)
    return size <= template.LARGEST or width > size / 2


def _dual_on_features(program: Program, features: Points) -> Statement:
    return statements.state_dual(program, features=features)


def _by_name(statement: Statement, result: Any) -> Values:
    if not result.primal_vars:
        return {}
    by_id = result.primal_vars | result.dual_vars
    return {name: by_id[item.id] for name, item in statement.items()}


def _units(program: Program, kernel_size: float) -> tuple[float, float]:
    kernel_size = kernel_size or 1.0
    cost = float(program.costs.mean())
    f_unit = float(np.abs(program.targets).mean()) or 0.1 * kernel_size * cost
    return f_unit, min(cost * f_unit if program.squared else cost, 100 * f_unit / kernel_size)
