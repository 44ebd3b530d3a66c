"""Answers that would be right but for lost digits. Each case is tested by losing them too."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, dense
from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.checking.report import Cause, worst
from cvxsvm.kernels import RBF, Precomputed

_TILE = 2**20  # Kernel values that are held at once.
_FLOAT32_UNIT = 2.0**-24
_MOST_DENSE = 10**7  # Entries of X. Larger sparse data do not lie far from the origin.
_MOST_DIGITS, _SAMPLE = 10, 100  # That an answer is taken to be rounded to, and numbers looked at.
_HALF = 0.6  # Of the last place: rounding, and a little for the solver's own error.


def _would_be_optimal(when: str) -> Cause:
    return Cause(
        "low_precision",
        f"The answer is not optimal, but would be if {when}. Centre and scale X, or lower C.",
    )


FLOAT32_KERNEL = _would_be_optimal("kernel values are rounded to float32, as in LIBSVM's cache")


def right_in_float32(case: Evaluation) -> bool:
    """Whether the backward half holds with kernel values rounded to float32."""
    if not case.is_dual:
        return False
    gram = case.form.gram
    lengths, error = np.sqrt(gram.diagonal), case.backward[1]
    reach = 2 * _FLOAT32_UNIT * lengths.max() * (lengths @ np.abs(case.point.coef)) / case.divisor
    return error.limit < error.value <= error.limit + reach and _right_with(case, gram.block)


def _right_with(case: Evaluation, block: Callable[[Indices, Indices], Matrix]) -> bool:
    coef = case.point.coef
    rows, support = np.arange(coef.size), np.flatnonzero(coef)
    g = -case.form.gram.shift * coef
    for columns in np.array_split(support, 1 + support.size * rows.size // _TILE):
        g += block(rows, columns).astype(np.float32) @ coef[columns]
    if not np.isfinite(g).all():
        return False
    # Its w is held against α as it stands, and then has no more to say.
    *_, w_against_alpha = case.backward
    rounded = replace(case, answer=replace(case.answer, w=None), g=g)
    in_step = case.point.w is None or w_against_alpha.verdict == "pass"
    return in_step and worst(rounded.backward) == "pass"


def lost_digits(case: Evaluation) -> Iterator[Cause]:
    """In the data or the distances."""
    kernel, X = case.problem.kernel, case.problem.X
    if isinstance(kernel, Precomputed) or not (case.is_dual and case.point.coef.any()):
        return
    rounded = X.astype(np.float32).astype(np.float64)
    if np.isfinite(rounded.sum()) and _right_with(
        case, lambda rows, columns: kernel.evaluate(rounded[rows], rounded[columns])
    ):
        yield _would_be_optimal("X is rounded to float32")
    if not isinstance(kernel, RBF) or X.shape[0] * X.shape[1] > _MOST_DENSE:
        return
    points, gamma = dense(X), kernel.gamma
    norms = np.vecdot(points, points)
    if gamma * np.spacing(norms.max()) < _FLOAT32_UNIT:
        return

    def from_norms(dots: Any, rows: Indices, columns: Indices) -> Matrix:
        products = dots(points[rows], points[columns])
        return np.exp(-gamma * (norms[rows, None] + norms[columns] - 2 * products))

    # What is left after cancelling depends on the order of the sums: by pairs, or as a matrix.
    if any(
        _right_with(case, partial(from_norms, dots))
        for dots in (lambda A, B: np.vecdot(A[:, None], B), lambda A, B: A @ B.T)
    ):
        yield _would_be_optimal("distances come from ‖x‖² + ‖z‖² − 2x·z, which cancels here")


def rounded_answer(case: Evaluation) -> Iterator[Cause]:
    """The answer has few digits, and they are those of an optimum."""
    if not case.solved or (best := case.optimum) is None:
        return
    answer, optimum = case.answer, best.point
    parts = answer.on_all_rows(case.problem), answer.w, answer.b
    pairs = [
        it
        for it in zip(parts, (optimum.coef, optimum.w, optimum.b), strict=True)
        if it[0] is not None
    ]
    if any(theirs is None for _, theirs in pairs):
        return
    values, optimal = (np.hstack(side) for side in zip(*pairs, strict=True))
    errors, sample = np.abs(values - optimal / optimum.divisor), values[values != 0][:_SAMPLE]
    for count in range(1, _MOST_DIGITS + 1):
        for style, words, unit in (
            ("f", "decimal place", 10.0**-count),
            ("g", "digit", 10.0 ** (1 - count + np.floor(np.log10(np.abs(values))))),
        ):
            has_so_few = all(float(f"{value:.{count}{style}}") == value for value in sample)
            if has_so_few and np.all(errors <= unit * _HALF) and sample.size > 1:
                rounding = f"{count} {words}{'s' * (count > 1)}"
                sentence = f"The answer is an optimum rounded to {rounding}. Give all its digits."
                yield Cause("low_precision", sentence)
                return
