"""`cvxsvm check`: judges a JSON answer, or a LIBSVM or LIBLINEAR model file."""

from argparse import Namespace
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from cvxsvm.adapters import check_model, read_model
from cvxsvm.adapters.liblinear import LiblinearModel
from cvxsvm.adapters.model_text import read_model_text
from cvxsvm.adapters.models import reading_of
from cvxsvm.adapters.reading import MissingSettingError
from cvxsvm.checking import Report, check
from cvxsvm.cli.kernel_option import PARAMETERS, kernel_from
from cvxsvm.cli.outcome import Outcome
from cvxsvm.cli.parser import flag, given
from cvxsvm.cli.pictures import answer_panels, require_drawable
from cvxsvm.cli.problem_options import dataset_from, problem_from, weights_from
from cvxsvm.io import Dataset, FileError
from cvxsvm.io.answers import parse_answer, parse_pair_answers
from cvxsvm.multiclass import OneVsOne, Pair
from cvxsvm.problems import MODELS, Answer, Problem


def run(args: Namespace) -> Outcome:
    text, marks = read_model_text(args.answer), given(args, "kkt_tol", "f_tol", "gap_tol", "strict")
    if not text.lstrip().startswith(("{", "[")):
        return _check_model_file(args, marks)
    data, problem = problem_from(args)
    if isinstance(problem, OneVsOne):
        require_drawable(args.plot, len(problem.pairs))
        answers = _answers_by_pair(args.answer, text, problem)
        reports = {pair.name: _check_pair(pair, answer, marks) for pair, answer in answers}
        report = Report.combine(reports, f"{len(reports)} pairs of classes")
        return Outcome(kind="report", result=report, ok=report.ok, data=data)
    answer = parse_answer(args.answer, text)
    report = check(problem, answer, **marks)
    panels = partial(answer_panels, problem, answer)
    return Outcome(kind="report", result=report, ok=report.ok, data=data, panels=panels)


def _answers_by_pair(path: str, text: str, split: OneVsOne) -> list[tuple[Pair, Answer]]:
    parts, answers = parse_pair_answers(path, text), []
    for pair in split.pairs:
        # The order is required, not repaired: it fixes the signs.
        found = [answer for classes, answer in parts if classes == pair.problem.classes.tolist()]
        if len(found) != 1:
            raise FileError(
                path,
                f'"pairs" has {len(found)} answers for {pair.name}. Give one, with its "classes" '
                "in that order; the second has sign +1.",
            )
        if (support := found[0].support) is not None and not np.isin(support, pair.rows).all():
            raise FileError(
                path,
                f'"support" of {pair.name} lists a row of neither class. Count the rows of the '
                "whole data file, from 0.",
            )
        own_rows = None if support is None else np.searchsorted(pair.rows, support)
        answers.append((pair, replace(found[0], support=own_rows)))
    if len(parts) > len(answers):
        raise FileError(path, f'"pairs" has {len(parts)} answers for {len(answers)} pairs.')
    return answers


def _check_pair(pair: Pair, answer: Answer, marks: dict[str, Any]) -> Report:
    report = check(pair.problem, answer, **marks)
    in_file = tuple((int(pair.rows[row]), text) for row, text in report.worst_rows)
    return replace(report, worst_rows=in_file)


def _check_model_file(args: Namespace, marks: dict[str, Any]) -> Outcome:
    model: Any = read_model(args.answer)
    data = dataset_from(args, model.task)
    settings = given(args, "C", "nu", "epsilon") | weights_from(args, data)
    if not isinstance(model, LiblinearModel):
        settings["zero_based"] = data.zero_based
    elif model.task != "unlabelled":
        settings["intercept"] = args.intercept
    unstored = {name: value for name, value in settings.items() if name != "sample_weight"}
    weights = settings.get("sample_weight")
    reading = cache(partial(reading_of, model, data.X, data.y, weights, None, unstored))
    try:
        if given(args, "model", "loss", "intercept", "intercept_scaling", "kernel", *PARAMETERS):
            _require_as_stored(args, data, problem=reading().parts[0].problem)
        if args.plot is not None:
            require_drawable(args.plot, len(reading().parts))
        report = check_model(model, data.X, data.y, **settings, **marks)
    except MissingSettingError as error:
        flags = " and ".join(map(flag, error.names))
        cause = f"a model file does not store {' or '.join(error.names)}. Give {flags} as trained."
        raise FileError(args.answer, cause) from None
    return Outcome(
        kind="report",
        result=report,
        ok=report.ok,
        data=data,
        panels=lambda: answer_panels(*reading().claims()[0]),
    )


def _require_as_stored(args: Namespace, data: Dataset, problem: Problem) -> None:
    """An option that the file contradicts must not be passed over."""
    stated = given(args, "model", "loss", "intercept", "intercept_scaling")
    if given(args, "kernel", *PARAMETERS):
        stated["kernel"] = kernel_from(args, data.X, type(problem.kernel).__name__, problem.kernel)
    model = next(name for name, kind in MODELS.items() if type(problem) is kind)
    for name, value in stated.items():
        if (stored := model if name == "model" else getattr(problem, name)) != value:
            raise FileError(
                args.answer,
                f"its {name} is {stored}, but the options say {value}. Leave those options out, "
                "or train again.",
            )
