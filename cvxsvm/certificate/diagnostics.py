"""Figures that describe an answer. They are computed in plain floats, and prove nothing."""

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm.arithmetic.ball import TINY, Ball
from cvxsvm.certificate.evaluation import Pair
from cvxsvm.certificate.guesses import multipliers_of
from cvxsvm.problems import Point, StandardForm

ROUNDING = 1e-12  # An infeasibility below this is put down to rounding.
# A multiplier this close to a bound counts as on it, and this infeasible as feasible:
# interior-point and float32 answers never reach a bound exactly.
AT_BOUND = 1e-5
_WEIGHTLESS = 1e-9  # A constraint whose C is this far below the largest α cannot move f.


def likelier(first: Ball, second: Ball) -> float:
    """The middle of the first of two enclosures of one number, unless it is ten times as wide."""
    return second.mid if first.radius > 10 * second.radius else first.mid


def infeasibility(form: StandardForm, coef: Vector, a: Vector) -> float:
    """The largest violation of the box or of an equality, relative to the multipliers' size."""
    if not np.isfinite(coef).all():
        return np.inf
    largest = np.abs(coef).max() or np.abs(a).max() or 1.0
    sums = np.maximum(np.maximum(form.groups @ np.abs(a), np.abs(form.rhs)), TINY)
    violations = [
        -a / np.minimum(form.U, largest),
        a / form.U - 1,
        np.abs(np.delete(coef, form.rows)) / largest,
        np.abs(form.A @ a - form.rhs) / sums,
    ]
    return float(np.nan_to_num(np.concatenate(violations).max(initial=0.0), nan=np.inf))


def submitted_multipliers(form: StandardForm, coef: Vector) -> Vector:
    """As `multipliers_of`, but mass that a ν-SVR lacks only by rounding is given to no row."""
    return multipliers_of(form, coef, AT_BOUND)


def freedom(form: StandardForm, a: Vector) -> tuple[Vector, Vector]:
    """How free each multiplier is to rise, and to fall: 1, or next to a bound its distance from it.

    Such a distance is not rounded to 0, since a negligible α on a far row can move all of f.
    """
    to_upper = 1 - a / form.U
    to_zero = a / np.minimum(form.U, a.max() if a.max() > 0 else 1.0)
    rise, fall = (np.where(it > AT_BOUND, 1.0, np.maximum(it, 0.0)) for it in (to_upper, to_zero))
    matters = _WEIGHTLESS * a.max() < form.C
    return rise * matters, fall * matters


def violations(
    form: StandardForm, a: Vector, residuals: Vector, noise: Vector | float = 0
) -> Vector:
    """The KKT violation of each constraint, give or take noise: the slope of the dual along its
    multiplier, if that is free to follow it."""
    slope = residuals - form.ridge * a
    rise, fall = freedom(form, a)
    worst = np.maximum(np.maximum(rise * (slope + noise), fall * (noise - slope)), 0.0)
    return np.where(np.isnan(worst), np.inf, worst)


def violations_by_row(pair: Pair, point: Point) -> Vector:
    form, by_row = pair.form, np.zeros(pair.form.gram.size)
    a = pair.submitted if point.coef is None else submitted_multipliers(form, point.coef)
    np.maximum.at(by_row, form.rows, violations(form, a, pair.residuals.mid))
    return by_row


def distance(first: Pair, second: Pair) -> float:
    """‖w₁ − w₂‖, with a penalised intercept as one more coordinate."""
    functions = first.function, second.function
    if all(it.w is None for it in functions):
        square = (first.g.mid - second.g.mid) @ (first.function.coef - second.function.coef)
    else:
        one, other = (it.gram.features().T @ it.coef if it.w is None else it.w for it in functions)
        square = np.square(one - other).sum()
    if sigma := first.form.intercept_scaling:
        square += np.square((first.b.mid - second.b.mid) / sigma)
    return float(np.sqrt(np.maximum(square, 0.0)))
