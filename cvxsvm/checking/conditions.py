"""The optimality conditions of a dual answer, one by one."""

from collections.abc import Callable

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Vector, dense
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF, gamma_n
from cvxsvm.certificate.diagnostics import AT_BOUND
from cvxsvm.problems import Point, StandardForm

# The largest infeasibility that passes; float32 multipliers stay well below it.
FEASIBLE = AT_BOUND
FLOAT32_UNIT = 2.0**-24


def kernel_terms(form: StandardForm, coef: Vector) -> Vector:
    """For each row, a bound on Σⱼ|Kᵢⱼ·coefⱼ|."""
    lengths = np.sqrt(form.gram.diagonal)
    return lengths * (lengths @ np.abs(coef))


def rounding_noise(form: StandardForm, point: Point, b: float) -> Vector:
    """How far rounding the answer, and evaluating it, may move each residual."""
    if point.w is not None:
        terms = abs(form.gram.features()) @ np.abs(point.w)
    else:
        assert point.coef is not None
        terms = kernel_terms(form, point.coef)
    return 4 * UNIT_ROUNDOFF * (terms[form.rows] + np.abs(b) + np.abs(form.targets))


def unexplained_gap(form: StandardForm, a: Vector, residuals: Vector, mark: float) -> float:
    """The terms of the duality gap that are left once each target may move by `mark`.

    They come from multipliers that were counted as on a bound without being there.
    """
    slope = residuals - form.ridge * a
    up, down = np.maximum(slope - mark, 0.0), np.maximum(-slope - mark, 0.0)
    room = 0.0 if form.hard else form.C * up if form.loss.smooth else form.U - a
    return float((room * up + a * down).sum())


def foreign_weights(form: StandardForm, point: Point) -> tuple[float, float]:
    """The distance of w from Σ coefᵢφ(xᵢ), and what rounding allows, in the worst coordinate.

    A penalised intercept is one more coordinate, b/σ, on the constant feature σ.
    """
    assert point.coef is not None
    given, implied, terms, offset = np.zeros((4, 1))
    mass, surplus = np.abs(point.coef).sum(), 0.0
    if point.w is not None:
        features = form.gram.features()
        given, implied = point.w, features.T @ point.coef
        terms, offset = abs(features).T @ np.abs(point.coef), np.zeros(given.size)
        if form.rhs.size:  # Rounding acts on the columns' common offset only through Σ coef.
            offset = np.clip(0.0, dense(features.min(axis=0)), dense(features.max(axis=0))).ravel()
            surplus = point.coef.sum() - form.rhs.sum()
    if (sigma := form.intercept_scaling) and point.b is not None:
        given = np.append(given, point.b / sigma)
        implied = np.append(implied, sigma * point.coef.sum())
        terms, offset = np.append(terms, sigma * mass), np.append(offset, 0.0)
    distance = np.minimum(np.abs(given - implied), np.abs(given - implied + surplus * offset))
    allowed = (
        FEASIBLE * np.abs(given).max()
        + 4 * FLOAT32_UNIT * np.abs(terms - mass * np.abs(offset))
        + gamma_n(form.size + 64) * terms
    )
    worst = np.argmax(distance / (allowed + 1e-300))
    return float(distance[worst]), float(allowed[worst])


def with_float32_kernel(block: Callable[[Indices, Indices], Matrix], coef: Vector) -> Vector:
    """g at each row, from kernel values rounded as LIBSVM's cache rounds them."""
    rows, support = np.arange(coef.size), np.flatnonzero(coef)
    g = np.zeros(rows.size)
    step = max(1, 2**20 // rows.size)
    for start in range(0, support.size, step):
        columns = support[start : start + step]
        g += block(rows, columns).astype(np.float32) @ coef[columns]
    return g
