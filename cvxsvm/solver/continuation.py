"""One problem at rising values of C, each started from the solutions before it."""

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm.problems import Problem
from cvxsvm.solution import Solution
from cvxsvm.solver.entry import natural_side, require_feasible, running
from cvxsvm.solver.iterate import Iterate, project
from cvxsvm.solver.pipeline import solve_task
from cvxsvm.solver.task import Task


class Continuation:
    """Kernel values are made once, if they fit, and serve every C."""

    def __init__(self, problem: Problem, tol: float) -> None:
        self._problem, self._tol = problem, tol
        self._task: Task | None = None
        self._known: list[tuple[float, Vector]] = []  # C, and the merged multipliers there.

    def solve_at(self, C: float) -> Solution:
        problem = self._problem.replace(C=C)
        with running(natural_side(problem), self._tol, None, False) as run:
            require_feasible(problem, run)
            if self._task is None:
                self._task = Task(problem)
                self._task.keep_kernel_values()
            self._task.take_costs(problem)
            solution = solve_task(self._task, run, self._start(self._task, C))
            self._known = [
                *self._known[-1:],
                (C, self._task.gather(solution.certificate.multipliers)),
            ]
            return solution

    def _start(self, task: Task, C: float) -> Iterate | None:
        """α is piecewise linear in C, so follow its last piece; unless staying put is better."""
        if not self._known:
            return None
        last, a = self._known[-1]
        before, a_before = self._known[0] if len(self._known) > 1 else (0.0, 0 * a)
        guesses = [a]
        if np.isfinite(C):
            guesses.append(a + (a - a_before) * ((C - last) / (last - before)))
        starts = [task.at(project(task.program, guess)) for guess in guesses]
        return min(starts, key=task.rough_gap)
