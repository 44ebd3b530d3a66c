"""`cvxsvm compare`."""

import math
import time
from argparse import Namespace
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cvxsvm  # Its names load on first use, so a bad file is refused before CVXPY loads.
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm._util.validation import as_number
from cvxsvm.cli.outcome import Outcome
from cvxsvm.cli.parser import given
from cvxsvm.cli.pictures import require_drawable, solution_panels
from cvxsvm.cli.problem_options import problem_from
from cvxsvm.errors import InfeasibleError, NotCertifiedError
from cvxsvm.multiclass import OneVsOne, Pair

if TYPE_CHECKING:
    from cvxsvm.comparison import Comparison


def run(args: Namespace) -> Outcome:
    data, problem = problem_from(args)
    options = given(args, "tol", "f_tol", "time_limit")
    if isinstance(problem, OneVsOne):
        require_drawable(args.plot, len(problem.pairs))
        pairs = _compare_pairs(problem, **options)
        return Outcome(kind="comparison", result=pairs, ok=pairs.agree, data=data)
    comparison = cvxsvm.compare(problem, **options)
    return Outcome(
        kind="comparison",
        result=comparison,
        ok=comparison.agree,
        data=data,
        panels=lambda: solution_panels(comparison.dual),
    )


@dataclass(frozen=True, eq=False, repr=False)
class PairComparisons(Reportable):
    """One comparison for each pair of classes."""

    split: OneVsOne
    parts: tuple[tuple[Pair, Comparison], ...]

    @property
    def agree(self) -> bool:
        return all(part.agree for _, part in self.parts)

    def title(self) -> str:
        verdict = "agree, certified" if self.agree else "DISAGREE"
        problem = self.split.pairs[0].problem
        return (
            f"Primal and dual {verdict}: {problem.name}, {problem.kernel!r}, "
            f"{self.split.classes.size} classes, one against one"
        )

    def report_rows(self) -> Rows:
        rows = []
        for pair, part in self.parts:
            text = (
                f"{'' if part.agree else 'DISAGREE: '}objective {part.primal_objective:.12g}, "
                f"gap {part.relative_gap:.1e}, {_OPTIMA[part.uniqueness.case]}"
            )
            rows += [(pair.name, text), *(("", fault) for fault in part.faults)]
        return rows

    def to_dict(self) -> dict[str, Any]:
        pairs = [
            {"classes": pair.problem.classes, "rows": pair.rows, **part.to_dict()}
            for pair, part in self.parts
        ]
        worst = max(part.relative_gap for _, part in self.parts)
        heading = {"agree": self.agree, "relative_gap": worst, "classes": self.split.classes}
        return plain(heading | {"pairs": pairs})


_OPTIMA = {
    "unique": "unique",
    "b_interval": "b is not unique",
    "dual_face": "α is not unique",
    "both": "neither b nor α is unique",
    "undecided": "uniqueness undecided",
}


def _compare_pairs(
    split: OneVsOne, time_limit: float = math.inf, **options: Any
) -> PairComparisons:
    deadline, parts = time.monotonic() + as_number(time_limit, "time_limit", infinite=True), []
    for pair in split.pairs:
        try:
            left = max(deadline - time.monotonic(), 1e-9)
            parts.append((pair, cvxsvm.compare(pair.problem, time_limit=left, **options)))
        except (InfeasibleError, NotCertifiedError) as error:
            error.args = (f"{pair.name}: {error}",)
            raise
    return PairComparisons(split, tuple(parts))
