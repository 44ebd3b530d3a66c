"""Reduce a problem on which a solver fails to one small enough to follow, and print it as code."""

import dataclasses
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from typing import Any

import numpy as np

from cvxsvm import kernels
from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Indices, dense
from cvxsvm._util.display import printable
from cvxsvm.checking.evaluation import reference_for
from cvxsvm.checking.marks import Marks
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Precomputed
from cvxsvm.problems import MulticlassProblem, Problem
from cvxsvm.testing.cases import AnyProblem
from cvxsvm.testing.suite import Outcome, Solver, as_any_problem, attempt

_MOST_ENTRIES_ROUNDED = 10_000
_MOST_ROWS_PAIRED = 16  # Their 120 pairs fit in the usual number of calls.
_MAX_CALLS = 500


def shrink(
    solver: Solver,
    problem: AnyProblem,
    *,
    kkt_tol: float | None = None,
    f_tol: float | None = None,
    gap_tol: float | None = None,
    strict: bool = False,
    max_calls: int = _MAX_CALLS,
    quiet: bool = False,
) -> Any:
    """Drop rows, columns, weights and digits while `solver` still fails for the same cause.

    Returns the smaller problem, and prints it as code.

    Args:
        solver: A function from a problem to its `Answer`, or a `Program`.
        problem: A problem that it fails.
        kkt_tol: As for `check`.
        f_tol: As for `check`.
        gap_tol: As for `check`.
        strict: As for `check`.
        max_calls: How often the solver may be called after the first time.
        quiet: True prints nothing.
    """
    marks = Marks.of(kkt_tol, f_tol, gap_tol, strict)
    first = attempt(solver, as_any_problem(problem), marks)
    if first.verdict == "pass":
        raise InvalidProblemError(
            "The solver passes this problem, so there is nothing to shrink. "
            "Take one from run_suite(solver).failures."
        )
    last = shrunk(solver, first, marks, max_calls)
    if not quiet:
        lines = last.explanation.splitlines()
        print(printable("\n".join([*(f"# {line}" for line in lines), as_code(last.problem)])))
    return last.problem


def shrunk(solver: Solver, failure: Outcome, marks: Marks, max_calls: int = _MAX_CALLS) -> Outcome:
    """The same failure, on the smallest problem that the search reaches."""
    search = _Search(lambda problem: attempt(solver, problem, marks), failure, max_calls)
    before = None
    while search.problem is not before:
        before = search.problem
        search.drop(0)
        if not isinstance(before.kernel, Precomputed):
            search.drop(1)
        search.simplify()
        if search.problem is before:
            search.drop_two_rows()
    return search.outcome


