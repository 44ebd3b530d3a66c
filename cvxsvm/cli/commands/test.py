"""`cvxsvm test`: runs a program over the catalogue."""

import hashlib
import math
import signal
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cvxsvm import testing
from cvxsvm._util.display import Reportable, Rows
from cvxsvm.checking.marks import Marks
from cvxsvm.cli.outcome import Outcome
from cvxsvm.cli.parser import filters_from, given
from cvxsvm.io.dataset import counted
from cvxsvm.kernels import Linear
from cvxsvm.testing.cases import Case, case_of
from cvxsvm.testing.export import (
    export_apart,
    require_writable,
    texts_of,
    write_in_new_folder,
    write_problem,
)
from cvxsvm.testing.junit import UNFINISHED
from cvxsvm.testing.shrinking import shrunk

_MOST_LINES_SHOWN, _LONGEST_LINE_SHOWN = 20, 80  # Beyond these, a file is not read by eye.


def run(args: Namespace) -> Outcome:
    if args.junit is not None:  # Or a run that is cut short would leave an earlier run's success.
        write_in_new_folder(Path(args.junit), UNFINISHED)
    program = testing.Program(args.program, **given(args, "timeout"))
    problems = testing.catalogue(**filters_from(args))
    for problem in problems.values():
        require_writable(case_of(problem))
    marks = given(args, "kkt_tol", "f_tol", "gap_tol", "strict")
    listed = None if args.expected_failures is None else Path(args.expected_failures)
    with _stopped_as_by_ctrl_c():
        suite = testing.run_suite(program, problems, expected_failures=listed, quiet=True, **marks)
        small = [
            _Shrunk(name, shrunk(program, suite.outcomes[name], Marks.of(**marks)), args.shrink)
            for name in (_one_of_each_cause(suite) if args.shrink is not None else ())
        ]

    def save() -> None:
        if args.junit is not None:
            suite.write_junit(args.junit)
        for each in small if args.shrink else ():
            export_apart(Path(args.shrink), each.case)

    return Outcome(kind="suite", result=_Run(suite, small), ok=suite.ok, save=save)


@contextmanager
def _stopped_as_by_ctrl_c() -> Iterator[None]:
    """The program has a session of its own, so it would outlive a signal that ended us at once."""
    signals = [it for it in signal.Signals if it.name in ("SIGTERM", "SIGHUP")]
    fatal = [it for it in signals if signal.getsignal(it) is signal.SIG_DFL]
    for each in fatal:
        signal.signal(each, signal.default_int_handler)
    try:
        yield
    finally:
        for each in fatal:
            signal.signal(each, signal.SIG_DFL)


def _one_of_each_cause(suite: testing.SuiteResult) -> list[str]:
    """The smallest failure, and a linear one if there is any: that can be worked by hand."""

    def complexity(name: str) -> tuple[bool, int]:
        problem = suite.outcomes[name].problem
        return not isinstance(problem.kernel, Linear), math.prod(problem.X.shape)

    names: dict[tuple[str, str], str] = {}
    for name in sorted(suite.failures, key=complexity):
        outcome = suite.outcomes[name]
        names.setdefault((outcome.verdict, outcome.cause), name)
    return list(names.values())


@dataclass(frozen=True, eq=False, repr=False)
class _Shrunk(Reportable):
    name: str
    outcome: testing.Outcome
    parent: str  # Of its folder. Empty if it gets none.

    @cached_property
    def files(self) -> dict[str, str]:
        texts = texts_of([Case(self.name, "", self.outcome.problem)], write_problem)
        return {Path(path).name: text for path, text in texts.items()}

    @property
    def case(self) -> Case:
        """It is named after its content, so that no later run need replace its folder."""
        digest = hashlib.sha256("".join(self.files.values()).encode()).hexdigest()
        return Case(f"{self.name}-{digest[:6]}", "", self.outcome.problem)

    @property
    def folder(self) -> str | None:
        return str(Path(self.parent, self.case.name)) if self.parent else None

    def title(self) -> str:
        rows, columns = self.outcome.problem.X.shape
        return f"{self.name}, shrunk to {counted(rows, 'row')} and {counted(columns, 'column')}"

    def report_rows(self) -> Rows:
        rows = [(self.outcome.verdict, self.outcome.explanation.partition("\n")[0])]
        for name in filter(self.files.__contains__, ("data.svm", "weights.txt")):
            lines = self.files[name].splitlines()
            if len(lines) > _MOST_LINES_SHOWN or max(map(len, lines)) > _LONGEST_LINE_SHOWN:
                lines = ["too long to show; --shrink FOLDER writes it"]
            rows += [(" " if number else name, line) for number, line in enumerate(lines)]
        rows.append(("options.txt", self.files["options.txt"]))
        return rows + [("folder", self.folder or "")] * bool(self.parent)

    def to_dict(self) -> dict[str, Any]:
        rows, columns = self.outcome.problem.X.shape
        about = {"name": self.name, "rows": rows, "columns": columns, "folder": self.folder}
        return about | {"files": self.files, "outcome": self.outcome.to_dict()}


@dataclass(frozen=True, eq=False, repr=False)
class _Run(Reportable):
    suite: testing.SuiteResult
    small: list[_Shrunk]

    def title(self) -> str:
        return self.suite.title()

    def report_rows(self) -> Rows:
        return self.suite.report_rows()

    def __str__(self) -> str:
        return "\n\n".join(map(str, [self.suite, *self.small]))

    def to_dict(self) -> dict[str, Any]:
        return self.suite.to_dict() | {"shrunk": [each.to_dict() for each in self.small]}
