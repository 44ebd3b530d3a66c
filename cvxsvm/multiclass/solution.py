"""A solution for several classes. It keeps the rows once, and little more for each part."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Indices, Matrix, Vector
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm.kernels import Precomputed
from cvxsvm.multiclass.decisions import Decisions, Tolerances
from cvxsvm.problems import Answer, MulticlassProblem, Problem
from cvxsvm.solution import Solution, Stats

_MOST_PARTS_LISTED = 45  # The pairs of ten classes.


@dataclass(frozen=True, eq=False, kw_only=True)
class Solved:
    """A `Solution` without its problem and its certificate, which can be made again."""

    answer: Answer  # With `support`, in the part's own rows.
    stats: Stats
    raw: tuple[Answer, Stats] | None
    certified: bool
    degenerate: bool
    objective: float
    relative_gap: float
    tolerances: Tolerances

    @staticmethod
    def of(solution: Solution) -> Solved:
        raw = solution.raw
        return Solved(
            answer=_sparse(solution),
            stats=solution.stats,
            raw=None if raw is None else (_smaller(raw), raw.stats),
            certified=solution.certified,
            degenerate=solution.degenerate,
            objective=solution.objective,
            relative_gap=solution.certificate.relative_gap,
            tolerances=Tolerances.of(solution),
        )

    def restored(self, problem: Problem, tol: float, f_tol: float | None) -> Solution:
        def solution(answer: Answer, stats: Stats, raw: Solution | None = None) -> Solution:
            full = replace(answer, coef=answer.on_all_rows(problem), support=None)
            return Solution(problem, full, tol, f_tol, stats, raw)

        return solution(self.answer, self.stats, self.raw and solution(*self.raw))


def _smaller(solution: Solution) -> Answer:
    return _sparse(solution) if 2 * solution.support.size < solution.coef.size else solution.answer


def _sparse(solution: Solution) -> Answer:
    return replace(solution.answer, coef=solution.coef[solution.support], support=solution.support)


@dataclass(frozen=True, eq=False, repr=False)
class MulticlassSolution(Reportable):
    """What `solve` returns for a `MulticlassProblem`.

    `solutions` has a `Solution` for each of `problem.parts`, each with its own certificate.

    Args:
        problem: the problem that was solved.
        tol: what was asked of each part's optimal value.
        f_tol: what was asked of each part's model.
        solved: what is kept of each part.
    """

    problem: MulticlassProblem
    tol: float
    f_tol: float | None
    solved: tuple[Solved, ...]

    @staticmethod
    def of_pair(problem: MulticlassProblem, solution: Solution) -> MulticlassSolution:
        """For two classes. One certificate is worth keeping, rather than making again.

        Args:
            problem: a problem of one part.
            solution: that part's.
        """
        whole = MulticlassSolution(problem, solution.tol, solution.f_tol, (Solved.of(solution),))
        vars(whole)["solutions"] = (solution,)
        return whole

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def solutions(self) -> tuple[Solution, ...]:
        both = zip(self.problem.parts, self.solved, strict=True)
        return tuple(it.restored(part.problem, self.tol, self.f_tol) for part, it in both)

    @cached_property
    def _supports(self) -> list[Indices]:
        """Each part's, in the rows of the whole set."""
        problem = self.problem
        return [
            problem.rows_of(*sides)[it.answer.support]
            for sides, it in zip(problem.sides.tolist(), self.solved, strict=True)
        ]

    @property
    def answers(self) -> dict[Any, Answer]:
        """Each part's answer by its `key`. Their `support` counts the rows of the whole set."""
        each = zip(self.problem.parts, self.solved, self._supports, strict=True)
        return {part.key: replace(it.answer, support=rows) for part, it, rows in each}

    @property
    def classes(self) -> NDArray[Any]:
        return self.problem.classes

    @property
    def certified(self) -> bool:
        return all(it.certified for it in self.solved)

    @property
    def objective(self) -> float:
        """The sum over the parts."""
        return sum(it.objective for it in self.solved)

    @property
    def relative_gap(self) -> float:
        """The worst of the parts."""
        return float(np.max([it.relative_gap for it in self.solved]))

    @property
    def b(self) -> Vector:
        return np.array([it.answer.b for it in self.solved])

    @property
    def w(self) -> Matrix | None:
        """A row for each part. None without a finite feature map."""
        each = enumerate(it.answer.w for it in self.solved)
        weights = [self.solutions[k].w if w is None else w for k, w in each]
        return None if weights[0] is None else np.array(weights)

    @property
    def coef(self) -> Any:
        """A sparse table of the signed multipliers: a row for each part, a column for each row."""
        starts = np.cumsum([0, *map(len, self._supports)])
        values = np.concatenate([it.answer.coef for it in self.solved])
        shape = (len(self.solved), self.problem.y.size)
        return sp.csr_array((values, np.concatenate(self._supports), starts), shape)

    @property
    def support(self) -> Indices:
        """The rows that are a support vector of some part."""
        return np.unique(np.concatenate(self._supports))

    @cached_property
    def _decisions(self) -> Decisions:
        answers, tolerances = zip(*((it.answer, it.tolerances) for it in self.solved), strict=True)
        return Decisions(self.problem, self.coef, answers, tolerances)

    def decision_function(self, X: Any) -> Matrix:
        """f of each part, as a column that is positive for the part's second class.

        As in `Solution.decision_function`, it is exactly 0 where it is within its error of 0.

        Args:
            X: the points, one a row.
        """
        Z = self.problem.new_points(X)
        f, doubtful = self._decisions.at(Z)
        for k in np.flatnonzero(doubtful.any(axis=0)):
            points = Z[rows := np.flatnonzero(doubtful[:, k])]
            if isinstance(self.problem.kernel, Precomputed):
                points = points[:, self.problem.parts[k].rows]
            f[rows, k] = self.solutions[k].decision_function(points)
        return f

    def votes(self, decisions: Matrix) -> Indices:
        """One against one, how many pairs each class wins at each point.

        Args:
            decisions: what `decision_function` returned.
        """
        pairs = np.bincount(self.problem.sides[:, 0], minlength=self.classes.size)
        return pairs + self._by_class(1.0 * (decisions > 0)).astype(np.intp)

    def scores(self, decisions: Matrix) -> Matrix:
        """A score for each class. Against the rest that is its f. One against one it is its votes,
        plus its summed decisions squeezed into (−⅓, ⅓), as in scikit-learn.

        Args:
            decisions: what `decision_function` returned.
        """
        if self.problem.against_rest:
            return decisions
        sums = self._by_class(decisions)
        return self.votes(decisions) + sums / (3 * (np.abs(sums) + 1))

    def _by_class(self, values: Matrix) -> Matrix:
        """Each pair's value, added to its second class and taken off its first."""
        sides = self.problem.sides
        signs, starts = np.tile([-1.0, 1.0], len(sides)), 2 * np.arange(len(sides) + 1)
        return values @ sp.csr_array((signs, sides.ravel(), starts))

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the most votes, or against the rest the largest f. A tie goes to the class
        that sorts first.

        Args:
            X: the points, one a row.
        """
        decisions = self.decision_function(X)
        ranks = decisions if self.problem.against_rest else self.votes(decisions)
        return self.classes[ranks.argmax(axis=1)]

    def title(self) -> str:
        verdict = "Certified solution" if self.certified else "Uncertified answer"
        return f"{verdict}: {self.problem.title()}"

    def report_rows(self) -> Rows:
        noun = "part" if self.problem.against_rest else "pair"
        rows = [
            ("objective", f"{self.objective:.12g} (the sum over the {noun}s)"),
            ("relative gap", f"{self.relative_gap:.1e} (the worst {noun})"),
            ("support vectors", f"{self.support.size:,}"),
        ]
        for k, (part, it) in enumerate(zip(self.problem.parts, self.solved, strict=True)):
            if k < _MOST_PARTS_LISTED or it.degenerate or not it.certified:
                b, gap = it.answer.b + 0.0, it.relative_gap
                text = f"objective {it.objective:.12g}, b {b:.8g}, gap {gap:.1e}"
                rows.append((part.name, text + ", degenerate" * it.degenerate))
        hidden = len(self.solved) + 3 - len(rows)
        return rows + [("", f"And {hidden:,} more, all certified.")] * bool(hidden)

    def to_dict(self) -> dict[str, Any]:
        """Each part's `support` counts rows of the whole set."""
        group, name = self.problem.json_keys
        each = zip(self.problem.parts, self.solutions, self._supports, strict=True)
        parts = [{name: part.key, **it.to_dict(), "support": rows} for part, it, rows in each]
        names = ("objective", "b", "relative_gap", "certified", "classes", "support")
        return plain({name: getattr(self, name) for name in names} | {group: parts})
