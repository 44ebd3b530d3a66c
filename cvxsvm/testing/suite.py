"""`check` as an assertion, and a solver run over the catalogue."""

import time
import traceback
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cvxsvm
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm._util.progress import progress_bar
from cvxsvm.checking import Report, check
from cvxsvm.checking.marks import Marks
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.dataset import counted
from cvxsvm.io.text import FilePath
from cvxsvm.problems import MulticlassProblem, as_answer, as_problem
from cvxsvm.problems.part_answers import whole_answers
from cvxsvm.testing.cases import AnyProblem
from cvxsvm.testing.expected import Expected, reasons_by_name
from cvxsvm.testing.export import write_in_new_folder
from cvxsvm.testing.junit import as_junit
from cvxsvm.testing.program import ProgramError
from cvxsvm.testing.selection import all_names, catalogue


class NotOptimalError(AssertionError):
    """Its text is the whole report, and `report` the object."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


def assert_optimal(problem: AnyProblem, answer: Any, **marks: Any) -> Report:
    """Raise an `AssertionError` unless `check` says "pass". Its text is the whole report.

    Args:
        problem: The problem that the solver was given.
        answer: The solver's answer.
        marks: Any other arguments of `check`, such as `strict=True`.
    """
    __tracebackhide__ = True
    if not (report := check(problem, answer, **marks)).ok:
        raise NotOptimalError(report)
    return report


def assert_model_optimal(model: Any, X: Any, y: Any = None, **options: Any) -> Report:
    """Raise an `AssertionError` unless `check_model` says "pass". Its text is the whole report.

    Args:
        model: Another library's fitted model, or the path of its file.
        X: The rows that it was fitted on.
        y: Their labels or targets.
        options: Any other arguments of `check_model`.
    """
    __tracebackhide__ = True
    if not (report := cvxsvm.check_model(model, X, y, **options)).ok:
        raise NotOptimalError(report)
    return report


Solver = Callable[[Any], Any]  # From a problem to whatever `check` takes as its answer.


@dataclass(frozen=True, eq=False)
class Outcome:
    """What came of one problem.

    Args:
        problem: The problem that the solver was given.
        report: The report on its answer, if it gave one.
        error: Otherwise, the exception that it raised.
        seconds: The time that the solver took.
    """

    problem: AnyProblem
    report: Report | None = None
    error: BaseException | None = None
    seconds: float = 0.0

    @property
    def verdict(self) -> str:
        return "error" if self.report is None else self.report.verdict

    @property
    def cause(self) -> str:
        """The code of the first cause or of a `ProgramError`, or an exception's type, if any."""
        if isinstance(self.error, ProgramError):
            return self.error.code
        if self.report is None:
            return type(self.error).__name__
        return self.report.causes[0].code if self.report.causes else ""

    @property
    def explanation(self) -> str:
        if self.report is not None:
            return next(map(str, (*self.report.causes, *self.report.notes)), "")
        assert self.error is not None
        if isinstance(self.error, ProgramError):
            return f"{self.cause}: {self.error}"
        frame = traceback.extract_tb(self.error.__traceback__)[-1]
        return f"{self.cause}: {self.error} ({Path(frame.filename).name}, line {frame.lineno})"

    @property
    def details(self) -> str:
        """The whole report, or what went wrong."""
        return self.explanation if self.report is None else str(self.report)

    def to_dict(self) -> dict[str, Any]:
        error = {"verdict": "error", "ok": False, "error": self.explanation}
        found = error if self.report is None else self.report.to_dict()
        return found | {"cause": self.cause, "seconds": self.seconds}


def attempt(solver: Solver, problem: AnyProblem, marks: Marks) -> Outcome:
    if not callable(solver):
        raise InvalidProblemError(
            f"solver must be a function from a problem to an Answer, not {type(solver).__name__}."
        )
    start = time.perf_counter()
    try:
        given = solver(problem)
        answer = (
            whole_answers(problem, given)
            if isinstance(problem, MulticlassProblem)
            else as_answer(given)
        )
    except (Exception, SystemExit) as error:
        return Outcome(problem, error=error, seconds=time.perf_counter() - start)
    seconds = time.perf_counter() - start
    return Outcome(problem, check(problem, answer, **vars(marks)), seconds=seconds)


def as_any_problem(value: Any, *, convex: bool = True) -> AnyProblem:
    return value if isinstance(value, MulticlassProblem) else as_problem(value, convex=convex)


