"""Which value of a parameter an answer would be optimal for. These are guesses until verified."""

import dataclasses
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import scipy.optimize

from cvxsvm.checking import conditions
from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.checking.reference import reference_for
from cvxsvm.problems import Problem
from cvxsvm.solution import Solution

_GAMMA_ROWS = 48


def cost(evaluation: Evaluation, squared: bool) -> float:
    """C, from the largest multiplier, or for the squared loss from aⱼ = 2Cⱼξⱼ."""
    form, coef = evaluation.form, evaluation.point.coef
    assert coef is not None
    if form.hard:
        weights = evaluation.problem.replace(C=1.0).form.costs
    else:
        weights = form.costs / evaluation.problem.arguments()["C"]
    a = np.maximum(form.signs * coef[form.rows], 0.0)
    if squared:
        return float((a @ a) / (2 * (a * weights) @ evaluation.certificate.residuals))
    return float((a / weights).max())


def tube_width(evaluation: Evaluation) -> float:
    """The ε at which the free multipliers' rows would lie on the tube."""
    form, a = evaluation.form, evaluation.multipliers
    free = np.minimum(*conditions.freedom(form, a)) == 1
    slope = evaluation.certificate.residuals - form.diagonal * a
    return max(form.epsilon + float(slope[free].mean()), 0.0) if free.any() else np.nan


def gamma(evaluation: Evaluation) -> float:
    """The γ at which a few rows, those with free multipliers first, miss their conditions least."""
    form, coef = evaluation.form, evaluation.point.coef
    kernel: Any = evaluation.problem.kernel
    assert coef is not None
    rise, fall = conditions.freedom(form, evaluation.multipliers)
    free = np.flatnonzero(np.minimum(rise, fall) == 1)
    nearest = np.argsort(np.abs(evaluation.certificate.residuals))
    few = np.union1d(free[:: 1 + free.size // _GAMMA_ROWS], nearest[:_GAMMA_ROWS])
    support = np.flatnonzero(coef)
    X, Z = evaluation.problem.X[form.rows[few]], evaluation.problem.X[support]
    rise, fall, signs = rise[few], fall[few], form.signs[few]
    # The slopes of the dual, but for g.
    base = evaluation.certificate.residuals + form.signs * evaluation.scales.g
    base = (base - form.diagonal * evaluation.multipliers)[few]

    def violation(exponent: float) -> float:
        scaled = dataclasses.replace(kernel, gamma=kernel.gamma * 2.0**exponent)
        slope = base - signs * (scaled.evaluate(X, Z) @ coef[support])
        if evaluation.point.b is None and (is_free := np.minimum(rise, fall) == 1).any():
            slope -= signs * (signs * slope)[is_free].mean()
        return float(np.nan_to_num(np.maximum(rise * slope, -fall * slope).max(), nan=1e300))

    grid = np.concatenate([np.arange(-12.0, -2), np.arange(-2, 2, 0.25), np.arange(2.0, 13)])
    values = np.array([violation(exponent) for exponent in grid])
    dips = np.flatnonzero((values[1:-1] <= values[:-2]) & (values[1:-1] <= values[2:])) + 1
    searches = [
        scipy.optimize.minimize_scalar(violation, bounds=grid[[k - 1, k + 1]], method="bounded")
        for k in sorted(dips, key=lambda k: abs(grid[k]))[:2]
    ]
    return kernel.gamma * 2.0 ** min(searches, key=lambda s: s.fun).x if searches else np.nan


def by_solving(
    problem_at: Callable[[float], Problem],
    statistic: Callable[[Solution], float],
    target: float,
    start: float,
) -> float:
    """The parameter at which a statistic of the solution, which rises with it, meets `target`."""

    @cache
    def miss(exponent: float) -> float:
        solution = reference_for(problem_at(start * 2.0**exponent))
        return np.nan if solution is None else statistic(solution) - target

    direction, near = -np.sign(miss(0.0)), 0.0
    for far in direction * np.array([1.0, 4, 10, 20]):
        if miss(near) * miss(far) <= 0:
            return start * 2.0 ** scipy.optimize.brentq(miss, near, far, xtol=2e-3, disp=False)
        near = far
    return np.nan
