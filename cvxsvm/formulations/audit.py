"""Does a certified optimum solve the problem as it was stated?

Refinement and the certificate read the standard form, not the statement, so they would carry a
wrong statement's answer to the right optimum. Here the statement's own expressions are evaluated at
that optimum and held to the KKT conditions. All three share the standard form, so the optimum is
also held to the model's own textbook formulas, which do not.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np

from cvxsvm.certificate import certify
from cvxsvm.formulations.expressions import assigned
from cvxsvm.formulations.formulation import Formulation, Primal
from cvxsvm.formulations.statements import Statement, Values, values_at
from cvxsvm.problems.losses import LOSSES
from cvxsvm.solution import Solution

_ROUNDING = 1e-9  # Relative to the terms that are summed.
_BROKEN = 1e-6  # A constraint may be missed by this share of its terms: a factor of K has 8 digits.
_CLOSE = 2e-10  # Of the objective: what its own sum may lose.
_WIDTHS = 10  # The statement sums in another order, so it may err by this many enclosures.


@dataclass(frozen=True)
class Audit:
    objective: float  # The statement's own, at the solution.
    fault: str | None


def audit(formulation: Formulation, solution: Solution) -> Audit:
    statement, certificate = formulation.statement, solution.certificate
    values = _optimum(formulation, solution)
    # CVXPY evaluates in floats, so it can be no closer than the answer's floats can be proved.
    floats = (
        certify(solution.problem, replace(solution.answer, exact=None))
        if certificate.bits
        else certificate
    )
    allowed = (
        _CLOSE * certificate.scale + 2 * certificate.gap + _WIDTHS * (floats.upper - floats.lower)
    )
    with _assigned(statement, values):
        objective = float(statement.cvxpy_problem.objective.value)
        faults = list(_constraint_faults(statement, values, allowed))
    if not abs(objective - certificate.primal) <= allowed:
        faults.append(f"its objective is {objective:.12g}, not {certificate.primal:.12g}")
    faults += [
        *_stationarity_faults(statement, values, allowed),
        *_textbook_faults(solution, allowed),
    ]
    if not faults and abs(objective - certificate.primal) > solution.tol * certificate.scale / 4:
        objective = certificate.primal  # The difference is the statement's own rounding.
    lead = f"The certified optimum does not solve the {formulation.side} as stated: "
    return Audit(objective, lead + "; ".join(faults) + "." if faults else None)


def _optimum(formulation: Formulation, solution: Solution) -> Values:
    pair = solution.certificate.pair
    w = pair.function.w
    if w is None and isinstance(formulation, Primal):
        w = formulation.feature_map.features.T @ pair.function.coef
    return values_at(pair.form, pair.a.mid, w, pair.offsets, pair.residuals.mid) | {"b": pair.b.mid}


def _assigned(statement: Statement, values: Values) -> AbstractContextManager[None]:
    variables = statement.variables.items()
    return assigned((item, values.get(name, np.zeros(item.shape))) for name, item in variables)


def _constraint_faults(statement: Statement, multipliers: Values, allowed: float) -> Iterator[str]:
    largest = max(np.abs(variable.value).max() for variable in statement.variables.values())
    for name, constraint in statement.constraints.items():
        size = max(largest, *(np.abs(side.value).max() for side in constraint.args))
        excess, multiplier = np.max(constraint.violation()), multipliers.get(name, 0.0)
        cost = np.sum(np.abs(multiplier * constraint.expr.value))
        if not excess <= _BROKEN * size + _ROUNDING * allowed:
            yield f"it breaks the {name} constraint by {excess:.2g}"
        elif not cost <= allowed + _ROUNDING * size * np.abs(multiplier).max():
            yield f"the {name} constraint is not tight where it must be"
        # With a negative multiplier, moving off an inequality would improve the objective.
        elif (
            not isinstance(constraint, cp.constraints.Equality)
            and -float(np.min(multiplier)) * size > allowed
        ):
            yield f"the multiplier of the {name} inequality is negative"


def _stationarity_faults(statement: Statement, values: Values, allowed: float) -> Iterator[str]:
    """The Lagrangian must not fall along a random line, where a parabola fitted to it is least."""
    stated = statement.cvxpy_problem.objective

    def lagrangian(at: Values) -> tuple[float, float]:
        with _assigned(statement, at):
            terms = [np.ravel(stated.value if isinstance(stated, cp.Minimize) else -stated.value)]
            for name, constraint in statement.constraints.items():
                terms.append(np.ravel(values.get(name, 0.0) * constraint.expr.value))
        return float(np.concatenate(terms).sum()), float(np.abs(np.concatenate(terms)).sum())

    generator = np.random.default_rng(0)
    here, _ = lagrangian(values)
    for name, variable in statement.variables.items():
        x = values.get(name, np.zeros(variable.shape))
        step = (np.abs(x).max() or 1.0) * generator.standard_normal(variable.shape)
        ahead, behind = (lagrangian(values | {name: x + t * step})[0] for t in (1, -1))
        slope, curvature = (ahead - behind) / 2, ahead + behind - 2 * here
        t = -slope / max(curvature, abs(slope)) if slope else 0.0
        there, size = lagrangian(values | {name: x + t * step})
        if not here - there <= allowed + _ROUNDING * size:
            yield f"it is not stationary in {name}"


def _textbook_faults(solution: Solution, allowed: float) -> Iterator[str]:
    problem, certificate = solution.problem, solution.certificate
    point, g = problem.to_point(solution.answer), certificate.pair.g.mid
    book, kept = problem.textbook(point, g + point.b), problem.sample_weight > 0
    C, alpha, slack = book.C[kept], book.alpha[kept], np.maximum(book.residuals[kept], 0.0)
    loss, hard = book.loss or LOSSES[problem.loss], np.isinf(C).any()

    square = point.coef @ g if point.w is None else point.w @ point.w
    if problem.intercept == "penalized":
        square += (point.b / problem.intercept_scaling) ** 2
    primal = square / 2 + book.primal_term + (alpha @ slack if hard else C @ loss.value(slack))
    dual = book.dual_term - square / 2 - (loss.ridge(C) @ alpha**2 / 2 if loss.smooth else 0.0)
    noise = allowed + _ROUNDING * (square + abs(book.primal_term) + abs(book.dual_term))
    for side, value in (("primal", primal), ("dual", dual)):
        if not abs(value - certificate.primal) <= noise:
            yield f"the textbook's {side} objective is {value:.12g}, not {certificate.primal:.12g}"

    outside = np.maximum(-alpha, alpha - C if loss.bounded else 0.0).max()
    broken = max(book.violation, outside, np.abs(book.alpha[~kept]).max(initial=0.0))
    if broken > _BROKEN * np.abs(alpha).sum() or (hard and slack.max() > _BROKEN):
        yield "it breaks a constraint of the textbook's problem"
    if problem.intercept == "none" and point.b:
        yield "it has an intercept"