@dataclass(frozen=True, eq=False, repr=False)
class SuiteResult(Reportable):
    """What `run_suite` returns.

    Args:
        outcomes: An `Outcome` for each problem's name.
        expected: The reason for each name that was listed as an expected failure.
    """

    outcomes: dict[str, Outcome]
    expected: dict[str, str] = field(default_factory=dict)

    @property
    def failures(self) -> dict[str, Outcome]:
        """The outcomes that are not a "pass", and were expected to be."""
        return self._those(passed=False, listed=False)

    @property
    def expected_failures(self) -> dict[str, Outcome]:
        return self._those(passed=False, listed=True)

    @property
    def unexpected_passes(self) -> dict[str, Outcome]:
        return self._those(passed=True, listed=True)

    def _those(self, *, passed: bool, listed: bool) -> dict[str, Outcome]:
        return {
            name: outcome
            for name, outcome in self.outcomes.items()
            if (outcome.verdict == "pass", name in self.expected) == (passed, listed)
        }

    @property
    def ok(self) -> bool:
        """An unexpected pass counts against it, or a mended fault could come back unseen."""
        return not (self.failures or self.unexpected_passes)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def causes(self) -> list[str]:
        """The first causes of the failures, the commonest first."""
        counts = Counter(outcome.cause for outcome in self.failures.values() if outcome.cause)
        return [cause for cause, _ in counts.most_common()]

    def remark(self, name: str) -> str:
        """What the list of expected failures has to say of one outcome.

        Args:
            name: The problem's name.
        """
        if name not in self.expected:
            return ""
        if name in self.unexpected_passes:
            return "UNEXPECTED PASS: take it off the list"
        return f"expected: {self.expected[name]}".removesuffix(": ")

    def title(self) -> str:
        passes = sum(outcome.verdict == "pass" for outcome in self.outcomes.values())
        title = f"{passes} of {len(self.outcomes)} problems pass"
        if self.unexpected_passes:
            title += f", {len(self.unexpected_passes)} of them unexpectedly"
        if self.expected_failures:
            title += f"; {counted(len(self.expected_failures), 'expected failure')}"
        return title

    def report_rows(self) -> Rows:
        rows = [("problem", f"{'verdict':<15}{'gap':<9}cause")]
        for name, outcome in self.outcomes.items():
            certificate = None if outcome.report is None else outcome.report.certificate
            gap = "" if certificate is None else f"{certificate.relative_gap:.0e}"
            remark = f"({self.remark(name)})" * (name in self.expected)
            rows.append(
                (name, f"{outcome.verdict:<15}{gap:<9}{f'{outcome.cause} {remark}'.strip()}")
            )
        for cause in self.causes:
            name = next(name for name, o in self.failures.items() if o.cause == cause)
            first, *more = self.outcomes[name].explanation.splitlines()
            rows += [("", f"On {name}, {first}"), *(("", f"| {line}") for line in more)]
        return rows

    def to_dict(self) -> dict[str, Any]:
        names = ("failures", "expected_failures", "unexpected_passes")
        return plain(
            {
                "ok": self.ok,
                "causes": self.causes,
                **{name: list(getattr(self, name)) for name in names},
                "outcomes": {name: outcome.to_dict() for name, outcome in self.outcomes.items()},
            }
        )

    def write_junit(self, path: FilePath) -> None:
        """Write the result as JUnit XML, for a CI server.

        Args:
            path: The file to write or replace. Its folder is created if need be.
        """
        write_in_new_folder(Path(path), as_junit(self))


def run_suite(
    solver: Solver,
    problems: Mapping[str, AnyProblem] | None = None,
    *,
    expected_failures: Expected = None,
    kkt_tol: float | None = None,
    f_tol: float | None = None,
    gap_tol: float | None = None,
    strict: bool = False,
    quiet: bool = False,
    **filters: Any,
) -> SuiteResult:
    """Check a solver on the catalogue, or on your own problems, and print a table.

    An exception in the solver is that problem's outcome, and the run goes on.

    Args:
        solver: A function from a problem to its `Answer`, or a `Program`.
        problems: Your own problems by name, in place of the catalogue.
        expected_failures: The problems that the solver is known to fail: their names, a dict of
            reasons by name, or the path of a file with a name and a reason on each line.
        kkt_tol: As for `check`.
        f_tol: As for `check`.
        gap_tol: As for `check`.
        strict: As for `check`.
        quiet: True prints no table.
        filters: Those of `catalogue`.
    """
    if problems is None:
        problems = catalogue(**filters)
    elif filters or not isinstance(problems, Mapping) or not problems:
        raise InvalidProblemError(
            "Give either the catalogue's filters, or a non-empty dict of problems by name."
        )
    named = {str(name): as_any_problem(it, convex=False) for name, it in problems.items()}
    expected = reasons_by_name(expected_failures, [*all_names(), *named])
    marks, outcomes = Marks.of(kkt_tol, f_tol, gap_tol, strict), {}
    with progress_bar(len(named), None, unit="problem") as bar:
        for name, problem in named.items():
            outcomes[name] = attempt(solver, problem, marks)
            bar.update()
    result = SuiteResult(outcomes, expected)
    if not quiet:
        print(result)
    return result
