"""`from_model` and `check_model`."""

import os
from dataclasses import replace
from typing import Any

from cvxsvm.adapters.conventions import read_estimator
from cvxsvm.adapters.decisions import confirmed
from cvxsvm.adapters.liblinear import (
    LiblinearModel,
    from_liblinear_object,
    parse_liblinear,
    read_liblinear,
)
from cvxsvm.adapters.libsvm import read_libsvm
from cvxsvm.adapters.libsvm_model import LibsvmModel, from_libsvm_object, parse_libsvm
from cvxsvm.adapters.model_text import read_lines
from cvxsvm.adapters.reading import OtherRowsError, Part, Reading, Unstored
from cvxsvm.adapters.wrappers import hints_about, require_repeatable, transformed, unwrapped
from cvxsvm.checking import Report, check
from cvxsvm.checking.marks import Marks
from cvxsvm.checking.report import VERDICTS
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.text import FilePath


def from_model(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    convention: str | None = None,
    **unstored: Any,
) -> list[tuple[Any, Any]]:
    """The problems that a fitted model claims to solve, each with the model's answer.

    model: a fitted estimator, pipeline or search; a LIBSVM or LIBLINEAR model object; or the path
        of a LIBSVM or LIBLINEAR model file.
    X, y, sample_weight: exactly what it was fitted on.
    convention: for an estimator that is not scikit-learn's own, whose rules it follows.
    unstored: what LIBSVM and LIBLINEAR do not keep: `C`, `nu`, `epsilon`, `class_weight` (-w),
        `intercept="free"` (-R) and `zero_based` (if the training file counted indices from 0).

    Several classes give a problem for each pair, or for each class against the rest, as the
    library does. In each, the label that sorts last is +1, whatever the library's own signs are.
    An L1 penalty gives formulations in place of problems, and Crammer–Singer one formulation with
    a list of answers.
    """
    return reading_of(model, X, y, sample_weight, convention, unstored).claims()


def check_model(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    convention: str | None = None,
    kkt_tol: float | None = None,
    f_tol: float | None = None,
    gap_tol: float | None = None,
    strict: bool = False,
    **unstored: Any,
) -> Report:
    """Is this fitted model optimal for its own problem? The arguments are those of `from_model`
    and `check`.

    The verdict is that of the worst sub-problem; `.parts` has them all. The model is also asked
    for its own decision values and labels, which must be those that its coefficients describe.
    """
    marks = Marks.of(kkt_tol, f_tol, gap_tol, strict)
    reading = reading_of(model, X, y, sample_weight, convention, unstored)
    parts, claims = reading.parts, reading.claims()
    reports = [check(problem, answer, **vars(marks)) for problem, answer in claims]
    reports = confirmed(reading, reports * (len(parts) // len(claims)), marks.kkt_tol)
    if len(claims) < len(parts):  # One machine has all the scores.
        parts = [replace(parts[0], name="all classes")]
        reports = [max(reports, key=lambda it: (VERDICTS.index(it.verdict), len(it.causes)))]
    n, d = reading.X.shape
    about = claims[0][0].title()
    about = about if len(parts) == 1 else f"{len(parts)} sub-problems of {n:,} × {d:,}"
    named = {part.name: _in_rows_of_X(r, part) for part, r in zip(parts, reports, strict=True)}
    report = Report.combine(named, f"{reading.name}, {about}")
    if not report.ok:
        require_repeatable(unwrapped(model)[1], X, y)
    hints = () if report.ok else reading.hints
    return replace(report, notes=(*reading.notes, *hints, *report.notes))


def read_model(path: FilePath) -> LibsvmModel | LiblinearModel:
    """Parse a model file. `.task` tells what data it needs; `check_model` takes the result."""
    lines = read_lines(path)
    _, (first_word, *_) = lines[0]
    return (parse_libsvm if first_word == "svm_type" else parse_liblinear)(path, lines)


def reading_of(
    model: Any, X: Any, y: Any, sample_weight: Any, convention: Any, unstored: dict[str, Any]
) -> Reading:
    origin = (type(model).__module__.rpartition(".")[2], type(model).__name__)
    if isinstance(model, str | os.PathLike):
        model = read_model(model)
    elif origin == ("svm", "svm_model"):
        model = from_libsvm_object(model)
    elif origin == ("liblinear", "model"):
        model = from_liblinear_object(model)

    if isinstance(model, LibsvmModel | LiblinearModel):
        library = "libsvm" if isinstance(model, LibsvmModel) else "liblinear"
        if convention not in (None, library):
            raise InvalidProblemError(
                f"This is a {library.upper()} model, not one of {convention!r}. "
                "Leave `convention` out."
            )
        if isinstance(model, LibsvmModel):
            return read_libsvm(model, X, y, sample_weight, unstored)
        return read_liblinear(model, X, y, sample_weight, unstored)

    model, steps = unwrapped(model)
    Unstored(type(model).__name__, unstored).finish()
    rows, hints = transformed(steps, X), hints_about(steps)
    try:
        reading = read_estimator(model, rows, y, sample_weight, convention)
    except OtherRowsError as error:
        require_repeatable(steps, X, y)
        raise InvalidProblemError(" ".join([str(error), *hints])) from None
    return replace(reading, hints=(*reading.hints, *hints))


def _in_rows_of_X(report: Report, part: Part) -> Report:
    if (rows := part.rows) is None:
        return report
    return replace(report, worst_rows=tuple((int(rows[k]), text) for k, text in report.worst_rows))
