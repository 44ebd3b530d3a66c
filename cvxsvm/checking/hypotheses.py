"""Mistakes that solvers make, each as the nearby problem that the answer would then solve."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import scipy.optimize

from cvxsvm.certificate import diagnostics
from cvxsvm.checking.evaluation import Evaluation, reference_for
from cvxsvm.checking.report import Cause
from cvxsvm.problems import Answer, NuSVCProblem, NuSVRProblem, OneClassProblem, Problem, SVRProblem
from cvxsvm.solution import Solution

_GAMMA_ROWS = 48


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """The causes hold if the problem with these `changes`, or else this other `answer`, passes."""

    causes: tuple[Cause, ...]
    changes: dict[str, Any] = field(default_factory=dict)
    answer: Answer | None = None


def misreadings(case: Evaluation) -> Iterator[Hypothesis]:
    """The right problem was solved, and the answer was handed in wrongly."""
    answer, problem, coef = case.answer, case.problem, case.point.coef
    one_class = isinstance(problem, OneClassProblem)
    if (b := case.point.b) is not None:
        rho = None if one_class else answer.rho
        without = replace(answer, b=None, epsilon=None, rho=rho)
        yield _one("wrong_intercept", _intercept_sentence(case, b, without), answer=without)
    if not one_class:
        sentence = "The answer is optimal with the sign of y reversed."
        if not case.form.regression:
            sentence += f" Here class {problem.y[problem.signs.argmax()]} is +1."
        yield _one("labels_flipped", sentence, answer=_scaled(answer, -1.0, "coef", "w", "b"))
    kept = np.flatnonzero(problem.caps)
    if answer.support is not None and answer.support.max(initial=0) < kept.size < problem.caps.size:
        sentence = (
            "The answer is optimal if support is read as a numbering that skips the rows of "
            "weight 0, as scikit-learn's is. The rows are flatnonzero(sample_weight)[support]."
        )
        yield _one("infeasible", sentence, answer=replace(answer, support=kept[answer.support]))
    if coef is None or case.form.regression:
        return
    if one_class:
        factor = case.form.rhs[0] / coef.sum()
        sentence = (
            f"The answer is optimal once multiplied by {factor:.6g}: α must sum to "
            f"ν·Σ weights = {case.form.rhs[0]:.6g}, not to {coef.sum():.6g}."
        )
        yield _one(
            "infeasible", sentence, answer=_scaled(answer, factor, "alpha", "coef", "w", "b", "rho")
        )
    elif (answer.alpha is None) != (answer.coef is None):
        sentence = "The answer is optimal with alpha and coef exchanged: alpha ≥ 0, coef = y·alpha."
        exchanged = replace(answer, alpha=answer.coef, coef=answer.alpha)
        yield _one("infeasible", sentence, answer=exchanged)


def other_weights(case: Evaluation) -> Iterator[Hypothesis]:
    problem = case.problem
    given = {
        "sample_weight": np.any(problem.sample_weight != 1),
        "class_weight": getattr(problem, "class_weight", None),
    }
    used = [name for name, value in given.items() if value]
    for names in [[name] for name in used] + [used] * (len(used) == 2):
        sentence = f"The answer is optimal with {' and '.join(names)} left out."
        yield _one("weights_ignored", sentence, **dict.fromkeys(names))


def other_cost(case: Evaluation) -> Iterator[Hypothesis]:
    if "C" in case.problem.arguments():
        yield from _costs(case, _estimated_C(case, case.form.loss.smooth))


def other_models(case: Evaluation) -> Iterator[Hypothesis]:
    """Another loss, another kind of intercept, or both."""
    if "loss" not in case.problem.arguments():
        return
    intercepts, loss = list(_other_intercepts(case)), _other_loss(case)
    yield from intercepts
    yield loss
    for other in intercepts:  # LIBLINEAR's default differs from LIBSVM's in both.
        yield Hypothesis(loss.causes + other.causes, loss.changes | other.changes)


def other_parameters(case: Evaluation) -> Iterator[Hypothesis]:
    """Values read off the multipliers."""
    problem, coef = case.problem, case.point.coef
    kernel: Any = problem.kernel
    assert coef is not None
    if "loss" in problem.arguments():  # Some write the squared loss with a factor of ½.
        loss = _other_loss(case)
        for other in _costs(case, _estimated_C(case, not case.form.loss.smooth)):
            yield Hypothesis(loss.causes + other.causes, loss.changes | other.changes)
    if isinstance(problem, NuSVCProblem):
        fullest = (case.multipliers / case.form.C).max()
        yield from _values("wrong_nu", "nu", problem.nu / fullest, case)
    elif isinstance(problem, NuSVRProblem | OneClassProblem):
        share = np.abs(coef).sum() / problem.caps.sum()
        yield from _values("wrong_nu", "nu", share, case)
    elif isinstance(problem, SVRProblem):
        yield from _values("wrong_epsilon", "epsilon", _estimated_epsilon(case), case)
    if hasattr(kernel, "gamma") and coef.any() and case.point.w is None:
        for gamma in _roundings(_estimated_gamma(case)):
            sentence = _optimal_for("gamma", gamma, kernel.gamma)
            if 1e-40 < gamma < 1e40:
                yield _one("wrong_gamma", sentence, kernel=replace(kernel, gamma=gamma))


def searched_parameters(case: Evaluation) -> Iterator[Hypothesis]:
    """Without multipliers, C and the intercept's penalty are found by solving again."""
    problem, w, best = case.problem, case.point.w, case.reference
    if "loss" not in problem.arguments() or best is None or case.form.hard:
        return
    assert w is not None
    assert best.w is not None
    sigma, b = case.form.intercept_scaling or np.inf, case.certificate.b

    def penalty(w: Any, b: float) -> float:
        return float(w @ w + np.square(b / sigma)) / 2

    # Along the path of C, the penalty rises as the loss falls.
    own, optimal = penalty(w, b), penalty(best.w, best.b)
    if (own - optimal) * (case.certificate.primal - own - best.objective + optimal) < 0:
        C = _by_solving(
            lambda C: problem.replace(C=C),
            lambda s: penalty(s.w, s.b),
            own,
            problem.arguments()["C"],
        )
        yield from _costs(case, C)
    shrunk = 0 < b * best.b < best.b**2
    if case.point.b and problem.intercept != "none" and (sigma < np.inf or shrunk):
        scaling = _by_solving(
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


def _intercept_sentence(case: Evaluation, b: float, without: Answer) -> str:
    other = replace(case, answer=without)
    right, b = other.certificate.b / other.margin, b / case.margin
    sentence = f"The rest of the answer is optimal, with b = {right + 0.0:.6g}, not {b + 0.0:.6g}"
    if case.answer.epsilon is not None and other.certificate.pair.offsets.size == 2:
        tube = -np.diff(other.certificate.pair.offsets)[0] / 2
        sentence += f", and epsilon = {tube:.6g}, not {case.answer.epsilon:.6g}"
    if abs(b + right) <= 0.02 * abs(right):
        return f"{sentence}. The sign is reversed: f = Σ coef·k + b, and LIBSVM's rho is −b."
    return f"{sentence}."


def _other_loss(case: Evaluation) -> Hypothesis:
    loss, words = ("hinge", "plain") if case.form.loss.smooth else ("squared_hinge", "squared")
    sentence = f'The answer solves the problem with the {words} loss (loss="{loss}").'
    return _one("squared_hinge", sentence, loss=loss)


def _other_intercepts(case: Evaluation) -> Iterator[Hypothesis]:
    kind, b, coef = case.problem.intercept, case.point.b, case.point.coef
    if kind != "none" and not b:
        sentence = 'The answer solves the problem without an intercept (intercept="none").'
        yield _one("no_intercept", sentence, intercept="none")
    if kind != "free":
        sentence = 'The answer solves the problem with a free intercept (intercept="free").'
        yield _one("wrong_intercept", sentence, intercept="free")
    if b != 0:
        implied = [] if coef is None or b is None else _roundings(np.sqrt(b / coef.sum()))
        for scaling in implied or [1.0]:
            if scaling != case.form.intercept_scaling:
                yield _penalised(scaling)


def _penalised(scaling: float) -> Hypothesis:
    term = "½b²" if scaling == 1 else f"½(b/{scaling:g})²"
    sentence = (
        f"The answer solves the problem with a penalised intercept, which adds {term} to the "
        f'objective (intercept="penalized", intercept_scaling={scaling!r}).'
    )
    return _one("penalized_intercept", sentence, intercept="penalized", intercept_scaling=scaling)


def _costs(case: Evaluation, estimate: float) -> Iterator[Hypothesis]:
    C, n = case.problem.arguments()["C"], case.problem.X.shape[0]
    for value, words in ((C / n, "divided"), (C * n, "multiplied")):
        if abs(estimate / value - 1) < 2e-3 and n > 2:
            sentence = f"{_optimal_for('C', value, C)} That is C {words} by the {n:,} rows."
            yield _one("wrong_C", sentence, C=value)
    yield from _values("wrong_C", "C", estimate, case)


def _values(code: str, name: str, estimate: float, case: Evaluation) -> Iterator[Hypothesis]:
    stated = getattr(case.problem, name)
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


def _estimated_C(case: Evaluation, squared: bool) -> float:
    """C, from the largest multiplier, or for the squared loss from aⱼ = 2Cⱼξⱼ."""
    form, coef = case.form, case.point.coef
    assert coef is not None
    if form.hard:
        weights = case.problem.replace(C=1.0).form.C
    else:
        weights = form.C / case.problem.arguments()["C"]
    a = np.maximum(form.signs * coef[form.rows], 0.0)
    if squared:
        return float((a @ a) / (2 * (a * weights) @ case.certificate.residuals))
    return float((a / weights).max())


def _estimated_epsilon(case: Evaluation) -> float:
    """The ε at which the free multipliers' rows would lie on the tube."""
    form, a = case.form, case.multipliers
    free = np.minimum(*diagnostics.freedom(form, a)) == 1
    slope = case.certificate.residuals - form.ridge * a
    return max(form.epsilon + float(slope[free].mean()), 0.0) if free.any() else np.nan


def _estimated_gamma(case: Evaluation) -> float:
    """The γ at which a few rows, those with free multipliers first, miss their conditions least."""
    form, coef = case.form, case.point.coef
    kernel: Any = case.problem.kernel
    assert coef is not None
    rise, fall = diagnostics.freedom(form, case.multipliers)
    free = np.flatnonzero(np.minimum(rise, fall) == 1)
    nearest = np.argsort(np.abs(case.certificate.residuals))
    few = np.union1d(free[:: 1 + free.size // _GAMMA_ROWS], nearest[:_GAMMA_ROWS])
    support = np.flatnonzero(coef)
    X, Z = case.problem.X[form.rows[few]], case.problem.X[support]
    rise, fall, signs = rise[few], fall[few], form.signs[few]
    # The slopes of the dual, but for g.
    base = case.certificate.residuals + form.signs * case.scales.g
    base = (base - form.ridge * case.multipliers)[few]

    def violation(exponent: float) -> float:
        scaled = replace(kernel, gamma=kernel.gamma * 2.0**exponent)
        slope = base - signs * (scaled.evaluate(X, Z) @ coef[support])
        if case.point.b is None and (is_free := np.minimum(rise, fall) == 1).any():
            slope -= signs * (signs * slope)[is_free].mean()
        return float(np.nan_to_num(np.maximum(rise * slope, -fall * slope).max(), nan=1e300))

    grid = np.concatenate([np.arange(-12.0, -2), np.arange(-2, 2, 0.25), np.arange(2.0, 13)])
    values = np.array([violation(exponent) for exponent in grid])
    dips = np.flatnonzero((values[1:-1] <= values[:-2]) & (values[1:-1] <= values[2:])) + 1
    searches = [
        scipy.optimize.minimize_scalar(violation, bounds=grid[[k - 1, k + 1]], method="bounded")
        for k in sorted(dips, key=lambda k: abs(grid[k]))[:2]
    ]
    return kernel.gamma * 2.0 ** min(searches, key=lambda s: s.fun).x if searches else np.nan


def _by_solving(
    problem_at: Callable[[float], Problem],
    statistic: Callable[[Solution], float],
    target: float,
    start: float,
) -> float:
    """The parameter at which a statistic of the solution, which rises with it, meets `target`."""

    @cache
    def miss(exponent: float) -> float:
        solution = reference_for(problem_at(start * 2.0**exponent))
        return np.nan if solution is None else statistic(solution) - target

    direction, near = -np.sign(miss(0.0)), 0.0
    for far in direction * np.array([1.0, 4, 10, 20]):
        if miss(near) * miss(far) <= 0:
            return start * 2.0 ** scipy.optimize.brentq(miss, near, far, xtol=2e-3, disp=False)
        near = far
    return np.nan
