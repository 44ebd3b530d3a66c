"""The right problem was solved, and the answer was handed in wrongly."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cvxsvm.certificate import guesses
from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.checking.hypothesis import LEAST_CHANGE, Hypothesis, roundings, scaled, suppose
from cvxsvm.checking.model import Model
from cvxsvm.problems import OneClassProblem, TwoClassProblem

_REVERSED = 0.02  # A b this near to minus the right one has had its sign reversed.


def other_numbering(case: Evaluation) -> Iterator[Hypothesis]:
    answer, kept = case.answer, np.flatnonzero(case.problem.caps)
    if answer.support is None or answer.support.size == 0:
        return
    if answer.support.min() >= 1:
        sentence = "The answer is optimal if support counts from 1. It must count from 0."
        yield suppose("wrong_support", sentence, replace(answer, support=answer.support - 1))
    if 0 <= answer.support.min() <= answer.support.max() < kept.size < case.problem.caps.size:
        sentence = (
            "The answer is optimal if support is read as a numbering that skips the rows of "
            "weight 0, as scikit-learn's is. The rows are flatnonzero(sample_weight)[support]."
        )
        yield suppose("wrong_support", sentence, replace(answer, support=kept[answer.support]))


def other_offsets(case: Evaluation) -> Iterator[Hypothesis]:
    answer, problem = case.answer, case.problem
    if case.point.b is None and answer.epsilon is None:
        return
    without = replace(answer, b=None, epsilon=None, rho=answer.rho if problem.divides else None)
    best = Model.of(case.form, problem.to_point(without), case.own.g).point
    right, b = best.b / case.divisor, case.own.point.b / case.divisor
    sentence = f"The rest of the answer is optimal, with b = {right + 0.0:.6g}, not {b + 0.0:.6g}"
    if problem.variable == "epsilon" and answer.epsilon is not None:
        sentence += f", and epsilon = {best.t:.6g}, not {answer.epsilon:.6g}"
    if abs(b + right) < _REVERSED * abs(right):
        sentence += ". The sign is reversed: f = Σ coef·k + b, and LIBSVM's rho is −b"
    yield suppose("wrong_intercept", f"{sentence}.", without)


def other_signs(case: Evaluation) -> Iterator[Hypothesis]:
    answer, problem = case.answer, case.problem
    if case.form.rhs.sum():  # One class has no other sign.
        return
    sentence = "The answer is optimal with the sign of y reversed."
    if isinstance(problem, TwoClassProblem):
        sentence += f" Here class {problem.y[problem.signs.argmax()]} is +1."
    yield suppose("labels_flipped", sentence, scaled(answer, -1.0, "coef", "w", "b"))
    if not case.form.regression and (answer.alpha is None) != (answer.coef is None):
        sentence = "The answer is optimal with alpha and coef exchanged: alpha ≥ 0, coef = y·alpha."
        yield suppose("infeasible", sentence, replace(answer, alpha=answer.coef, coef=answer.alpha))


def other_scale(case: Evaluation) -> Iterator[Hypothesis]:
    """The factor is read off Σα or the margins where it can be, or else off the optimal ‖w‖."""
    form, parts, reason = case.form, ["alpha", "coef", "w", "b"], ""
    if isinstance(case.problem, OneClassProblem):
        parts.append("rho")
    if isinstance(case.problem, OneClassProblem) and case.is_dual:
        factors = [form.rhs[0] / case.point.coef.sum()]
        reason = (
            f": α must sum to ν·Σ weights = {form.rhs[0]:.6g}, not to {case.point.coef.sum():.6g}"
        )
    elif case.problem.divides and case.is_dual:
        margin = -guesses.tube(form, case.own.point.b, case.own.g[form.rows])
        factors = [1 / it for it in roundings(margin / case.divisor) if abs(it - 1) >= LEAST_CHANGE]
        reason = ": a ν-SVC's answer must be divided by its margin ρ"
    elif case.solved and (best := case.optimum) is not None:
        ratio = (case.own.norm / case.divisor) / (best.norm / best.point.divisor)
        factors = [1 / it for it in roundings(ratio) if abs(it - 1) >= LEAST_CHANGE]
    else:
        return
    for factor in factors:
        sentence = f"The boundary is right, and the answer optimal once multiplied by {factor:.6g}"
        yield suppose("wrong_scale", f"{sentence}{reason}.", scaled(case.answer, factor, *parts))
