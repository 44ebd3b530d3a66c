"""Solutions over a range of C."""

from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Matrix, Vector
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm._util.progress import progress_bar
from cvxsvm._util.validation import as_number
from cvxsvm.certificate.certify import F_TOL, TOL
from cvxsvm.errors import InvalidProblemError, NotCertifiedError
from cvxsvm.problems import Problem, as_problem
from cvxsvm.solution import Solution
from cvxsvm.solver.decomposition import natural_side
from cvxsvm.solver.iterate import Iterate, project
from cvxsvm.solver.monitor import Monitor
from cvxsvm.solver.pipeline import certified
from cvxsvm.solver.presolve import Presolved
from cvxsvm.solver.separability import require_separable
from cvxsvm.uniqueness import Uniqueness, analyze_uniqueness


class SolutionPath(Reportable, list[Solution]):
    """A list with one certified `Solution` for each C, in the order given."""

    @property
    def Cs(self) -> Vector:
        return np.array([solution.problem.arguments()["C"] for solution in self])

    @cached_property
    def uniqueness(self) -> tuple[Uniqueness, ...]:
        return tuple(analyze_uniqueness(solution) for solution in self)

    @property
    def b_intervals(self) -> Matrix:
        return np.array([found.b_interval for found in self.uniqueness])

    @property
    def b_not_unique(self) -> list[tuple[float, float]]:
        """The first and last C of each run of neighbouring points where b is not unique."""
        flat = (found.b_unique is False for found in self.uniqueness)
        runs = groupby(sorted(zip(self.Cs.tolist(), flat, strict=True)), key=lambda pair: pair[1])
        stretches = ([C for C, _ in run] for is_flat, run in runs if is_flat)
        return [(Cs[0], Cs[-1]) for Cs in stretches]

    def title(self) -> str:
        problem = self[0].problem
        verdict = "Certified" if all(solution.certified for solution in self) else "Uncertified"
        return f"{verdict} path over {len(self)} values of C: {problem.name}, {problem.kernel!r}"

    def report_rows(self) -> Rows:
        rows = []
        for C, solution, found in zip(self.Cs, self, self.uniqueness, strict=True):
            low, high = found.b_interval
            b = f"b = {low + 0.0:.6g}" if found.b_unique else f"b in [{low:.6g}, {high:.6g}]"
            if not found.findings["b_unique"].proved:
                b += " (undecided)"
            text = f"objective {solution.objective:.10g}, {solution.support.size:,} support vectors"
            rows.append((f"C = {C:.4g}", f"{text}, {b}"))
        stretches = (f"{a:.4g}" if a == b else f"{a:.4g} to {b:.4g}" for a, b in self.b_not_unique)
        if listed := ", ".join(stretches):
            rows.append(("", f"Among these values, b is not unique at C = {listed}."))
        return rows

    def to_dict(self) -> dict[str, Any]:
        names = ("Cs", "b_intervals", "b_not_unique")
        return plain({name: getattr(self, name) for name in names} | {"solutions": list(self)})


def solve_path(
    problem: Problem,
    Cs: Iterable[float],
    *,
    tol: float = TOL,
    f_tol: float | None = F_TOL,
    progress: bool | None = None,
) -> SolutionPath:
    """Solve at each C, with warm starts. The problem's own C is not used.

    If a point cannot be certified, the error's `path` holds the solutions at the smaller values.

    Args:
        problem: a problem that has a C.
        Cs: the values of C, in any order. The result keeps that order.
        tol: the relative accuracy to prove of each optimal value, as in `solve`.
        f_tol: the relative accuracy to prove of f and w, or None, as in `solve`.
        progress: whether to show a progress bar. None shows one on a terminal.
    """
    if "C" not in as_problem(problem).arguments():
        raise InvalidProblemError(f"A {problem.name} has no C. To vary nu, use solve_many.")
    values = [as_number(C, "C", infinite=True) for C in (Cs if np.iterable(Cs) else ())]
    if not values:
        raise InvalidProblemError(
            "Cs must list at least one C, as numpy.geomspace(0.01, 100) does."
        )
    solved: dict[float, Solution] = {}
    presolved, known = None, list[tuple[float, Vector]]()
    with progress_bar(len(set(values)), progress, unit="C") as bar:
        for C in sorted(set(values)):
            at_C = problem.replace(C=C)
            with Monitor(natural_side(at_C), tol, f_tol, None, False).running() as monitor:
                require_separable(at_C, monitor)
                presolved = presolved or Presolved(at_C)  # It keeps its kernel values.
                presolved.take_C(at_C)
                try:
                    solved[C] = certified(presolved, monitor, _start(presolved, known, C))
                except NotCertifiedError as error:
                    error.args, error.path = (f"At C = {C:g}: {error}",), list(solved.values())
                    raise
            known = [*known[-1:], (C, presolved.gather(solved[C].certificate.multipliers))]
            bar.update()
    return SolutionPath(solved[C] for C in values)


def _start(presolved: Presolved, known: list[tuple[float, Vector]], C: float) -> Iterate | None:
    """α is piecewise linear in C, so follow its last piece; unless staying put is better."""
    if not known:
        return None
    last, a = known[-1]
    before, a_before = known[0] if len(known) > 1 else (0.0, 0 * a)
    guesses = [a, a + (a - a_before) * ((C - last) / (last - before))] if np.isfinite(C) else [a]
    return min(
        (presolved.at(project(presolved.qp, it)) for it in guesses), key=presolved.estimated_gap
    )