@dataclass
class _Search:
    run: Callable[[AnyProblem], Outcome]
    outcome: Outcome
    calls_left: int

    @property
    def problem(self) -> AnyProblem:
        return self.outcome.problem

    def accepts(self, **changes: Any) -> bool:
        """Move to the changed problem if it is a valid one and the solver fails alike."""
        if self.calls_left <= 0:
            return False
        try:
            problem = self.problem.replace(**changes)
        except InvalidProblemError:
            return False
        if any(part.form.hard and reference_for(part) is None for part in _parts(problem)):
            return False
        self.calls_left -= 1
        outcome = self.run(problem)
        same = (outcome.verdict, outcome.cause) == (self.outcome.verdict, self.outcome.cause)
        if same:
            self.outcome = outcome
        return same

    def drop(self, axis: int) -> None:
        """Try to drop halves, then quarters, and so on down to single rows or columns."""
        run = self.problem.X.shape[axis] // 2
        while run:
            start = 0
            while start < (size := self.problem.X.shape[axis]) and self.calls_left > 0:
                kept = np.r_[:start, min(start + run, size) : size]
                if not kept.size or not self.accepts(**self._restricted(kept, axis)):
                    start += run
            run = min(run, self.problem.X.shape[axis]) // 2

    def drop_two_rows(self) -> None:
        """A fault that needs the classes to balance survives only the loss of a row of each."""
        rows = np.arange(self.problem.X.shape[0])
        if 2 < rows.size <= _MOST_ROWS_PAIRED:
            for pair in combinations(rows, 2):
                if self.accepts(**self._restricted(np.delete(rows, pair), 0)):
                    return

    def simplify(self) -> None:
        problem = self.problem
        if np.any(problem.sample_weight != 1):
            self.accepts(sample_weight=None)
        if getattr(problem, "class_weight", None):
            self.accepts(class_weight=None)
        for name in ("X", "y") if _parts(problem)[0].form.regression else ("X",):
            if np.prod(getattr(problem, name).shape) > _MOST_ENTRIES_ROUNDED:
                continue
            values = dense(getattr(problem, name))
            for decimals in range(4):
                rounded = values.round(decimals) + 0.0
                if np.array_equal(rounded, values) or self.accepts(**{name: rounded}):
                    break

    def _restricted(self, kept: Indices, axis: int) -> dict[str, Any]:
        problem = self.problem
        if axis == 1:
            return {"X": problem.X[:, kept]}
        names = [name for name in ("X", "y", "sample_weight") if name in problem.arguments()]
        parts: dict[str, Any] = {name: getattr(problem, name)[kept] for name in names}
        if isinstance(problem.kernel, Precomputed):
            parts["X"] = parts["X"][:, kept]
        if isinstance(by_class := getattr(problem, "class_weight", None), dict):
            parts["class_weight"] = {k: it for k, it in by_class.items() if k in parts["y"]}
        return parts


def _parts(problem: AnyProblem) -> list[Problem]:
    if isinstance(problem, MulticlassProblem):
        return [part.problem for part in problem.parts]
    return [problem]


def as_code(problem: AnyProblem) -> str:
    """Code that builds a problem again, digit for digit.

    Args:
        problem: Any problem. If its kernel is a function, the code calls that by its name.
    """
    kind, imports = type(as_any_problem(problem)), {"cvxsvm"}
    defaults = {name: it.default for name, it in inspect.signature(kind).parameters.items()}
    arguments = problem.arguments()
    if np.all(problem.sample_weight == 1):
        del arguments["sample_weight"]
    if isinstance(problem.kernel, kernels.Linear):
        del arguments["kernel"]
    lines = [
        f"    {name}={_literal(value, imports)},"
        for name, value in arguments.items()
        if name == "C" or _literal(value, set()) != _literal(defaults.get(name, ...), set())
    ]
    header = [f"import {module}" for module in sorted(imports)]
    return "\n".join([*header, "", f"problem = cvxsvm.{kind.__name__}(", *lines, ")"])


def _literal(value: Any, imports: set[str]) -> str:
    if sp.issparse(value):
        imports.add("scipy.sparse")
        parts = (value.data.tolist(), value.indices.tolist(), value.indptr.tolist())
        return f"scipy.sparse.csr_array({parts}, shape={tuple(map(int, value.shape))})"
    if isinstance(value, np.ndarray | np.generic):
        return repr(value.tolist())
    if isinstance(value, dict):
        pairs = (f"{_literal(k, imports)}: {_literal(v, imports)}" for k, v in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, type):  # A model.
        return f"cvxsvm.{value.__name__}"
    if isinstance(value, Fraction):
        imports.add("fractions")
        return f"fractions.{value!r}"
    if isinstance(value, kernels.Kernel):
        return _kernel(value, imports)
    return 'float("inf")' if value == math.inf else repr(value)


def _kernel(kernel: Any, imports: set[str]) -> str:
    if isinstance(kernel, kernels.FromFunction):
        name = getattr(kernel.function, "__name__", "")
        return name if name.isidentifier() else "your_kernel"
    if isinstance(kernel, kernels.Precomputed):
        return repr("precomputed")
    kind = type(kernel).__name__
    if kind not in kernels.__all__:
        return repr(kernel)
    fields = (field.name for field in dataclasses.fields(kernel) if field.init)
    parts = (f"{name}={_literal(getattr(kernel, name), imports)}" for name in fields)
    return f"cvxsvm.kernels.{kind}({', '.join(parts)})"
