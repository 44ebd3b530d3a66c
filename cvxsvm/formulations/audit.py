"""Does a certified optimum solve the problem as it was stated?

Refinement and the certificate read the standard form, not the statement, so they would carry a
wrong statement's answer to the right optimum. Here the statement's own expressions are evaluated at
that optimum and held to the KKT conditions. All three share the standard form, so the optimum is
also held to the model's own textbook formulas, which do not.
"""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np

from cvxsvm._util.arrays import Indices
from cvxsvm._util.deadline import check_time
from cvxsvm.arithmetic.eigenvalues import pivoted_factor
from cvxsvm.certificate import certify
from cvxsvm.certificate.evaluation import Pair
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.formulations import statements
from cvxsvm.formulations.expressions import assigned
from cvxsvm.formulations.formulation import Formulation, Primal, dual, primal
from cvxsvm.formulations.statements import Statement, Values, values_at
from cvxsvm.problems import QP
from cvxsvm.problems.losses import LOSSES
from cvxsvm.solution import Solution

_ROUNDING = 1e-9  # Relative to the terms that are summed.
_BROKEN = 1e-6  # A constraint may be missed by this share of its terms: a factor of K has 8 digits.
_CLOSE = 2e-10  # Of the objective: what its own sum may lose.
_WIDTHS = 10  # The statement sums in another order, so it may err by this many enclosures.
_MOST_WHOLE, _BLOCK = 1000, 400  # Constraints. A kernel's statement takes time as their cube.


@dataclass(frozen=True)
class Audit:
    objective: float  # The statement's own, at the solution.
    fault: str | None


@dataclass(frozen=True, eq=False)
class _Block:
    """A statement, the optimum in its terms, and what the whole objective has beyond its own."""

    statement: Statement
    values: Values
    constant: float = 0.0


def audit(formulation: Formulation, solution: Solution) -> Audit:
    pair = solution.certificate.pair
    w = pair.function.w
    if w is None and isinstance(formulation, Primal):
        w = formulation.feature_map.features.T @ pair.function.coef
    values = values_at(pair.form, pair.a.mid, w, pair.offsets, pair.residuals.mid)
    whole = _Block(formulation.statement, values | {"b": pair.b.mid})
    return _audit(formulation.side, [whole], solution)


def audit_side(side: str, solution: Solution) -> Audit:
    """The same for "primal" or "dual", in memory that grows only as the rows do."""
    form = solution.problem.form
    if form.size <= _MOST_WHOLE or prefers_features(form.gram):
        return audit((primal if side == "primal" else dual)(solution.problem), solution)
    count = -(-form.size // _BLOCK)
    blocks = (np.arange(first, form.size, count) for first in range(count))
    return _audit(side, (_block(side, solution.certificate.pair, it) for it in blocks), solution)


def _block(side: str, pair: Pair, chosen: Indices) -> _Block:
    """The statement of some constraints, with the other multipliers held at the optimum.

    The others' part h of f moves into the targets, and their mass out of e. The optimum then solves
    each block's statement, and either objective is the sum of the blocks' own plus ½Σ βⱼhⱼ.
    """
    form, sigma = pair.form, pair.form.intercept_scaling
    rows, s, a = form.rows[chosen], form.signs[chosen], pair.a.mid[chosen]
    K, beta = form.gram.block(rows, rows), s * a
    b = sigma**2 * beta.sum() if sigma else pair.b.mid
    h = pair.g.mid[rows] - K @ beta + (pair.b.mid - b)
    p, rhs, w = form.targets[chosen] - s * h, form.A[:, chosen] @ a, None
    qp = QP(signs=s, targets=p, C=form.C[chosen], rhs=rhs, loss=form.loss)
    if side == "primal":
        features = pivoted_factor(K)[0]
        statement, w = statements.state_primal(qp, features, sigma), features.T @ beta
    else:
        statement = statements.state_dual(qp, K, intercept_scaling=sigma)
    values = values_at(qp, a, w, pair.offsets, pair.residuals.mid[chosen])
    return _Block(statement, values | {"b": b}, beta @ h / 2)


def _audit(side: str, blocks: Iterable[_Block], solution: Solution) -> Audit:
    certificate = solution.certificate
    # CVXPY evaluates in floats, so it can be no closer than the answer's floats can be proved.
    floats = (
        certify(solution.problem, replace(solution.answer, exact=None))
        if certificate.bits
        else certificate
    )
    allowed = (
        _CLOSE * certificate.scale + 2 * certificate.gap + _WIDTHS * (floats.upper - floats.lower)
    )
    objective, faults = 0.0, list[str]()
    for block in blocks:
        check_time()
        with _assigned(block.statement, block.values):
            objective += float(block.statement.cvxpy_problem.objective.value + block.constant)
            found = list(_constraint_faults(block.statement, block.values, allowed))
        faults = faults or [*found, *_stationarity_faults(block.statement, block.values, allowed)]
    if not abs(objective - certificate.primal) <= allowed:
        faults.append(f"its objective is {objective:.12g}, not {certificate.primal:.12g}")
    faults += _textbook_faults(solution, allowed)
    if not faults and abs(objective - certificate.primal) > solution.tol * certificate.scale / 4:
        objective = certificate.primal  # The difference is the statement's own rounding.
    lead = f"The certified optimum does not solve the {side} as stated: "
    return Audit(objective, lead + "; ".join(faults) + "." if faults else None)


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
