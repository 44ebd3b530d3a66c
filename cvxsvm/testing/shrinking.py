"""Reduce a problem on which a solver fails to one small enough to follow, and print it as code."""

import dataclasses
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxsvm import kernels
from cvxsvm._util.arrays import Indices, dense
from cvxsvm._util.display import printable
from cvxsvm.checking.evaluation import reference_for
from cvxsvm.checking.marks import Marks
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Precomputed
from cvxsvm.problems import Problem, as_problem
from cvxsvm.testing.suite import Outcome, Solver, attempt

_MOST_ENTRIES_ROUNDED = 10_000


def shrink(
    solver: Solver,
    problem: Problem,
    *,
    kkt_tol: float | None = None,
    f_tol: float | None = None,
    gap_tol: float | None = None,
    strict: bool = False,
    max_calls: int = 500,
    quiet: bool = False,
) -> Problem:
    """Drop rows, columns, weights and digits while `solver` still fails for the same cause.

    Returns the smaller problem and prints it as code. The solver is called at most `max_calls`
    more times after the first.
    """

    def run(problem: Problem) -> Outcome:
        return attempt(solver, problem, Marks.of(kkt_tol, f_tol, gap_tol, strict))

    first = run(as_problem(problem))
    if first.verdict == "pass":
        raise InvalidProblemError(
            "The solver passes this problem, so there is nothing to shrink. "
            "Take one from run_suite(solver).failures."
        )
    search = _Search(run, first, max_calls)
    before = None
    while search.problem is not before:
        before = search.problem
        search.drop(0)
        if not isinstance(problem.kernel, Precomputed):
            search.drop(1)
        search.simplify()
    if not quiet:
        lines = search.outcome.explanation.splitlines()
        print(printable("\n".join([*(f"# {line}" for line in lines), as_code(search.problem)])))
    return search.problem


@dataclass
class _Search:
    run: Callable[[Problem], Outcome]
    outcome: Outcome
    calls_left: int

    @property
    def problem(self) -> Problem:
        return self.outcome.problem

    def accepts(self, **changes: Any) -> bool:
        """Move to the changed problem if it is a valid one and the solver fails alike."""
        if self.calls_left <= 0:
            return False
        try:
            problem = self.problem.replace(**changes)
        except InvalidProblemError:
            return False
        if problem.form.hard and reference_for(problem) is None:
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

    def simplify(self) -> None:
        problem = self.problem
        if np.any(problem.sample_weight != 1):
            self.accepts(sample_weight=None)
        if getattr(problem, "class_weight", None):
            self.accepts(class_weight=None)
        for name in ("X", "y") if problem.form.regression else ("X",):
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
        return parts


def as_code(problem: Problem) -> str:
    """Code that builds `problem` again, digit for digit. A kernel function appears by its name."""
    kind, imports = type(as_problem(problem)), {"cvxsvm"}
    parameters = inspect.signature(kind).parameters
    arguments = problem.arguments()
    if np.all(problem.sample_weight == 1):
        del arguments["sample_weight"]
    if isinstance(problem.kernel, kernels.Linear):
        del arguments["kernel"]
    lines = [
        f"    {name}={_literal(value, imports)},"
        for name, value in arguments.items()
        if name == "C" or _literal(value, set()) != repr(parameters[name].default)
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
