"""The way from an `Answer` to the general form's variables, and the way back."""

from dataclasses import dataclass

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems.answer import Answer
from cvxsvm.problems.base import Problem
from cvxsvm.problems.classification import NuSVCProblem, OneClassProblem
from cvxsvm.problems.general_form import GeneralForm
from cvxsvm.problems.regression import NuSVRProblem


@dataclass(frozen=True, eq=False, kw_only=True)
class Point:
    """An answer in the scale of the general form. It is as wrong as the answer was."""

    coef: Vector | None  # One a row of X.
    w: Vector | None
    b: float | None
    t: float | None = None  # The ν-models' second variable: ε, or −ρ.


def point_of(problem: Problem, answer: Answer) -> Point:
    coef, w, b = _coefficients(problem, answer), _weights(problem, answer), answer.b
    if coef is None and w is None:
        raise InvalidProblemError(
            "The answer has no alpha, coef or w, so there is nothing to judge."
        )
    if isinstance(problem, NuSVRProblem):
        return Point(coef=coef, w=w, b=b, t=answer.epsilon)
    if isinstance(problem, OneClassProblem) and answer.rho is not None:
        if b is not None and not np.isclose(b, -answer.rho, rtol=1e-6, atol=0, equal_nan=True):
            raise InvalidProblemError(f"b must be −rho, but b = {b} and rho = {answer.rho}.")
        return Point(coef=coef, w=w, b=-answer.rho if b is None else b)
    if not isinstance(problem, NuSVCProblem):
        return Point(coef=coef, w=w, b=b)
    rho = _margin(problem.form, coef, w, b) if answer.rho is None else answer.rho
    scale = rho or 1.0
    return Point(
        coef=None if coef is None else scale * coef,
        w=None if w is None else scale * w,
        b=None if b is None else scale * b,
        t=-rho,
    )


def answer_of(
    problem: Problem, coef: Vector, w: Vector | None, offsets: Vector, b: float = 0.0
) -> Answer:
    """The answer with these offsets; `b` is the intercept where there are none."""
    b = float(offsets.mean()) if offsets.size else b
    t = float(offsets[0] - offsets[-1]) / 2 if offsets.size else 0.0
    if isinstance(problem, NuSVRProblem):
        return Answer(coef=coef, w=w, b=b, epsilon=max(t, 0.0))
    if isinstance(problem, OneClassProblem):
        return Answer(coef=coef, w=w, b=b, rho=-b)
    if isinstance(problem, NuSVCProblem):
        rho = -t if t < -1e-100 else 0.0
        scale = rho or 1.0
        return Answer(coef=coef / scale, w=None if w is None else w / scale, b=b / scale, rho=rho)
    return Answer(coef=coef, w=w, b=b)


def multipliers_of(form: GeneralForm, coef: Vector) -> Vector:
    """One multiplier a constraint. They may be infeasible."""
    a = form.signs * coef[form.rows]
    if not form.regression:
        return a
    a = np.maximum(a, 0.0)
    # ν-SVR asks only for Σ|β| ≤ νΣCᵢ. Mass that is left over goes to both sides of a row alike.
    spare = (np.abs(form.totals).sum() - a.sum()) / 2
    if form.totals.size == 2 and spare > 1e-9 * form.totals[0]:
        room = np.maximum(form.costs - np.abs(coef[form.rows]), 0.0)[: form.size // 2]
        a += np.tile(fill(room, spare, np.argsort(-room, kind="stable")), 2)
    return a


def fill(room: Vector, amount: float, order: np.ndarray) -> Vector:
    """Share out `amount` by filling each place to its `room`, in `order`."""
    taken = np.zeros(room.size)
    before = np.concatenate([[0.0], np.cumsum(room[order])[:-1]])
    taken[order] = np.clip(amount - before, 0.0, room[order])
    return taken


def _coefficients(problem: Problem, answer: Answer) -> Vector | None:
    n = problem.X.shape[0]
    coef = None if answer.coef is None else _all_rows(answer.coef, "coef", answer.support, n)
    if answer.alpha is None:
        return coef
    if problem.form.regression:
        raise InvalidProblemError("Regression takes the signed coef = α⁺ − α⁻, not alpha.")
    signed = problem.signs * _all_rows(answer.alpha, "alpha", answer.support, n)
    if coef is not None and not np.allclose(coef, signed, rtol=1e-6, atol=0, equal_nan=True):
        raise InvalidProblemError("coef must be y·alpha, but the two disagree. Give one of them.")
    return signed if coef is None else coef


def _all_rows(values: Vector, name: str, support: np.ndarray | None, n: int) -> Vector:
    if support is None:
        if values.size != n:
            raise InvalidProblemError(
                f"{name} has {values.size} entries but the problem has {n} rows. "
                "Give one a row, or list the rows in `support`."
            )
        return values
    if values.size != support.size:
        raise InvalidProblemError(
            f"{name} has {values.size} entries but support lists {support.size} rows."
        )
    if np.any((support < 0) | (support >= n)) or np.unique(support).size != support.size:
        raise InvalidProblemError(f"support must list distinct rows from 0 to {n - 1}.")
    full = np.zeros(n)
    full[support] = values
    return full


def _weights(problem: Problem, answer: Answer) -> Vector | None:
    count = problem.form.gram.feature_count
    if answer.w is not None and count is None:
        raise InvalidProblemError(
            f"{problem.kernel!r} has no finite feature map, so there is no w. Give coef or alpha."
        )
    if answer.w is not None and answer.w.size != count:
        raise InvalidProblemError(
            f"w has {answer.w.size} entries but the problem has {count} features."
        )
    return answer.w


def _margin(form: GeneralForm, coef: Vector | None, w: Vector | None, b: float | None) -> float:
    """The ρ by which a ν-SVC answer was divided: Σα = νW/ρ, or else the best ρ for this w."""
    mass = 2 * form.totals[0]
    if coef is not None:
        rho = mass / np.abs(coef).sum()
    else:
        assert w is not None
        g = (form.gram.features @ w)[form.rows]
        b = form.best_offsets(g).mean() if b is None else b
        rho = (mass - form.costs @ np.maximum(1 - form.signs * (g + b), 0.0)) / (w @ w)
    return float(rho) if 0 < rho < np.inf else 0.0
