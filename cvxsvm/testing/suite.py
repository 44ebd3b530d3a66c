"""`check` as an assertion, and a solver run over the catalogue."""

import traceback
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cvxsvm
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm.checking import Report, check
from cvxsvm.checking.marks import Marks
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import HasAnswer, Problem, as_answer, as_problem
from cvxsvm.testing.selection import catalogue


class NotOptimalError(AssertionError):
    """Its text is the whole report, and `report` the object."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


def assert_optimal(problem: Problem, answer: HasAnswer, **marks: Any) -> Report:
    """Raise an `AssertionError` unless `check`, given the same arguments, says "pass"."""
    __tracebackhide__ = True
    if not (report := check(problem, answer, **marks)).ok:
        raise NotOptimalError(report)
    return report


def assert_model_optimal(model: Any, X: Any, y: Any = None, **options: Any) -> Report:
    """Raise an `AssertionError` unless `check_model`, given the same arguments, says "pass"."""
    __tracebackhide__ = True
    if not (report := cvxsvm.check_model(model, X, y, **options)).ok:
        raise NotOptimalError(report)
    return report


Solver = Callable[[Problem], HasAnswer]


@dataclass(frozen=True, eq=False)
class Outcome:
    """The report on a solver's answer, or else the exception that it raised."""

    problem: Problem
    report: Report | None = None
    error: BaseException | None = None

    @property
    def verdict(self) -> str:
        return "error" if self.report is None else self.report.verdict

    @property
    def cause(self) -> str:
        """The first cause's code, or the exception's type. Empty if there is neither."""
        if self.report is None:
            return type(self.error).__name__
        return self.report.causes[0].code if self.report.causes else ""

    @property
    def explanation(self) -> str:
        if self.report is not None:
            return next(map(str, (*self.report.causes, *self.report.notes)), "")
        assert self.error is not None
        frame = traceback.extract_tb(self.error.__traceback__)[-1]
        return f"{self.cause}: {self.error} ({Path(frame.filename).name}, line {frame.lineno})"


def attempt(solver: Solver, problem: Problem, marks: Marks) -> Outcome:
    if not callable(solver):
        raise InvalidProblemError(
            f"solver must be a function from a problem to an Answer, not {type(solver).__name__}."
        )
    try:
        answer = as_answer(solver(problem))
    except (Exception, SystemExit) as error:
        return Outcome(problem, error=error)
    return Outcome(problem, check(problem, answer, **vars(marks)))


@dataclass(frozen=True, eq=False, repr=False)
class SuiteResult(Reportable):
    """What `run_suite` returns: an `Outcome` for each problem's name."""

    outcomes: dict[str, Outcome]

    @property
    def failures(self) -> dict[str, Outcome]:
        """Every outcome but a "pass"."""
        return {name: o for name, o in self.outcomes.items() if o.verdict != "pass"}

    @property
    def ok(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok

    @property
    def causes(self) -> list[str]:
        """The first causes of the failures, the commonest first."""
        counts = Counter(outcome.cause for outcome in self.failures.values() if outcome.cause)
        return [cause for cause, _ in counts.most_common()]

    def title(self) -> str:
        total = len(self.outcomes)
        return f"{total - len(self.failures)} of {total} problems pass"

    def report_rows(self) -> Rows:
        rows = [("problem", f"{'verdict':<15}{'gap':<9}cause")]
        for name, outcome in self.outcomes.items():
            certificate = None if outcome.report is None else outcome.report.certificate
            gap = "" if certificate is None else f"{certificate.relative_gap:.0e}"
            rows.append((name, f"{outcome.verdict:<15}{gap:<9}{outcome.cause}"))
        for cause in self.causes:
            name = next(name for name, o in self.failures.items() if o.cause == cause)
            rows.append(("", f"On {name}, {self.outcomes[name].explanation}"))
        return rows

    def to_dict(self) -> dict[str, Any]:
        outcomes = {
            name: o.report if o.report is not None else {"verdict": "error", "error": o.explanation}
            for name, o in self.outcomes.items()
        }
        return plain({"ok": self.ok, "causes": self.causes, "outcomes": outcomes})


def run_suite(
    solver: Solver,
    problems: Mapping[str, Problem] | None = None,
    *,
    kkt_tol: float | None = None,
    f_tol: float | None = None,
    gap_tol: float | None = None,
    strict: bool = False,
    quiet: bool = False,
    **filters: Any,
) -> SuiteResult:
    """Check `solver(problem)` on `catalogue(**filters)`, or on `problems`, and print a table.

    An exception in the solver is that problem's outcome, and the run goes on. The marks are
    those of `check`.
    """
    if problems is None:
        problems = catalogue(**filters)
    elif filters or not isinstance(problems, Mapping) or not problems:
        raise InvalidProblemError(
            "Give either the catalogue's filters, or a non-empty dict of problems by name."
        )
    marks = Marks.of(kkt_tol, f_tol, gap_tol, strict)
    result = SuiteResult(
        {
            str(name): attempt(solver, as_problem(p, convex=False), marks)
            for name, p in problems.items()
        }
    )
    if not quiet:
        print(result)
    return result
