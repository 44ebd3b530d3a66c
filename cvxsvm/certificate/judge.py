"""The duality-gap checker. It sees the problem and the answer, and nothing of any solver."""

import numpy as np

from cvxsvm._util.arrays import Vector, read_only
from cvxsvm.arithmetic.ball import Ball, round_up
from cvxsvm.certificate import gap
from cvxsvm.certificate.completion import multipliers_for, offsets_for
from cvxsvm.certificate.evaluation import Function, Norms, row_coefficients
from cvxsvm.certificate.optimal_set import OptimalSet
from cvxsvm.certificate.repair import infeasibility, repair
from cvxsvm.certificate.result import Certificate
from cvxsvm.problems import GeneralForm, HasAnswer, Problem, as_answer, as_problem
from cvxsvm.problems.point import multipliers_of, point_of

# A multiplier this close to a bound counts as on it: interior-point and float32 answers never
# reach a bound exactly.
AT_BOUND = 1e-5


@np.errstate(all="ignore")  # A wild answer may overflow; its bounds then come out infinite.
def certify(problem: Problem, answer: HasAnswer) -> Certificate:
    """Bound the optimum of `problem` from both sides with `answer`, however wrong that is."""
    form = as_problem(problem).form
    point = point_of(problem, as_answer(answer))
    gram, sigma = form.gram, form.intercept_scaling

    # The primal point is the submitted one.
    coef = np.zeros(gram.size) if point.coef is None else point.coef
    w = gram.features.T @ coef if point.w is None and gram.explicit else point.w
    function = Function(gram, coef, w)
    values = function.at()
    offsets, penalised_b = offsets_for(form, point, values.mid[form.rows])
    theta = offsets[form.groups.argmax(axis=0)] if offsets.size else penalised_b
    f = values[form.rows] + theta
    residuals = form.targets - form.signs * f.mid

    # The dual point is the submitted one, made feasible.
    if point.coef is not None:
        submitted = multipliers_of(form, coef)
    else:
        assert w is not None
        submitted = multipliers_for(form, w, penalised_b, residuals)
        coef = form.coefficients(submitted)
    dual = repair(form, submitted)
    dual_coef = row_coefficients(form, dual.multipliers)
    norms = function.norms(values, dual_coef)
    if sigma:  # A penalised intercept is the weight b/σ of a constant feature σ.
        norms += Norms.of(Ball(penalised_b) / sigma, dual_coef.sum() * sigma)

    D = gap.dual_objective(form, dual, norms)
    stretch = 1.0
    if form.hard:
        margins = f.signed(form.signs)
        stretch = gap.stretch_for(margins.lower.min())
        P, G = gap.hard_objective_and_gap(dual, norms, margins, gap.stretch_for(margins.mid.min()))
        proved_P, proved_G = gap.hard_objective_and_gap(dual, norms, margins, stretch)
    else:
        P, G = proved_P, proved_G = gap.soft_objective_and_gap(form, dual, norms, f, offsets)

    # Either objective may cancel far more than the gap does. The other one then says more.
    if P.radius > 10 * (D.radius + G.radius):
        P = D + G
    lower, upper = (
        max(D.lower, (proved_P - proved_G).lower),
        min(proved_P.upper, (D + proved_G).upper),
    )

    # P − P* ≥ ½‖w − w*‖² for any feasible point, so the gap bounds the distance to w*.
    radius = round_up((2.0 * proved_G).sqrt_upper() + (stretch - 1) * norms.w_w.sqrt_upper())
    w_error = _or(radius, np.inf)
    violations = _violations(form, submitted, residuals)
    computed_gap, gap_bound = _or(np.maximum(G.mid, 0.0), np.inf), float(proved_G.upper)
    stray_b = abs(point.b or 0.0) if problem.intercept == "none" else 0.0
    if stray_b != 0 or not np.isfinite(coef).all():  # Not a point of this problem at all.
        computed_gap = gap_bound = np.inf
        violations = np.maximum(violations, _or(stray_b, np.inf))
    primal, dual_value = _or(P.mid, np.inf), _or(D.mid, -np.inf)
    sizes = [abs(value) for value in (primal, dual_value) if np.isfinite(value)]
    floor = 0.0 if upper < 0 else problem.floor  # It is for an optimum that may be 0.
    return Certificate(
        lower=float(lower),
        upper=float(upper),
        primal=primal,
        dual=dual_value,
        gap=computed_gap,
        gap_bound=gap_bound,
        scale=max(*sizes, floor, 1e-250),
        w_error=w_error,
        w_mismatch=_or(np.sqrt(np.maximum(norms.delta_delta.mid, 0.0)), np.inf),
        w_mismatch_bound=_or(norms.delta_delta.sqrt_upper(), np.inf),
        infeasibility=infeasibility(form, coef, submitted),
        violations=read_only(violations),
        shift=gram.shift,
        b=float(offsets.mean()) if offsets.size else penalised_b,
        b_tested=point.b is not None or problem.intercept == "none",
        offsets=read_only(offsets),
        dual_point=dual,
        residuals=read_only(residuals),
        optimal_set=OptimalSet(form, function, values, penalised_b, w_error),
    )


def _violations(form: GeneralForm, a: Vector, residuals: Vector) -> Vector:
    """By row: the slope of the dual along each multiplier that is free to follow it."""
    slope = residuals - form.diagonal * a
    can_rise = a < (1 - AT_BOUND) * form.caps
    can_fall = a > AT_BOUND * np.minimum(form.caps, a.max())
    violation = np.where(np.where(slope > 0, can_rise, can_fall), np.abs(slope), 0.0)
    by_row = np.zeros(form.gram.size)
    np.maximum.at(by_row, form.rows, np.where(np.isfinite(slope), violation, np.inf))
    return by_row


def _or(value: float, otherwise: float) -> float:
    return float(value) if np.isfinite(value) else otherwise
