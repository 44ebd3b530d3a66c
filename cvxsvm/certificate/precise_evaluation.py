"""The same enclosures as in evaluation.py, for an answer that is given as fractions.

Its multipliers must be exactly feasible, and its w is wₐ, so only kernel values round. Those are
made with more bits at the rows where floats do not suffice, and exactly for a rational kernel.
"""

from dataclasses import replace
from typing import Any

import flint
import numpy as np

from cvxsvm.arithmetic.ball import TINY, Ball
from cvxsvm.arithmetic.precise import rounded, working_precision
from cvxsvm.arithmetic.rational import ZERO, Rationals, nearest_floats, rational, rationals
from cvxsvm.certificate import gap, guesses
from cvxsvm.certificate.evaluation import Function, Norms, Pair, part
from cvxsvm.certificate.kernel_bounds import expand_precisely, precise_weights
from cvxsvm.problems import Answer, Point, Problem, StandardForm


def exact_point(problem: Problem, answer: Answer) -> Point | None:
    """The answer's fractions, if it has any and its floats are their roundings."""
    if (exact := answer.exact) is None or exact.coef.size != problem.form.gram.size:
        return None
    own: Any = answer.on_all_rows(problem), answer.b, answer.rho, answer.epsilon
    for floats, fractions in zip(own, (exact.coef, exact.b, exact.rho, exact.epsilon), strict=True):
        nearest: Any = None if fractions is None else nearest_floats(fractions)
        if not np.array_equal(floats, nearest):
            return None
    if answer.w is not None and not np.array_equal(
        answer.w, precise_weights(problem.form.gram, exact.coef)
    ):
        return None
    has_t = (
        problem.form.rhs.size < 2 or (exact.rho if problem.divides else exact.epsilon) is not None
    )
    return problem.to_point(exact) if has_t else None


def feasible_multipliers(form: StandardForm, coef: Rationals) -> Rationals | None:
    """One multiplier a constraint, with these coefficients. None if they are not feasible."""
    C, a = form.exact_C(), np.where(form.signs > 0, coef[form.rows], -coef[form.rows])
    if form.regression:
        a, half = np.maximum(a, ZERO), form.size // 2
        spare = rational(form.exact_rhs[0]) - a[:half].sum() if form.rhs.size == 2 else ZERO
        for j in range(half if spare > 0 else 0):  # ν-SVR's spare mass goes to both sides alike.
            share = max(min(spare, C[j] - a[j] - a[j + half]), ZERO)
            a[j], a[j + half], spare = a[j] + share, a[j + half] + share, spare - share
    z = np.where(form.signs > 0, a, -a)
    in_box = (a >= 0).all() and not (form.loss.bounded and (a > C).any())
    balanced = [z[members].sum() for members in form.groups] == list(rationals(form.exact_rhs))
    return a if in_box and balanced and not np.delete(coef, form.rows).any() else None


def evaluate_precisely(form: StandardForm, point: Point, answer: Answer) -> Pair | None:
    """The pair at the fractions `point`. None if they are not feasible, or if b is not theirs.

    A constraint whose multiplier is on the bound that the sign of its residual asks for is settled:
    its Gⱼ is exactly 0. If floats prove that sign, its row needs no more bits.
    """
    sigma, exact = rational(form.intercept_scaling), answer.exact
    assert exact is not None
    if (a := feasible_multipliers(form, point.coef)) is None:
        return None
    if form.rhs.size == 0 and point.b != sigma**2 * point.coef.sum():
        return None
    t = point.t if form.rhs.size == 2 else ZERO
    C, p, a_ball = form.exact_C(), form.exact_targets(), rounded(a)
    room = rounded(C - a) if form.loss.bounded else Ball(form.U, np.zeros(form.size))

    # In floats first, to see which rows need more.
    w = None if answer.w is None else answer.w * float(point.divisor)
    function = Function(form.gram, nearest_floats(point.coef), w)
    g, b = function.at(), rounded(point.b)
    f = g + b
    r = form.target_enclosure - rounded(t) - f[form.rows].signed(form.signs)
    slopes, noise = Ball(r.mid.copy(), r.radius.copy()), f.radius.copy()
    settled = ((a_ball.upper == 0) & (r.upper < 0)) | (
        (room.upper == 0) & (r.lower > 0) & (not form.loss.smooth)
    )
    wanted, limit = guesses.rows_for_more_bits(form, function.coef, g, f, exact.tol, exact.f_tol)
    wanted[form.rows[~settled]] = True
    wanted |= (np.abs(function.coef) < TINY) & (point.coef != 0)  # Floats cannot hold these.
    rows, chosen = np.flatnonzero(wanted), np.flatnonzero(wanted[form.rows])

    with working_precision(exact.bits):
        precise_g = np.full(form.gram.size, ZERO)
        precise_g[rows] = expand_precisely(form.gram, point.coef, rows)
        precise_f = precise_g[form.rows[chosen]] + point.b
        precise_r = p[chosen] - t - np.where(form.signs[chosen] > 0, precise_f, -precise_f)
        g[rows] = rounded(precise_g[rows])
        f[rows] = rounded(precise_g[rows] + point.b)
        r[chosen] = rounded(precise_r)
        ridge_term = form.loss.ridge(C[chosen]) * a[chosen] if form.loss.smooth else ZERO
        slopes[chosen] = rounded(precise_r - ridge_term)

        # ‖w‖² = Σ coefᵢg(xᵢ), with the other rows' part in floats.
        square = (point.coef[rows] * precise_g[rows]).sum()
        if (rest := np.flatnonzero(~wanted & (point.coef != 0))).size:
            in_floats = (g[rest] * part(function.coef[rest])).sum()
            square += flint.arb(in_floats.mid, in_floats.radius)
        slack, surplus = (abs(precise_r) + precise_r) / 2, (abs(precise_r) - precise_r) / 2
        terms = gap.terms(form.loss, C[chosen], a[chosen], C[chosen] - a[chosen], slack, surplus)
        w_square, square = rounded(square + ZERO), square + (sigma * point.coef.sum()) ** 2
        dual, w_w = rounded(gap.dual_objective(form.loss, p, C, a, square)), rounded(square)
        return Pair(
            form=form,
            function=replace(function, exact=point, bits=exact.bits, float_limit=limit),
            g=g,
            f=f,
            f_noise=np.minimum(noise, limit) + f.radius,  # Past the limit, `f_at` uses more bits.
            b=b,
            t=rounded(t),
            residuals=r,
            slopes=slopes,
            submitted=a_ball.mid,
            a=a_ball,
            room=room,
            norms=Norms(w_w, Ball(0.0), Ball(0.0), w_w),
            w_square=w_square,
            dual=dual,
            terms=rounded(terms + ZERO),
        )
