"""Mistakes that solvers make, each as the nearby problem that the answer would then solve."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cvxsvm.checking import estimates
from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.checking.report import Cause
from cvxsvm.problems import Answer, NuSVCProblem, NuSVRProblem, OneClassProblem, SVRProblem


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """The causes hold if the problem with these `changes`, or else this other `answer`, passes."""

    causes: tuple[Cause, ...]
    changes: dict[str, Any] = field(default_factory=dict)
    answer: Answer | None = None


def misreadings(evaluation: Evaluation) -> Iterator[Hypothesis]:
    """The right problem was solved, and the answer was handed in wrongly."""
    answer, problem, coef = evaluation.answer, evaluation.problem, evaluation.point.coef
    one_class = isinstance(problem, OneClassProblem)
    if (b := evaluation.point.b) is not None:
        rho = None if one_class else answer.rho
        without = replace(answer, b=None, epsilon=None, rho=rho)
        yield _one("wrong_intercept", _intercept_sentence(evaluation, b, without), answer=without)
    if not one_class:
        sentence = "The answer is optimal with the sign of y reversed."
        if not evaluation.form.regression:
            sentence += f" Here class {problem.y[problem.signs.argmax()]} is +1."
        yield _one("labels_flipped", sentence, answer=_scaled(answer, -1.0, "coef", "w", "b"))
    kept = np.flatnonzero(problem.caps)
    if answer.support is not None and answer.support.max(initial=0) < kept.size < problem.caps.size:
        sentence = (
            "The answer is optimal if support is read as a numbering that skips the rows of "
            "weight 0, as scikit-learn's is. The rows are flatnonzero(sample_weight)[support]."
        )
        yield _one("infeasible", sentence, answer=replace(answer, support=kept[answer.support]))
    if coef is None or evaluation.form.regression:
        return
    if one_class:
        factor = evaluation.form.totals[0] / coef.sum()
        sentence = (
            f"The answer is optimal once multiplied by {factor:.6g}: α must sum to "
            f"ν·Σ weights = {evaluation.form.totals[0]:.6g}, not to {coef.sum():.6g}."
        )
        yield _one(
            "infeasible", sentence, answer=_scaled(answer, factor, "alpha", "coef", "w", "b", "rho")
        )
    elif (answer.alpha is None) != (answer.coef is None):
        sentence = "The answer is optimal with alpha and coef exchanged: alpha ≥ 0, coef = y·alpha."
        exchanged = replace(answer, alpha=answer.coef, coef=answer.alpha)
        yield _one("infeasible", sentence, answer=exchanged)


def other_weights(evaluation: Evaluation) -> Iterator[Hypothesis]:
    problem = evaluation.problem
    given = {
        "sample_weight": np.any(problem.sample_weight != 1),
        "class_weight": getattr(problem, "class_weight", None),
    }
    used = [name for name, value in given.items() if value]
    for names in [[name] for name in used] + [used] * (len(used) == 2):
        sentence = f"The answer is optimal with {' and '.join(names)} left out."
        yield _one("weights_ignored", sentence, **dict.fromkeys(names))


def other_cost(evaluation: Evaluation) -> Iterator[Hypothesis]:
    if "C" in evaluation.problem.arguments():
        yield from _costs(evaluation, estimates.cost(evaluation, evaluation.form.squared))


def other_models(evaluation: Evaluation) -> Iterator[Hypothesis]:
    """Another loss, another kind of intercept, or both."""
    if "loss" not in evaluation.problem.arguments():
        return
    intercepts, loss = list(_other_intercepts(evaluation)), _other_loss(evaluation)
    yield from intercepts
    yield loss
    for other in intercepts:  # LIBLINEAR's default differs from LIBSVM's in both.
        yield Hypothesis(loss.causes + other.causes, loss.changes | other.changes)


def other_parameters(evaluation: Evaluation) -> Iterator[Hypothesis]:
    """Values read off the multipliers."""
    problem, coef = evaluation.problem, evaluation.point.coef
    kernel: Any = problem.kernel
    assert coef is not None
    if "loss" in problem.arguments():  # Some write the squared loss with a factor of ½.
        loss = _other_loss(evaluation)
        for other in _costs(evaluation, estimates.cost(evaluation, not evaluation.form.squared)):
            yield Hypothesis(loss.causes + other.causes, loss.changes | other.changes)
    if isinstance(problem, NuSVCProblem):
        fullest = (evaluation.multipliers / evaluation.form.costs).max()
        yield from _values("wrong_nu", "nu", problem.nu / fullest, evaluation)
    elif isinstance(problem, NuSVRProblem | OneClassProblem):
        share = np.abs(coef).sum() / problem.caps.sum()
        yield from _values("wrong_nu", "nu", share, evaluation)
    elif isinstance(problem, SVRProblem):
        yield from _values("wrong_epsilon", "epsilon", estimates.tube_width(evaluation), evaluation)
    if hasattr(kernel, "gamma") and coef.any() and evaluation.point.w is None:
        for gamma in _roundings(estimates.gamma(evaluation)):
            sentence = _optimal_for("gamma", gamma, kernel.gamma)
            if 1e-40 < gamma < 1e40:
                yield _one("wrong_gamma", sentence, kernel=replace(kernel, gamma=gamma))


def searched_parameters(evaluation: Evaluation) -> Iterator[Hypothesis]:
    """Without multipliers, C and the intercept's penalty are found by solving again."""
    problem, w, best = evaluation.problem, evaluation.point.w, evaluation.reference
    if "loss" not in problem.arguments() or best is None or evaluation.form.hard:
        return
    assert w is not None
    assert best.w is not None
    sigma, b = evaluation.form.intercept_scaling or np.inf, evaluation.certificate.b

    def penalty(w: Any, b: float) -> float:
        return float(w @ w + np.square(b / sigma)) / 2

    # Along the path of C, the penalty rises as the loss falls.
    own, optimal = penalty(w, b), penalty(best.w, best.b)
    if (own - optimal) * (evaluation.certificate.primal - own - best.objective + optimal) < 0:
        C = estimates.by_solving(
            lambda C: problem.replace(C=C),
            lambda s: penalty(s.w, s.b),
            own,
            problem.arguments()["C"],
        )
        yield from _costs(evaluation, C)
    shrunk = 0 < b * best.b < best.b**2
    if evaluation.point.b and problem.intercept != "none" and (sigma < np.inf or shrunk):
        scaling = estimates.by_solving(
            lambda scaling: problem.replace(intercept="penalized", intercept_scaling=scaling),
            lambda solution: abs(solution.b),
            abs(b),
            1.0,
        )
        yield from map(_penalised, _roundings(scaling))


