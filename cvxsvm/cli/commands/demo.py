"""`cvxsvm demo`: a Burges–Crisp case, which needs no file."""

from argparse import Namespace
from dataclasses import dataclass
from typing import Any

from cvxsvm._util.display import Reportable, Rows, show_vector
from cvxsvm.cli.outcome import Outcome
from cvxsvm.cli.pictures import solution_panels
from cvxsvm.comparison import Comparison, compare
from cvxsvm.problems import SVCProblem

_POSITIVE = [(1, 1), (4, 3)]
_NEGATIVE = [(-1, -1), (-3, -1)]
_C = 0.125


def run(args: Namespace) -> Outcome:
    labels = [1] * len(_POSITIVE) + [-1] * len(_NEGATIVE)
    comparison = compare(SVCProblem(_POSITIVE + _NEGATIVE, labels, C=_C))
    as_expected = comparison.agree and comparison.uniqueness.b_unique is False
    return Outcome(
        kind="comparison",
        result=_Summary(comparison) if as_expected else comparison,
        ok=comparison.agree,
        panels=lambda: solution_panels(comparison.dual),
    )


@dataclass(frozen=True, repr=False)
class _Summary(Reportable):
    """The few lines of a comparison that tell this case's story."""

    comparison: Comparison

    def title(self) -> str:
        return self.comparison.title()

    def report_rows(self) -> Rows:
        comparison, uniqueness = self.comparison, self.comparison.uniqueness
        positive, negative = (" ".join(map(str, points)) for points in (_POSITIVE, _NEGATIVE))
        rows = [("points", f"+1 at {positive}, -1 at {negative}")]
        for name, side, objective in (
            ("primal", comparison.primal, comparison.primal_objective),
            ("dual", comparison.dual, comparison.dual_objective),
        ):
            text = f"objective {objective:.10g}, w = {show_vector(side.w)}, b = {side.b + 0.0:.4g}"
            rows.append((name, text))
        low, high = (round(end, 9) + 0.0 for end in uniqueness.b_interval)
        return [
            *rows,
            ("optimum in", comparison.primal.certificate.enclosure()),
            ("optimal b", f"anywhere in [{low:g}, {high:g}] (proved)"),
            (
                "",
                "This is a Burges–Crisp case: the two classes' sums of Cᵢ balance, so the "
                "objective is flat in b. Two correct solvers can return different b, and a test "
                "that compares them would fail.",
            ),
            ("", "Next: cvxsvm compare DATA, or cvxsvm check DATA MODEL."),
        ]

    def to_dict(self) -> dict[str, Any]:
        return self.comparison.to_dict()
