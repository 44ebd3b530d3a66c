"""An answer to a changed problem, as values of that formulation's variables."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Matrix
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF
from cvxsvm.certificate.certify import ULPS
from cvxsvm.checking.outputs import LARGEST, unusable
from cvxsvm.errors import InvalidProblemError
from cvxsvm.formulations import Formulation, Primal
from cvxsvm.problems import Answer, as_answer
from cvxsvm.solver.modified import ModifiedSolution


@dataclass(frozen=True, eq=False)
class Claim:
    """The values of `formulation.weights` and of b, with a column for each class's score."""

    weights: Any  # None if the answer is only its decision values.
    b: Any  # None if it was not given.
    notes: tuple[str, ...] = ()
    decision: Any = None  # Its own account of g + b at the rows of positive weight.

    class Malformed(Exception):
        """The answer is not a point of the problem."""

    def f(self, design: Any) -> Matrix:
        return design @ self.weights + self.b

    def noise(self, design: Any) -> Matrix:
        return ULPS * UNIT_ROUNDOFF * (abs(design) @ np.abs(self.weights) + np.abs(self.b))


def claim_of(formulation: Formulation, answer: Any, strict: bool, gap: bool = False) -> Claim:
    """From a solution, an answer, or with several classes a list of one answer for each."""
    shape = formulation.weights[0].shape
    count = shape[1] if len(shape) == 2 else 1
    if isinstance(answer, ModifiedSolution):
        return _of_solution(formulation, answer, count)
    answers = [as_answer(it) for it in (answer if isinstance(answer, list | tuple) else [answer])]
    if (
        answers
        and [*answers[0].parts()] == ["decision"]
        and answers[0].decision.ndim == 2 == len(shape)
    ):
        answers[:1] = [Answer(decision=column) for column in answers[0].decision.T]
    if len(answers) != count:
        raise InvalidProblemError(
            f"This problem takes a list of {count} answer(s), one for each class that has a score, "
            f"in the order of the classes. {len(answers)} were given."
        )
    decision = _decision(formulation, answers)
    notes = ["decision was not tested at the rows of weight 0."] * (
        decision is not None and len(decision) < formulation.gram.size
    )
    if all([*it.parts()] == ["decision"] for it in answers) and not gap:
        return Claim(None, None, ("Only f at the training rows was tested.", *notes), decision)
    try:
        columns, untested = zip(*(_weights(formulation, it) for it in answers), strict=True)
    except InvalidProblemError as error:
        raise Claim.Malformed(str(error)) from None
    notes += [f"The answer's {name} was not tested." for name in dict.fromkeys(sum(untested, ()))]
    b = None if any(it.b is None for it in answers) else np.array([it.b for it in answers])
    if not (np.abs(np.append(columns, 0.0 if b is None else b)) <= LARGEST).all():
        raise Claim.Malformed("The answer holds NaN, or a number that is infinite or nearly so.")
    if b is None and decision is None and formulation.problem.intercept != "none":
        if strict:
            raise Claim.Malformed("The answer has no b, which a strict check requires.")
        notes.append("The answer has no b, so b was not tested.")
    if b is not None and "centred" in formulation.statement.constraints:
        b, decision = b - b.mean(), None if decision is None else decision - b.mean()
    return Claim(np.column_stack(columns), b, tuple(notes), decision)


def _decision(formulation: Formulation, answers: list[Answer]) -> Matrix | None:
    rows, given = np.unique(formulation.rows), [it.decision for it in answers]
    if all(it is None for it in given):
        return None
    if any(it is None for it in given):
        raise Claim.Malformed("Give decision for every class, or for none.")
    for values in given:
        if fault := unusable(Answer(decision=values), formulation.gram.size):
            raise Claim.Malformed(fault)
    baseline = formulation.problem.baseline(formulation.gram.X).mid
    return np.column_stack([values + baseline for values in given])[rows]


def _weights(formulation: Formulation, answer: Answer) -> tuple[Any, tuple[str, ...]]:
    """They come from w or from the multipliers. The names of the other parts come with them."""
    problem, size = formulation.problem, sum(it.shape[0] for it in formulation.weights)
    if answer.alpha is not None and not hasattr(problem, "form"):
        raise InvalidProblemError("With several classes, give each one's w or signed coef.")
    vectors, answer = answer.support_vectors, replace(answer.by_number(problem), decision=None)
    coef, used = answer.on_all_rows(problem), ["b", "support", "alpha", "coef"]
    if not isinstance(formulation, Primal):
        if coef is None:
            raise InvalidProblemError("A changed dual needs the multipliers. Give alpha or coef.")
        if coef[problem.sample_weight == 0].any():
            raise InvalidProblemError("A row of weight 0 has a multiplier.")
        weights = problem.form.signs * coef[formulation.rows]
        weights = np.maximum(weights, 0.0) if problem.form.regression else weights
    elif answer.w is None:
        weights = formulation.feature_map.features.T @ coef
        weights = np.pad(weights, (0, size - weights.size))  # It lies in the span of the rows.
    elif formulation.feature_map.pivots is not None or answer.w.size != size:
        features = "no" if formulation.feature_map.pivots is not None else size
        raise InvalidProblemError(
            f"w has {answer.w.size} entries but the problem has {features} explicit features."
        )
    else:
        weights, used = answer.w, ["b", "support", "w"]
    untested = tuple(name for name in answer.parts() if name not in used)
    rounded = vectors is not None and vectors.size and (problem.X[answer.support] != vectors).sum()
    return weights, untested + ("rounding of support_vectors",) * bool(rounded)


def _of_solution(formulation: Formulation, solution: ModifiedSolution, count: int) -> Claim:
    own, theirs = map(_basis, (formulation, solution.formulation))
    if len(own) != len(theirs) or not all(map(np.array_equal, own, theirs, strict=True)):
        raise InvalidProblemError(
            "This solution's variables mean something else: it is of the other side, of other data "
            "or of another kernel, or its changes name other points."
        )
    values = [
        np.reshape(solution.result.value(it), (-1, count)) for it in solution.formulation.weights
    ]
    return Claim(np.vstack(values), np.atleast_1d(solution.b))


def _basis(formulation: Formulation) -> list[Any]:
    """What gives the weights their meaning."""
    if not isinstance(formulation, Primal):
        return [formulation.side, formulation.rows]
    features, outside = formulation.feature_map, formulation.outside
    factor = [] if features.pivots is None else [features.features]
    return [formulation.side, formulation.w.shape, *factor, *([outside.points] if outside else [])]
