"""The answer solves the problem with another kernel, or with other columns.

Each of these changes every kernel value. So with multipliers they are tried on a few rows first.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from cvxsvm._util.arrays import Matrix, Points, Vector
from cvxsvm.certificate import diagnostics
from cvxsvm.checking import wording
from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.checking.hypothesis import Hypothesis, optimal_for, roundings, suppose
from cvxsvm.checking.marks import natural_unit
from cvxsvm.checking.scalings import rescaled, scalings
from cvxsvm.kernels import RBF, Kernel, Laplacian, Linear, Polynomial, Precomputed
from cvxsvm.kernels.pairs import distances
from cvxsvm.problems.arguments import scale_gamma

_ROWS = 16  # Of each kind: with a free multiplier, at the upper bound, and at 0.
_MOST_COLUMNS = 100  # Of more, only the first and the last are tried.
_DEGREES = range(1, 6)
# A parameter is sought over these octaves from its start, and then in the two nearest dips.
_OCTAVES = np.concatenate([np.arange(-12.0, -2), np.arange(-2, 2, 0.25), np.arange(2.0, 13)])


class _Sample:
    """A few constraints, and how far they miss their conditions under any kernel."""

    def __init__(self, case: Evaluation) -> None:
        form, own, a = case.form, case.own, wording.multipliers(case)
        rise, fall = (side == 1 for side in diagnostics.freedom(form, a))
        kinds = [np.flatnonzero(kind) for kind in (rise & fall, ~rise, ~fall)]
        few = np.concatenate([kind[:: 1 + kind.size // _ROWS] for kind in kinds])
        support = np.flatnonzero(own.point.coef)
        self.X, self.Z = case.problem.X[form.rows[few]], case.problem.X[support]
        self._coef, self._rise, self._fall = own.point.coef[support], rise[few], fall[few]
        self._signs, self._A = form.signs[few], form.A[:, few]
        # The slopes of the dual, but for g.
        self._base = (own.residuals + form.signs * own.g[form.rows] - form.ridge * a)[few]
        self._offsets_given = None not in (case.point.b, case.point.t)[: form.rhs.size]
        self._mark = case.marks.f_tol * natural_unit(own)

    def violation(self, kernel: Callable[[Points, Points], Matrix]) -> float:
        slopes = self._base - self._signs * (kernel(self.X, self.Z) @ self._coef)
        for signs in () if self._offsets_given else self._A:
            if (free := self._rise & self._fall & (signs != 0)).any():
                slopes -= signs * (signs * slopes)[free].mean()
            else:
                tau = signs * slopes
                low = tau[np.where(signs > 0, self._rise, self._fall) & (signs != 0)]
                slopes -= signs * (low.max() if low.size else tau.min())
        worst = np.maximum(self._rise * slopes, -1.0 * self._fall * slopes).max(initial=0.0)
        return float(np.nan_to_num(worst, nan=1e300))

    def allows(self, kernel: Callable[[Points, Points], Matrix]) -> bool:
        return self.violation(kernel) <= self._mark

    def best(self, kernel_at: Callable[[float], Kernel], start: float) -> float:
        """The value of a parameter at which the conditions are missed least."""

        def at(exponent: float) -> float:
            return self.violation(kernel_at(start * 2.0**exponent).evaluate)

        values = np.array([at(exponent) for exponent in _OCTAVES])
        dips = np.flatnonzero((values[1:-1] <= values[:-2]) & (values[1:-1] <= values[2:])) + 1
        searches = [
            scipy.optimize.minimize_scalar(at, bounds=_OCTAVES[[k - 1, k + 1]], method="bounded")
            for k in sorted(dips, key=lambda k: abs(_OCTAVES[k]))[:2]
        ]
        return start * 2.0 ** min(searches, key=lambda it: it.fun).x if searches else np.nan


def _can_sample(case: Evaluation) -> bool:
    return case.is_dual and case.point.coef.any()


def other_kernel(case: Evaluation) -> Iterator[Hypothesis]:
    stated: Any = case.problem.kernel
    if not _can_sample(case) or case.point.w is not None or isinstance(stated, Precomputed):
        return
    sample = _Sample(case)
    found: list[tuple[str, str, Any]] = []
    for name, code in (("gamma", "wrong_gamma"), ("coef0", "wrong_kernel")):
        if (value := getattr(stated, name, None)) is not None:
            at = partial(_with, stated, name)
            estimates = roundings(sample.best(at, value if value > 0 else 1.0))
            for other in [0.0] * (name == "coef0") + estimates:
                found += [(code, optimal_for(name, other, value), at(other))] * bool(other != value)
    if isinstance(stated, Polynomial):
        found += [
            (
                "wrong_kernel",
                f"The answer is optimal for degree = {it}, not {stated.degree}.",
                replace(stated, degree=it),
            )
            for it in _DEGREES
            if it != stated.degree
        ]
    gamma = getattr(stated, "gamma", None) or scale_gamma(case.problem.X)
    kernel: Any
    for kernel, words in (
        (partial(_unsquared, gamma), "exp(−γ‖x − z‖), in which the distance is not squared"),
        (Laplacian(gamma), "exp(−γ‖x − z‖₁)"),
        (RBF(gamma), f"exp(−γ‖x − z‖²), with γ = {gamma:.6g}"),
        (Linear(), "x·z"),
    ):
        if kernel != stated:
            found.append(("wrong_kernel", f"The answer is optimal for the kernel {words}.", kernel))
    for code, sentence, kernel in found:
        if sample.allows(getattr(kernel, "evaluate", kernel)):
            yield suppose(code, sentence, kernel=kernel)


def _with(kernel: Any, name: str, value: float) -> Kernel:
    return replace(kernel, **{name: value})


def _unsquared(gamma: float, A: Points, B: Points) -> Matrix:
    return np.exp(-gamma * np.sqrt(distances(A, B, "sqeuclidean")))


def other_scaling(case: Evaluation, *, sampled: bool = True) -> Iterator[Hypothesis]:
    X, kernel = case.problem.X, case.problem.kernel
    if isinstance(kernel, Precomputed):
        return
    sample = _Sample(case) if sampled and _can_sample(case) else None
    for words, shift, size in scalings(X):
        if sample is None or sample.allows(partial(_on_rescaled, kernel, shift, size)):
            sentence = f"The answer is optimal with each column of X {words}."
            yield suppose("scaled_X", sentence, X=rescaled(X, shift, size))


def other_columns(case: Evaluation) -> Iterator[Hypothesis]:
    X, kernel, d = case.problem.X, case.problem.kernel, case.problem.X.shape[1]
    if isinstance(kernel, Precomputed) or d < 2:
        return
    zero, columns = np.zeros(d), np.arange(d) if d <= _MOST_COLUMNS else np.array([0, d - 1])
    if case.point.w is not None and isinstance(kernel, Linear):
        if not case.solved or (best := case.optimum) is None:
            return
        missed = np.abs(best.point.w) * (case.point.w == 0)
        columns = missed.argmax()[None][: int(missed.any())]
    elif not _can_sample(case):
        return
    sample = _Sample(case) if case.point.w is None else None
    for column in columns:
        size = np.where(np.arange(d) == column, np.inf, 1.0)
        if sample is None or sample.allows(partial(_on_rescaled, kernel, zero, size)):
            sentence = f"The answer is optimal without column {column} of X (from 0)."
            yield suppose("column_ignored", sentence, X=rescaled(X, zero, size))


def _on_rescaled(kernel: Kernel, shift: Vector, size: Vector, A: Points, B: Points) -> Matrix:
    return kernel.evaluate(rescaled(A, shift, size), rescaled(B, shift, size))
