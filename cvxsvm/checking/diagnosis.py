"""Why an answer failed: a search for the problem that it does solve, one or two faults away.

A cause is named only if the answer passes once it is granted, and fits that much better that it is
no coincidence.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from cvxsvm.checking import misreadings, other_kernels, other_settings, wording
from cvxsvm.checking.evaluation import Evaluation, miss
from cvxsvm.checking.hypothesis import Hypothesis
from cvxsvm.checking.lost_digits import lost_digits, right_in_float32, rounded_answer
from cvxsvm.checking.report import Cause, worst
from cvxsvm.checking.screening import is_feasible, may_pass
from cvxsvm.errors import InvalidProblemError

Kind = Callable[[Evaluation], Iterator[Hypothesis]]
Explanation = tuple[tuple[Cause, ...], Evaluation]

# Each fault of an explanation must cut the error by this factor. A free parameter, such as b or C,
# can take half of an unfinished answer's error away, and so carry it past the mark.
DECISIVE = 5
_EXACT = 1e-2  # Of a mark. No later explanation need fit better than this.
_MOST_SOLVED = 2  # Explanations of multipliers that are put to the forward half, at each depth.
_MOST_SEARCHED = 10**6  # Entries of X, for two faults in an answer that has only w.

_SETTINGS: tuple[Kind, ...] = (
    other_settings.other_weights,
    other_settings.other_loss,
    other_settings.other_intercept,
    other_settings.other_targets,
)
_HANDED_IN: tuple[Kind, ...] = (
    misreadings.other_offsets,
    misreadings.other_signs,
    misreadings.other_numbering,
)
_READ_OFF: tuple[Kind, ...] = other_settings.other_cost, other_settings.other_nu_or_epsilon
_COLUMNS: tuple[Kind, ...] = other_kernels.other_scaling, other_kernels.other_columns
# In the order in which they are tried: those with nothing to fit come first.
_SINGLE = (
    *(*_HANDED_IN, *_SETTINGS, *_COLUMNS, *_READ_OFF, misreadings.other_scale),
    *(other_kernels.other_kernel, other_settings.other_rows, other_settings.searched_intercept),
)


def diagnose(case: Evaluation) -> tuple[Cause, ...]:
    """The causes of a "fail", the most likely first."""
    if case.marks.gap_tol and _error(case) <= 1:
        return (_last_resort(case),)
    broken = wording.broken_constraint(case)
    causes = tuple(hopeless(case)) or tuple(rounded_answer(case))
    causes = causes or _verified(case, _granted(case, (), _SINGLE)) or tuple(lost_digits(case))
    causes = causes or _verified(case, _pairs(case))
    if broken and all(cause.code != "infeasible" for cause in causes):
        causes += (Cause("infeasible", broken),)
    return causes or (_last_resort(case),)


def misnumbered(case: Evaluation) -> tuple[Cause, ...]:
    """For an answer whose `support` runs past the last row."""
    for hypothesis in misreadings.other_numbering(case):
        with suppress(InvalidProblemError):
            assert hypothesis.answer is not None
            if worst(Evaluation(case.problem, hypothesis.answer, case.marks).measures) == "pass":
                return (hypothesis.cause,)
    return ()


def hopeless(case: Evaluation) -> Iterator[Cause]:
    """The problem has no answer to give."""
    if case.form.gram.refusal:
        return
    if case.reference is None:
        yield Cause("infeasible", "The classes are not separable, so no answer meets C = inf.")
    elif case.problem.divides and case.w_is_zero and (not case.answer.has_model or case.point.t):
        size = "0, and there is no classifier" if case.reference.degenerate else "0 to 16 digits"
        yield Cause(
            "degenerate",
            f"At this nu the classes are so mixed that the optimal w is {size}. The answer is a "
            "solver's noise, divided by a margin of noise. Raise nu.",
        )


def _granted(
    case: Evaluation, so_far: tuple[Cause, ...], kinds: Iterable[Kind]
) -> Iterator[Explanation]:
    for kind in kinds:
        with suppress(InvalidProblemError):  # A search may leave the range of valid problems.
            for hypothesis in kind(case):
                if all(hypothesis.cause.code != cause.code for cause in so_far):
                    with suppress(InvalidProblemError):  # Such as a nu above its limit.
                        yield (*so_far, hypothesis.cause), hypothesis.applied_to(case)


def _pairs(case: Evaluation) -> Iterator[Explanation]:
    """The first fault is one that can be told without the second."""
    if case.is_dual:
        for causes, other in _granted(case, (), (*_SETTINGS, *_READ_OFF, *_HANDED_IN)):
            costly = (*_COLUMNS, other_kernels.other_kernel) * is_feasible(other)
            kinds = (*_SETTINGS, *_READ_OFF, other_settings.other_rows, *costly)
            yield from _granted(other, causes, kinds)
        unsampled = partial(other_kernels.other_scaling, sampled=False)
        for causes, other in _granted(case, (), [unsampled] * is_feasible(case)):
            yield from _granted(other, causes, [other_kernels.other_kernel])
    elif case.problem.X.size <= _MOST_SEARCHED:
        for causes, other in _granted(case, (), _SETTINGS):
            yield from _granted(other, causes, (*_SETTINGS, other_kernels.other_scaling))
        models = other_settings.other_loss, other_settings.other_intercept
        for causes, other in _granted(case, (), models):
            yield from _granted(other, causes, [other_settings.other_cost])


def _verified(case: Evaluation, explanations: Iterable[Explanation]) -> tuple[Cause, ...]:
    """The best fit that is decisive and passes. A later one must be twice as good."""
    error, fits = _error(case), []
    for causes, other in explanations:
        if may_pass(other) and DECISIVE ** len(causes) * (left := _left(other, case)) <= error:
            fits.append((left, causes, other))
            if left <= _EXACT:
                break
    least = min((left for left, *_ in fits), default=0.0)
    fits.sort(key=lambda fit: max(fit[0], 2 * least, _EXACT))
    for _, causes, other in fits[:_MOST_SOLVED]:
        if worst(other.measures) == "pass" or right_in_float32(other):
            return causes
    return ()


def _error(case: Evaluation) -> float:
    """In multiples of the marks: backward where there are multipliers, and otherwise forward."""
    if case.problem.intercept == "none" and case.point.b:
        return np.inf
    return miss(case.backward if case.is_dual else case.forward)


def _left(other: Evaluation, case: Evaluation) -> float:
    """Where f hardly varies, the mark of `other` is too fine to tell, so that of `case` serves."""
    if not other.is_dual or (error := _error(other)) <= 1:
        return _error(other)
    return min(error, other.backward[1].value / (case.backward[1].limit or np.finfo(float).tiny))


def _last_resort(case: Evaluation) -> Cause:
    """An unfinished run has moved from its start towards the optimum. So may any other answer."""
    own, form, state = case.own, case.form, ""
    if case.is_dual:
        # From a = 0 the dual only rises. The ν-models start elsewhere, with a dual below 0.
        a = case.feasible
        square = own.g @ own.point.coef + (form.intercept_scaling * own.point.coef.sum()) ** 2
        dual = form.targets @ a - (square + form.ridge @ a**2) / 2
        if (form.rhs.any() or dual >= 0) and np.isfinite(dual):
            state = f"α is feasible and has reached a dual objective of {dual:.7g}"
    elif (best := case.optimum) is not None:
        divisor = best.point.divisor
        if own.distance(best, case.divisor, divisor) <= case.w_size / divisor:
            state = "w is no further from the optimum than 0 is"
    if state:
        return Cause(
            "not_converged",
            f"{state}, but {wording.worst_measure(case)}. It is either unfinished or solves "
            "another problem, though none of those that were tried.",
        )
    return Cause(
        "unexplained",
        f"No nearby problem fits the answer, and it is no closer than a solver's usual start: "
        f"{wording.worst_measure(case)}.",
    )