def _one(code: str, sentence: str, answer: Answer | None = None, **changes: Any) -> Hypothesis:
    return Hypothesis((Cause(code, sentence),), changes, answer)


def _scaled(answer: Answer, factor: float, *names: str) -> Answer:
    parts = {name: getattr(answer, name) for name in names}
    return replace(answer, **{name: factor * v for name, v in parts.items() if v is not None})


def _intercept_sentence(evaluation: Evaluation, b: float, without: Answer) -> str:
    other = replace(evaluation, answer=without)
    right, b = other.certificate.b / other.margin, b / evaluation.margin
    sentence = f"The rest of the answer is optimal, with b = {right + 0.0:.6g}, not {b + 0.0:.6g}"
    if evaluation.answer.epsilon is not None and other.certificate.offsets.size == 2:
        tube = -np.diff(other.certificate.offsets)[0] / 2
        sentence += f", and epsilon = {tube:.6g}, not {evaluation.answer.epsilon:.6g}"
    if abs(b + right) <= 0.02 * abs(right):
        return f"{sentence}. The sign is reversed: f = Σ coef·k + b, and LIBSVM's rho is −b."
    return f"{sentence}."


def _other_loss(evaluation: Evaluation) -> Hypothesis:
    loss, words = ("hinge", "plain") if evaluation.form.squared else ("squared_hinge", "squared")
    sentence = f'The answer solves the problem with the {words} loss (loss="{loss}").'
    return _one("squared_hinge", sentence, loss=loss)


def _other_intercepts(evaluation: Evaluation) -> Iterator[Hypothesis]:
    kind, b, coef = evaluation.problem.intercept, evaluation.point.b, evaluation.point.coef
    if kind != "none" and not b:
        sentence = 'The answer solves the problem without an intercept (intercept="none").'
        yield _one("no_intercept", sentence, intercept="none")
    if kind != "free":
        sentence = 'The answer solves the problem with a free intercept (intercept="free").'
        yield _one("wrong_intercept", sentence, intercept="free")
    if b != 0:
        implied = [] if coef is None or b is None else _roundings(np.sqrt(b / coef.sum()))
        for scaling in implied or [1.0]:
            if scaling != evaluation.form.intercept_scaling:
                yield _penalised(scaling)


def _penalised(scaling: float) -> Hypothesis:
    term = "½b²" if scaling == 1 else f"½(b/{scaling:g})²"
    sentence = (
        f"The answer solves the problem with a penalised intercept, which adds {term} to the "
        f'objective (intercept="penalized", intercept_scaling={scaling!r}).'
    )
    return _one("penalized_intercept", sentence, intercept="penalized", intercept_scaling=scaling)


def _costs(evaluation: Evaluation, estimate: float) -> Iterator[Hypothesis]:
    C, n = evaluation.problem.arguments()["C"], evaluation.problem.X.shape[0]
    for value, words in ((C / n, "divided"), (C * n, "multiplied")):
        if abs(estimate / value - 1) < 2e-3 and n > 2:
            sentence = f"{_optimal_for('C', value, C)} That is C {words} by the {n:,} rows."
            yield _one("wrong_C", sentence, C=value)
    yield from _values("wrong_C", "C", estimate, evaluation)


def _values(code: str, name: str, estimate: float, evaluation: Evaluation) -> Iterator[Hypothesis]:
    stated = getattr(evaluation.problem, name)
    for value in [0.0] * (name == "epsilon" and estimate < 0.1 * stated) + _roundings(estimate):
        if value != stated:
            yield Hypothesis((Cause(code, _optimal_for(name, value, stated)),), {name: value})


def _optimal_for(name: str, value: float, stated: float) -> str:
    return (
        f"The answer is optimal for {name} = {float(f'{value:.6g}')}, not {float(f'{stated:.6g}')}."
    )


def _roundings(estimate: float) -> list[float]:
    """A round number if one is close, as people choose those; then the estimate itself."""
    if not 0 < estimate < np.inf:
        return []
    short, full = float(f"{estimate:.2g}"), float(f"{estimate:.12g}")
    return list(dict.fromkeys([short, full] if abs(short / estimate - 1) < 5e-3 else [full]))
