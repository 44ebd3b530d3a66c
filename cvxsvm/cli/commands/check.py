"""`cvxsvm check`: judges a JSON answer, or the model file of another library."""

import re
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cvxsvm.checking import Report, check
from cvxsvm.checking.marks import Marks
from cvxsvm.cli.outcome import Outcome
from cvxsvm.cli.parser import given
from cvxsvm.cli.pictures import answer_panels, require_drawable
from cvxsvm.cli.problem_options import problem_from
from cvxsvm.io import FileError
from cvxsvm.io.answers import parse_answer, parse_pair_answers
from cvxsvm.io.model_file import ModelFile
from cvxsvm.multiclass import OneVsOne, Pair
from cvxsvm.problems import Answer
from cvxsvm.problems.answer import PARTS

_ANSWER = re.compile(rf'\s*\{{\s*"({"|".join(PARTS)}|pairs|format)"')


def run(args: Namespace) -> Outcome:
    file, marks = ModelFile(args.answer), given(args, "kkt_tol", "f_tol", "gap_tol", "strict")
    if not _is_answer(file):
        from cvxsvm.cli.commands import check_model

        return check_model.run(args, file, Marks.of(**marks))
    text = file.text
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


def _is_answer(file: ModelFile) -> bool:
    """JSON is an answer unless an adapter claims it. None is loaded if it begins like one."""
    with suppress(FileError):  # It is not text.
        if _ANSWER.match(file.text):
            return True
    from cvxsvm.adapters.registry import adapter_for_file

    return adapter_for_file(file) is None and file.text.lstrip().startswith(("{", "["))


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
