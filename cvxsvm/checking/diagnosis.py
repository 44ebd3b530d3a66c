"""Why an answer failed. A cause is named only once it has been verified."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, dense, squared_norms
from cvxsvm.certificate.diagnostics import distance
from cvxsvm.checking import hypotheses, wording
from cvxsvm.checking.evaluation import FOREIGN_W, INFEASIBILITY, KKT, REPAIR, STRAY_B, Evaluation
from cvxsvm.checking.report import Cause
from cvxsvm.checking.scales import Scales
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import RBF, Precomputed

# Choosing the best b can halve the violation of an unfinished answer, and so carry it past the
# mark. An explanation has to do better than that.
_DECISIVE = 2.5

_Fit = tuple[float, tuple[Cause, ...]]  # How closely a hypothesis fits, and what it names.


def diagnose(case: Evaluation) -> tuple[Cause, ...]:
    """The causes of a "fail" or of "low_precision", the most likely first."""
    if case.verdict == "low_precision":
        return (_low_precision("kernel values are rounded to float32, as in LIBSVM's cache"),)
    causes = _nearby_problem(case) or _lost_digits(case)
    if case.failed & {INFEASIBILITY, FOREIGN_W, REPAIR, STRAY_B}:
        if all(cause.code != "infeasible" for cause in causes):
            causes += (Cause("infeasible", wording.broken_constraint(case)),)
        return causes
    return causes or (_last_resort(case),)


def _nearby_problem(case: Evaluation) -> tuple[Cause, ...]:
    def verified(*kinds: Callable[[Evaluation], Iterator[hypotheses.Hypothesis]]) -> Iterator[_Fit]:
        return _verified(case, (hypothesis for kind in kinds for hypothesis in kind(case)))

    plain = (hypotheses.misreadings, hypotheses.other_weights)
    if case.is_dual:
        ordered = verified(
            *plain, hypotheses.other_models, hypotheses.other_cost, hypotheses.other_parameters
        )
        return next((causes for _, causes in ordered), ())
    # An objective tells problems apart less sharply than multipliers do: take the closest fit.
    fits = list(verified(*plain, hypotheses.other_models))
    if all(miss > 1e-3 for miss, _ in fits):
        with suppress(InvalidProblemError):  # The search may leave the range of valid problems.
            fits += verified(hypotheses.searched_parameters)
    return min(fits, key=lambda fit: max(fit[0], 1e-2))[1] if fits else ()


def _verified(case: Evaluation, candidates: Iterable[hypotheses.Hypothesis]) -> Iterator[_Fit]:
    for hypothesis in candidates:
        try:
            if hypothesis.answer is None:
                other = replace(case, problem=case.problem.replace(**hypothesis.changes))
            else:
                other = case.with_answer(hypothesis.answer)
            if any(measure.verdict == "fail" for measure in other.feasibility):
                continue
        except InvalidProblemError:  # No such problem: nu above its limit, say.
            continue
        if other.verdict == "low_precision" or (
            other.verdict == "pass" and not _DECISIVE * other.miss > case.miss
        ):
            yield other.miss, hypothesis.causes


def _lost_digits(case: Evaluation) -> tuple[Cause, ...]:
    kernel, X = case.problem.kernel, case.problem.X
    if isinstance(kernel, Precomputed):
        return ()
    rounded = X.astype(np.float32).astype(np.float64)

    def from_rounded_rows(rows: Indices, columns: Indices) -> Matrix:
        return kernel.evaluate(rounded[rows], rounded[columns])

    def from_norms(rows: Indices, columns: Indices) -> Matrix:
        assert isinstance(kernel, RBF)
        norms = squared_norms(X)
        squared = norms[rows, None] + norms[columns] - 2 * dense(X[rows] @ X[columns].T)
        return np.exp(-kernel.gamma * squared)

    if np.isfinite(rounded.sum()) and case.right_in_float32(from_rounded_rows):
        return (_low_precision("X is rounded to float32"),)
    if isinstance(kernel, RBF) and case.right_in_float32(from_norms):
        return (_low_precision("distances come from ‖x‖² + ‖z‖² − 2x·z, which cancels here"),)
    return ()


def _low_precision(when: str) -> Cause:
    return Cause(
        "low_precision",
        f"The answer is not optimal, but would be if {when}. Centre and scale X, or lower C.",
    )


def _last_resort(case: Evaluation) -> Cause:
    """An unfinished run is one that has moved from its start towards the optimum."""
    own, form = case.certificate, case.form
    if form.hard and case.reference is None:
        return Cause("infeasible", "The classes are not separable, so no answer meets C = inf.")
    advice = "No nearby problem fits it. Lower the solver's tolerance, or let it run longer."
    if case.is_dual:
        # From a = 0 the dual only rises. The ν-models start elsewhere, with a dual below 0.
        if (form.rhs.any() or own.dual >= 0) and np.isfinite(own.dual):
            state = "misses a condition" if KKT in case.failed else "is not yet optimal"
            return Cause(
                "not_converged",
                f"α is feasible and has reached a dual objective of {own.dual:.7g}, but {state}: "
                f"{wording.worst_measure(case)}. {advice}",
            )
    elif (solution := case.reference) is not None:
        best = solution.certificate
        if distance(own.pair, best.pair) <= Scales(case.problem, best).w_size:
            return Cause(
                "not_converged",
                f"w is nearer to the optimum than 0 is, but its objective is {own.primal:.7g} "
                f"where the optimum is {best.primal:.7g}. {advice}",
            )
    return Cause(
        "unexplained",
        f"No nearby problem fits the answer, and it is no closer than a solver's usual start: "
        f"{wording.worst_measure(case)}.",
    )
