"""`cvxsvm check`: judges a JSON answer, or the model file of another library."""

import re
from argparse import Namespace
from contextlib import suppress
from functools import partial

from cvxsvm.checking import check
from cvxsvm.checking.marks import Marks
from cvxsvm.cli.outcome import Outcome
from cvxsvm.cli.parser import given
from cvxsvm.cli.pictures import answer_panels, require_drawable
from cvxsvm.cli.problem_options import problem_from
from cvxsvm.io import FileError
from cvxsvm.io.answers import parse_answer, parse_answers
from cvxsvm.io.model_file import ModelFile
from cvxsvm.problems import MulticlassProblem
from cvxsvm.problems.answer import PARTS

_ANSWER = re.compile(rf'\s*\{{\s*"({"|".join(PARTS)}|pairs|against_rest|format)"')


def run(args: Namespace) -> Outcome:
    file, marks = ModelFile(args.answer), given(args, "kkt_tol", "f_tol", "gap_tol", "strict")
    if not _is_answer(file):
        from cvxsvm.cli.commands import check_model

        return check_model.run(args, file, Marks.of(**marks))
    data, problem = problem_from(args)
    if isinstance(problem, MulticlassProblem):
        require_drawable(args.plot, len(problem.parts))
        answers = parse_answers(args.answer, file.text)
        report = check(problem, answers, **marks, **given(args, "n_jobs"))
        return Outcome(kind="report", result=report, ok=report.ok, data=data)
    answer = parse_answer(args.answer, file.text)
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
