"""`from_model` and `check_model`."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from cvxsvm.adapters.adapter import MissingSettingError, Training
from cvxsvm.adapters.judging import Member, judge
from cvxsvm.adapters.reading import OtherRowsError
from cvxsvm.adapters.registry import adapter_for, adapter_for_file, unknown_file
from cvxsvm.adapters.unstored import fitting_values
from cvxsvm.checking import Report
from cvxsvm.checking.marks import Marks
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.model_file import ModelFile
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

    Several classes give a problem for each pair, or for each class against the rest, as the
    library does. In each, the label that sorts last is +1, whatever the library's own signs are.
    An L1 penalty gives formulations in place of problems, and Crammer–Singer one formulation with
    a list of answers.

    Args:
        model: a fitted model of a library in docs/libraries.md, or the path of its file.
        X: exactly the rows that it was fitted on, before any scaling that the model does itself.
        y: their labels or targets. A one-class model needs none.
        sample_weight: the weights of the fit, if it had any.
        convention: for an estimator that is not scikit-learn's own, whose rules it follows.
        unstored: what the model does not keep, such as `C`, `nu`, `epsilon` or `class_weight`.
            If one is missing, the error says so, and says which value the model fits.
    """
    members = members_of(model, Training(X, y, sample_weight, convention, unstored))
    return [claim for member in members for claim in member.reading.claims()]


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
    n_jobs: int | None = None,
    **unstored: Any,
) -> Report:
    """Is this fitted model optimal for its own problem?

    The verdict is that of the worst sub-problem; `.parts` has them all. The model is also asked
    for its own decision values and labels, which must be those that its coefficients describe.

    Args:
        model: a fitted model of a library in docs/libraries.md, or the path of its file.
        X: exactly the rows that it was fitted on, before any scaling that the model does itself.
        y: their labels or targets. A one-class model needs none.
        sample_weight: the weights of the fit, if it had any.
        convention: for an estimator that is not scikit-learn's own, whose rules it follows.
        kkt_tol: the mark for the backward error, as in `check`.
        f_tol: the mark for the error in f, as in `check`.
        gap_tol: a mark for the relative gap, as in `check`. It suits stochastic solvers.
        strict: whether both marks are 1e-8, as in `check`.
        n_jobs: how many of joblib's workers judge the sub-problems; -1 is all. By default there
            is one, unless `joblib.parallel_config` says otherwise.
        unstored: what the model does not keep, such as `C`, `nu`, `epsilon` or `class_weight`.
            If one is missing, the error says so, and says which value the model fits.
    """
    marks = Marks.of(kkt_tol, f_tol, gap_tol, strict)
    members = members_of(model, Training(X, y, sample_weight, convention, unstored))
    return judge(members, marks, n_jobs)


def read_model(path: FilePath | ModelFile) -> Any:
    """Parse a model file. `.task` tells what data it needs; `check_model` takes the result.

    Args:
        path: a file of LIBSVM, LIBLINEAR, OpenCV or ONNX, or of a registered adapter.
    """
    file = path if isinstance(path, ModelFile) else ModelFile(path)
    if (adapter := adapter_for_file(file)) is None or adapter.load is None:
        raise unknown_file(file)
    return adapter.load(file)


def members_of(model: Any, training: Training) -> list[Member]:
    """The SVMs that a model is or holds."""
    if isinstance(model, str | os.PathLike):
        model = read_model(model)
    try:
        members = list(_members(model, training))
    except MissingSettingError as error:
        fits = fitting_values(error.names, partial(_members_with, model, training))
        raise MissingSettingError(error.cause, error.names, fits) from None
    if not members:
        raise InvalidProblemError(f"This {type(model).__name__} holds no SVM.")
    return members


def _members_with(model: Any, training: Training, settings: dict[str, float]) -> list[Member]:
    return list(_members(model, replace(training, settings={**training.settings, **settings})))


def _members(model: Any, training: Training) -> Iterator[Member]:
    adapter = adapter_for(model, training.convention)
    if adapter.read is not None:
        yield Member(adapter.read(model, training))
    for inner in adapter.unwrap(model, training) if adapter.unwrap else ():
        try:
            for member in _members(inner.model, inner.training):
                yield member.inside(type(model).__name__, inner)
        except OtherRowsError as error:
            inner.vouch()
            lead = f"{inner.name}: " * bool(inner.name)
            raise OtherRowsError(" ".join([lead + str(error), *inner.hints])) from None
