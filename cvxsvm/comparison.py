"""The primal and the dual, solved apart and then compared."""

from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from cvxsvm._util.display import Reportable, Rows, plain, show_vector
from cvxsvm._util.workers import Deadline
from cvxsvm.certificate.certify import F_TOL, TOL
from cvxsvm.certificate.diagnostics import distance
from cvxsvm.errors import InfeasibleError, NotCertifiedError
from cvxsvm.formulations.audit import audit_side
from cvxsvm.problems import MulticlassProblem, Problem, as_problem
from cvxsvm.solution import Solution
from cvxsvm.solver.monitor import Monitor
from cvxsvm.solver.pipeline import certified, presolve
from cvxsvm.uniqueness import Uniqueness, analyze_uniqueness

_SAME = 1e-6  # Two multipliers or intercepts this close, relatively, need no explanation.
_AT_END = 1e-9  # The interval's ends are rounded, so a b this near one is inside.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Reportable):
    """Each side has its own b and α. Its objective is evaluated by its own CVXPY statement.

    Args:
        primal: the solution from the primal statement.
        dual: the solution from the dual statement.
        primal_objective: by the primal statement.
        dual_objective: by the dual statement.
        w_distance: between the two w.
        faults: ways in which a statement is not solved by the certified optimum.
        uniqueness: which parts of the optimum can differ between right answers.
    """

    primal: Solution
    dual: Solution
    primal_objective: float
    dual_objective: float
    w_distance: float
    faults: tuple[str, ...]  # Ways in which a statement is not solved by the certified optimum.
    uniqueness: Uniqueness

    @property
    def gap(self) -> float:
        return self.primal_objective - self.dual_objective

    @property
    def relative_gap(self) -> float:
        return abs(self.gap) / self.primal.certificate.scale

    @property
    def agree(self) -> bool:
        """Whether both statements hold at their solutions, and their objectives meet to `tol`."""
        return not self.faults and self.relative_gap <= self.primal.tol

    def title(self) -> str:
        verdict = "agree, certified" if self.agree else "DISAGREE"
        return f"Primal and dual {verdict}: {self.primal.problem.title()}"

    def report_rows(self) -> Rows:
        raw_primal, raw_dual = self._raw_objectives()
        rows = [
            ("primal objective", f"{self.primal_objective:.12g} (OSQP alone: {raw_primal:.6g})"),
            ("dual objective", f"{self.dual_objective:.12g} (OSQP alone: {raw_dual:.6g})"),
            ("relative gap", f"{self.relative_gap:.1e} (asked for {self.primal.tol:.0e})"),
            ("optimum in", self.primal.certificate.enclosure()),
        ]
        if self.primal.answer.w is not None:
            rows.append(("w", show_vector(self.primal.answer.w)))
        rows.append(("distance of the two w", f"{self.w_distance:.1e}"))
        for name, side in (("primal", self.primal), ("dual", self.dual)):
            rows.append((f"b from the {name}", f"{side.b + 0.0:.10g}, {self._place(side.b)}"))
        rows += self.uniqueness.report_rows()
        return rows + [("", sentence) for sentence in self.faults or self.explanations()]

    def explanations(self) -> list[str]:
        """Why b or α differ between the sides although both are right."""
        sentences = []
        if abs(self.primal.b - self.dual.b) > _SAME * max(1.0, abs(self.primal.b)):
            sentences.append(
                "The two b differ and both are right: the objective is flat in b between them, so "
                "a solver may stop anywhere there. Compare b with the interval, not with one value."
            )
        difference = np.abs(self.primal.coef - self.dual.coef).max()
        if difference > _SAME * np.abs(self.dual.coef).max():
            why = (
                "many α give the same w"
                if self.uniqueness.dual_unique is False
                else "the objective hardly changes between them"
            )
            sentences.append(
                f"The two α differ by up to {difference:.3g} and both are right: {why}. Compare "
                "objectives and decision values, not multipliers or support sets."
            )
        return sentences

    def _raw_objectives(self) -> tuple[float, float]:
        assert self.primal.raw is not None
        assert self.dual.raw is not None
        return self.primal.raw.certificate.primal, self.dual.raw.certificate.dual

    def _place(self, b: float) -> str:
        low, high = self.uniqueness.b_interval
        outside = max(low - b, b - high, 0.0)
        if outside > _AT_END * max(1.0, abs(b)):
            return f"{outside:.1e} from the optimal interval"
        return "inside the optimal interval" if low < high else "the optimal value"

    def to_dict(self) -> dict[str, Any]:
        raw_primal, raw_dual = self._raw_objectives()
        return plain(
            {
                "agree": self.agree,
                "primal_objective": self.primal_objective,
                "dual_objective": self.dual_objective,
                "raw_primal_objective": raw_primal,
                "raw_dual_objective": raw_dual,
                "gap": self.gap,
                "relative_gap": self.relative_gap,
                "w_distance": self.w_distance,
                "faults": self.faults,
                "explanations": self.explanations(),
                "primal": self.primal,
                "dual": self.dual,
                "uniqueness": self.uniqueness,
            }
        )


