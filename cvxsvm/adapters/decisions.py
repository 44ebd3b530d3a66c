"""Is the function that the model computes the one that its coefficients describe?"""

from dataclasses import replace
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector
from cvxsvm._util.validation import as_floats
from cvxsvm.adapters.reading import Part, Reading
from cvxsvm.certificate.evaluation import Function
from cvxsvm.checking import Cause, Report
from cvxsvm.kernels import Precomputed

CODE = "wrong_prediction"

# Asking a kernel machine about every row would take as long as fitting it did.
ROWS_ASKED = 200

# What evaluating f may lose, as a share of the sum of the sizes of its terms.
_FLOAT64_LOSS, _FLOAT32_LOSS = 1e-13, 1e-6


@np.errstate(all="ignore")  # Wild coefficients may overflow; the comparison then fails.
def confirmed(reading: Reading, reports: list[Report], kkt_tol: float) -> list[Report]:
    """The parts' reports, made worse where the model's own output is not that of the answer."""
    if reading.evaluate is None:
        return reports
    n, parts = reading.X.shape[0], reading.parts
    rows = np.sort(np.random.default_rng(0).permutation(n)[:ROWS_ASKED])
    values, labels = reading.evaluate(rows)
    own = as_floats(values, "The model's decision values")
    if own.shape[:1] != rows.shape or own.size != rows.size * len(parts):
        sentence = (
            f"For {rows.size} rows and {len(parts)} sub-problem(s), the model returns decision "
            f"values of shape {own.shape}."
        )
        return [report.failed(Cause(CODE, sentence)) for report in reports]
    own = own.reshape(rows.size, len(parts))

    Z, judged, meanings = reading.X[rows], [], []
    f, doubt = np.zeros((2, rows.size, len(parts)))
    for k, (part, report) in enumerate(zip(parts, reports, strict=True)):
        f[:, k], size = _described(part, Z)
        explained = np.inf if reading.rounded else _FLOAT32_LOSS * size
        unit = np.ptp(f[:, k]) if part.problem.form.regression else min(np.abs(f[:, k]).max(), 1)
        doubt[:, k] = _FLOAT64_LOSS * size + min(explained, kkt_tol * unit)
        meanings.append(part.labels)
        theirs = part.factor * own[:, part.column]
        judged.append(_compared(report, rows, theirs, f[:, k], doubt[0, k], explained, reading))
    if labels is not None and (cause := _wrong_label(meanings, rows, f, doubt, labels)):
        return [each if each.verdict == "fail" else each.failed(cause) for each in judged]
    return judged


def _described(part: Part, Z: Points) -> tuple[Vector, float]:
    """f at the points Z, and the largest sum of the sizes of its terms."""
    gram, answer = part.problem.form.gram, part.answer
    if part.rows is not None and isinstance(gram.kernel, Precomputed):
        Z = Z[:, part.rows]
    point = part.problem.to_point(answer)
    f = (Function(gram, point.coef, point.w).at(Z).mid + point.b) / point.divisor
    if answer.coef is None:
        size = (abs(Z) @ np.abs(answer.w)).max()
    else:
        lengths = np.sqrt(gram.diagonal)
        longest = lengths.max()
        if not isinstance(gram.kernel, Precomputed) and gram.kernel.positive_semidefinite:
            longest = np.sqrt(gram.diagonal_at(Z).max())
        size = longest * (lengths @ np.abs(answer.coef))
    return f, float(size + abs(answer.b))


def _compared(
    report: Report,
    rows: Indices,
    theirs: Vector,
    ours: Vector,
    allowed: float,
    explained: float,
    reading: Reading,
) -> Report:
    errors = np.abs(theirs - ours)
    k = int(np.argmax(errors))  # The first NaN, if there is one.
    if errors[k] <= allowed or not np.isfinite(ours).all():  # `check` has failed the second.
        return report
    sentence = (
        f"At row {rows[k]} the model's own decision value is {theirs[k]:.8g}, but its "
        f"coefficients give {ours[k]:.8g}."
    )
    if errors[k] <= explained:
        source = "the 7 or 8 digits of its file" if reading.rounded else "float32 arithmetic"
        cause = Cause("low_precision", f"{sentence} Rounding ({source}) can do that: centre X.")
        verdict = "low_precision" if report.ok else report.verdict
        return replace(report, verdict=verdict, causes=(*report.causes, cause))
    if np.abs(theirs + ours).max() <= allowed:
        sentence += " The sign is reversed at every row."
    elif np.ptp(theirs - ours) <= 2 * allowed:
        sentence += " The difference is the same at every row, so it lies in the intercept."
    return report.failed(Cause(CODE, sentence))


def _wrong_label(
    meanings: list[tuple[Any, ...]], rows: Indices, f: Matrix, doubt: Matrix, labels: Any
) -> Cause | None:
    """A row whose winner is beyond doubt, and to which the model gives another label."""
    classes = list(dict.fromkeys(label for meaning in meanings for label in meaning))
    least, most = np.zeros((2, rows.size, len(classes)))  # Each class's votes, or its f.
    for meaning, low, high in zip(meanings, (f - doubt).T, (f + doubt).T, strict=True):
        places = [classes.index(label) for label in meaning]
        if len(places) == 1:
            least[:, places[0]], most[:, places[0]] = low, high
        else:
            least[:, places] += np.column_stack([high < 0, low > 0])
            most[:, places] += np.column_stack([low <= 0, high >= 0])
    clear = (most >= least.max(axis=1, keepdims=True)).sum(axis=1) == 1
    for k, label in enumerate(np.ravel(labels).tolist()):
        if clear[k] and label != (winner := classes[least[k].argmax()]):
            return Cause(
                CODE,
                f"At row {rows[k]} the model predicts {label!r}, but its coefficients choose "
                f"{winner!r}.",
            )
    return None
