"""The answer solves the problem with other settings or weights. No kernel value changes.

Values are read off the multipliers. Without those they are found by solving again.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import scipy

from cvxsvm.certificate import diagnostics
from cvxsvm.checking import wording
from cvxsvm.checking.evaluation import Evaluation, miss, reference_for
from cvxsvm.checking.hypothesis import (
    LEAST_CHANGE,
    Hypothesis,
    optimal_for,
    roundings,
    scaled,
    suppose,
)
from cvxsvm.checking.report import Cause
from cvxsvm.checking.scalings import scalings
from cvxsvm.problems import Problem, RegressionProblem, SVCProblem, SVRProblem
from cvxsvm.problems.standard_form import middle
from cvxsvm.solution import Solution

_SAME = 2e-3  # Relatively, between an estimate and a value that it stands for.
# So many rows may have been ignored, or more at an end of the data; but only one row in so many.
_MOST_ROWS, _ONE_IN = 3, 10
# Backward marks, and forward ones. Leaving out some row can mimic any smaller fault.
_CLEARLY, _CLEARLY_IN_F = 25, 5
_OCTAVES = 1.0, 4.0, 10.0, 20.0  # A parameter is sought this far from its start, in turn.


def other_weights(case: Evaluation) -> Iterator[Hypothesis]:
    problem = case.problem
    weights, by_class = problem.sample_weight, getattr(problem, "class_weight", None)
    given = {"sample_weight": np.any(weights != 1), "class_weight": by_class}
    used = [name for name, value in given.items() if value]
    for names in [[name] for name in used] + [used] * (len(used) == 2):
        sentence = f"The answer is optimal with {' and '.join(names)} left out."
        yield suppose("weights_ignored", sentence, **dict.fromkeys(names))
    wrong: dict[str, dict[str, Any]] = {}
    if given["sample_weight"]:
        wrong["the sample weights squared"] = {"sample_weight": weights**2}
        for shift, words in ((1, "before"), (-1, "after")):
            wrong[f"each row given the weight of the one {words}"] = {
                "sample_weight": np.roll(weights, shift)
            }
    if isinstance(problem, SVCProblem) and by_class:
        first, second = map(float, problem.class_factors)
        for words, factors in (("swapped", (second, first)), ("squared", (first**2, second**2))):
            others = dict(zip(problem.classes.tolist(), factors, strict=True))
            wrong[f"the class weights {words}"] = {"class_weight": others}
    for words, changes in wrong.items():
        yield suppose("wrong_weights", f"The answer is optimal with {words}.", **changes)


def other_rows(case: Evaluation) -> Iterator[Hypothesis]:
    """The rows that have no multiplier and clearly should. Without multipliers: the first, the
    last, and the support vectors whose slack has grown most."""
    form, n, choices = case.form, case.form.gram.size, []
    if case.is_dual:
        coef, missed = case.point.coef, form.by_row(wording.violations(case))
        unused = np.abs(coef) <= diagnostics.AT_BOUND * np.abs(coef).max()
        rows, used = np.flatnonzero(unused & (missed > 1)), np.flatnonzero(~unused)
        if 0 < rows.size <= 1 + n // _ONE_IN and used.size and missed[rows].max() > _CLEARLY:
            at_an_end = rows[0] > used[-1] or rows[-1] < used[0]
            choices = [rows] if rows.size <= _MOST_ROWS or at_an_end else []
    elif case.solved and (best := case.reference) and miss(case.forward) > _CLEARLY_IN_F:
        growth = best.certificate.multipliers * (case.own.residuals - best.certificate.residuals)
        likeliest = form.rows[np.argsort(-growth)[:_MOST_ROWS]]
        choices = list(np.unique([0, n - 1, *likeliest])[:, None])
    for rows in choices:
        weights = np.where(np.isin(np.arange(n), rows), 0.0, case.problem.sample_weight)
        listed = ", ".join(map(str, rows[:_MOST_ROWS])) + " and more" * (rows.size > _MOST_ROWS)
        sentence = f"The answer is optimal without row{'s' * (rows.size > 1)} {listed} (from 0)."
        yield suppose("row_ignored", sentence, sample_weight=weights)


def other_loss(case: Evaluation) -> Iterator[Hypothesis]:
    if "loss" in case.problem.arguments() and not case.form.hard:
        loss, words = ("hinge", "plain") if case.form.loss.smooth else ("squared_hinge", "squared")
        sentence = f'The answer solves the problem with the {words} loss (loss="{loss}").'
        yield suppose("squared_hinge", sentence, loss=loss)


def other_intercept(case: Evaluation) -> Iterator[Hypothesis]:
    if "intercept" not in case.problem.arguments():
        return
    kind, b, coef = case.problem.intercept, case.point.b, case.point.coef
    if kind != "none" and not b:
        sentence = 'The answer solves the problem without an intercept (intercept="none").'
        yield suppose("no_intercept", sentence, intercept="none")
    if kind != "free":
        sentence = 'The answer solves the problem with a free intercept (intercept="free").'
        yield suppose("wrong_intercept", sentence, intercept="free")
    if b is None or coef is None:
        yield from _penalised(case, [1.0] * (b != 0))
    elif abs(coef.sum()) > diagnostics.ROUNDING * np.abs(coef).sum():
        yield from _penalised(case, roundings(np.sqrt(b / coef.sum())))


def _penalised(case: Evaluation, scalings: list[float]) -> Iterator[Hypothesis]:
    for scaling in scalings:
        term = "½b²" if scaling == 1 else f"½(b/{scaling:g})²"
        sentence = (
            f"The answer solves the problem with a penalised intercept, which adds {term} to the "
            f'objective (intercept="penalized", intercept_scaling={scaling!r}).'
        )
        if scaling != case.form.intercept_scaling:
            yield suppose(
                "penalized_intercept", sentence, intercept="penalized", intercept_scaling=scaling
            )


def searched_intercept(case: Evaluation) -> Iterator[Hypothesis]:
    problem, b = case.problem, case.point.b
    if case.is_dual or not b or "intercept" not in problem.arguments() or case.reference is None:
        return
    if problem.intercept == "penalized" or 0 < b * case.reference.b < case.reference.b**2:
        scaling = _by_solving(
            lambda it: problem.replace(intercept="penalized", intercept_scaling=it),
            lambda solution: abs(solution.b) - abs(b),
            1.0,
        )
        yield from _penalised(case, roundings(scaling))


def other_cost(case: Evaluation) -> Iterator[Hypothesis]:
    if "C" not in case.problem.arguments():
        return
    C, n = case.problem.arguments()["C"], case.form.gram.size
    if case.is_dual:
        estimate, telling = _read_cost(case)
    else:
        telling = not abs((estimate := _searched_cost(case)) / C - 1) < LEAST_CHANGE
    for value, words in ((C / n, "divided"), (C * n, "multiplied")):
        if abs(estimate / value - 1) < (_SAME if case.is_dual else 0.5) and n > 2:
            sentence = f"{optimal_for('C', value, C)} That is C {words} by the {n:,} rows."
            yield suppose("wrong_C", sentence, C=value)
    if telling:
        yield from _values("wrong_C", "C", estimate, case)


def _read_cost(case: Evaluation) -> tuple[float, bool]:
    """From the largest multipliers, or for a smooth loss from aⱼ = Cⱼℓ′(ξⱼ); and whether that
    tells anything. One step of SMO leaves two equal multipliers, which suit some C either way."""
    form, stated = case.form, case.problem.arguments()["C"]
    weights = case.problem.replace(C=1.0).form.C if form.hard else form.C / stated
    a = np.maximum(form.signs * case.point.coef[form.rows], 0.0)
    if form.loss.smooth:
        slopes = form.loss.slope(case.own.residuals)
        C, witnesses = float((a @ a) / ((a * weights) @ slopes)), a > 0
    else:
        C = float((a / weights).max())
        witnesses = a / weights >= C * (1 - diagnostics.AT_BOUND)
    return C, int(witnesses.sum()) > 2 or _is_round(C) or _is_round(C / stated)


def _searched_cost(case: Evaluation) -> float:
    """Along the path of C, the penalty rises as the loss falls."""
    problem, own, form = case.problem, case.own, case.form
    if form.hard or (best := case.reference) is None:
        return np.nan

    def penalty(w: Any, b: float) -> float:
        return float(w @ w + np.square(b / (form.intercept_scaling or np.inf))) / 2

    given, optimal = penalty(own.point.w, own.point.b), penalty(best.w, best.b)
    if (given - optimal) * (case.certificate.primal - given - best.objective + optimal) >= 0:
        return np.nan
    return _by_solving(
        lambda C: problem.replace(C=C),
        lambda it: penalty(it.w, it.b) - given,
        problem.arguments()["C"],
    )


def other_nu_or_epsilon(case: Evaluation) -> Iterator[Hypothesis]:
    """A run that starts with the worst rows is optimal, at each step, for a wider tube."""
    problem, form, a = case.problem, case.form, wording.multipliers(case)
    pinned = not case.is_dual or (np.minimum(*diagnostics.freedom(form, a)) == 1).sum() > 2
    if isinstance(problem, SVRProblem):
        if (epsilon := _estimated_epsilon(case)) < problem.epsilon or pinned:
            yield from _values("wrong_epsilon", "epsilon", epsilon, case)
    elif case.is_dual and (stated := problem.arguments().get("nu")):
        share = np.abs(case.point.coef).sum() / problem.caps.sum()
        nu = stated / (a / form.C).max() if problem.divides else share
        if nu * form.size > 1 and (pinned or _is_round(nu)):
            yield from _values("wrong_nu", "nu", nu, case)


def _is_round(value: float) -> bool:
    return bool(abs(float(f"{value:.2g}") - value) < diagnostics.AT_BOUND * value)


def _estimated_epsilon(case: Evaluation) -> float:
    """The ε at which the conditions are missed least. Without multipliers, it is the error of f
    that three rows share most nearly, since some lie on the tube."""
    form, r = case.form, case.own.residuals
    if not case.is_dual:
        errors = np.sort(np.abs(r + form.epsilon)[: form.size // 2])
        return np.nan if errors.size < 3 else errors[1 + (errors[2:] - errors[:-2]).argmin()]
    a = wording.multipliers(case)
    rise, fall = (side == 1 for side in diagnostics.freedom(form, a))
    slopes = r - form.ridge * a
    return max(
        form.epsilon + middle(slopes[rise].max(initial=-np.inf), slopes[fall].min(initial=np.inf)),
        0.0,
    )


def other_targets(case: Evaluation) -> Iterator[Hypothesis]:
    problem, answer = case.problem, case.answer
    if not isinstance(problem, RegressionProblem):
        return
    for words, (shift,), (size,) in scalings(problem.y[:, None]):
        y, sentence = (problem.y - shift) / size, f"The answer is optimal for y {words}"
        yield suppose("scaled_y", f"{sentence}.", y=y)
        back = scaled(answer, 1 / size, "coef", "w", "b", *["epsilon"] * bool(problem.variable))
        if answer.b is not None:
            back = type(answer)(**back.parts() | {"b": back.b - shift / size})
        sentence += ", and was then scaled back. So C and epsilon applied in the scaled units."
        yield suppose("scaled_y", sentence, back, y=y)


def _values(code: str, name: str, estimate: float, case: Evaluation) -> Iterator[Hypothesis]:
    stated = getattr(case.problem, name)
    for value in [0.0] * bool(name == "epsilon" and estimate < 0.1 * stated) + roundings(estimate):
        if not abs(value - stated) <= diagnostics.AT_BOUND * value:
            yield Hypothesis(Cause(code, optimal_for(name, value, stated)), {name: value})


def _by_solving(
    problem_at: Callable[[float], Problem], excess: Callable[[Solution], float], start: float
) -> float:
    """The parameter at which a figure of the solution, which rises with it, is 0."""

    @cache
    def at(exponent: float) -> float:
        solution = reference_for(problem_at(start * 2.0**exponent))
        return np.nan if solution is None else excess(solution)

    direction, near = -np.sign(at(0.0)), 0.0
    for far in direction * np.array(_OCTAVES):
        if at(near) * at(far) <= 0:
            return start * 2.0 ** scipy.optimize.brentq(at, near, far, xtol=_SAME, disp=False)
        near = far
    return np.nan