@dataclass(frozen=True, eq=False, repr=False)
class MulticlassComparison(Reportable):
    """What `compare` returns for several classes.

    Args:
        problem: the whole problem.
        comparisons: a `Comparison` for each of its parts.
    """

    problem: MulticlassProblem
    comparisons: tuple[Comparison, ...]

    @property
    def agree(self) -> bool:
        return all(it.agree for it in self.comparisons)

    @property
    def relative_gap(self) -> float:
        """The worst of the parts."""
        return float(np.max([it.relative_gap for it in self.comparisons]))

    def title(self) -> str:
        verdict = "agree, certified" if self.agree else "DISAGREE"
        return f"Primal and dual {verdict}: {self.problem.title()}"

    def report_rows(self) -> Rows:
        rows = []
        for part, it in zip(self.problem.parts, self.comparisons, strict=True):
            text = (
                f"{'' if it.agree else 'DISAGREE: '}objective {it.primal_objective:.12g}, "
                f"gap {it.relative_gap:.1e}, {_OPTIMA[it.uniqueness.case]}"
            )
            rows += [(part.name, text), *(("", fault) for fault in it.faults)]
        return rows

    def to_dict(self) -> dict[str, Any]:
        group, name = self.problem.json_keys
        parts = [
            {name: part.key, "rows": part.rows, **it.to_dict()}
            for part, it in zip(self.problem.parts, self.comparisons, strict=True)
        ]
        heading = {"agree": self.agree, "relative_gap": self.relative_gap}
        return plain(heading | {"classes": self.problem.classes, group: parts})


_OPTIMA = {
    "unique": "unique",
    "b_interval": "b is not unique",
    "dual_face": "α is not unique",
    "both": "neither b nor α is unique",
    "undecided": "uniqueness undecided",
}


@overload
def compare(problem: Problem, **options: Any) -> Comparison: ...


@overload
def compare(problem: MulticlassProblem, **options: Any) -> MulticlassComparison: ...


def compare(  # type: ignore[misc]
    problem: Problem | MulticlassProblem,
    *,
    tol: float = TOL,
    f_tol: float | None = F_TOL,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Any:
    """Solve the primal and the dual, neither started from the other, and compare them.

    Args:
        problem: a problem. A `MulticlassProblem` is compared part by part.
        tol: as in `solve`. The two objectives must also meet to this relative gap.
        f_tol: as in `solve`.
        time_limit: seconds after which to stop, for all the solves together.
        progress: whether to show a bar. By default, on a terminal after two seconds.
    """
    if not isinstance(problem, MulticlassProblem):
        return _compared(problem, tol, f_tol, time_limit, progress)
    deadline, comparisons = Deadline(time_limit), []
    for part in problem.parts:
        try:
            comparisons.append(_compared(part.problem, tol, f_tol, deadline.remaining, progress))
        except (InfeasibleError, NotCertifiedError) as error:
            error.args = (f"{part.name}: {deadline.in_full(str(error))}",)
            raise
    return MulticlassComparison(problem, tuple(comparisons))


def _compared(
    problem: Problem,
    tol: float,
    f_tol: float | None,
    time_limit: float | None,
    progress: bool | None,
) -> Comparison:
    sides, audits = [], []
    problem = as_problem(problem)
    for side in ("primal", "dual"):
        with Monitor(side, tol, f_tol, time_limit, progress).running() as monitor:
            # Each side keeps its own b, so that a difference between them shows.
            sides.append(certified(presolve(problem, monitor), monitor, None, own_offsets=True))
            audits.append(audit_side(side, sides[-1]))
        time_limit = monitor.remaining
    return Comparison(
        primal=sides[0],
        dual=sides[1],
        primal_objective=audits[0].objective,
        dual_objective=audits[1].objective,
        w_distance=distance(*(side.certificate.pair for side in sides)),
        faults=tuple(it.fault for it in audits if it.fault),
        uniqueness=analyze_uniqueness(sides[1]),
    )
