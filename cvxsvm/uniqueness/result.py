"""What `analyze_uniqueness` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Mask, Matrix, read_only
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm.problems import Answer, SVCProblem
from cvxsvm.solution import Solution
from cvxsvm.solver.backend import exclusive
from cvxsvm.uniqueness.finding import Findings
from cvxsvm.uniqueness.intercept import OffsetProfile
from cvxsvm.uniqueness.ranges import coefficient_ranges
from cvxsvm.uniqueness.witness import with_coefficients, with_far_offsets

_CASES = {
    (True, True): "unique",
    (False, True): "b_interval",
    (True, False): "dual_face",
    (False, False): "both",
}
_TITLES = {
    "unique": "The optimum is unique",
    "b_interval": "The optimum is not unique: b fills an interval",
    "dual_face": "The optimum is not unique: many α give the one classifier",
    "both": "The optimum is not unique: neither b nor α is",
    "undecided": "Uniqueness is not fully decided",
}
_BURGES_CRISP = {
    "b can increase": "the caps of class −1 on or inside the margin sum to those of class +1 "
    "strictly inside it",
    "b can decrease": "the caps of class +1 on or inside the margin sum to those of class −1 "
    "strictly inside it",
}


@dataclass(frozen=True, eq=False, repr=False)
class Uniqueness(Reportable):
    """Each verdict is True, False or None (undecided). `findings` says how each was reached.

    Intercepts and multipliers are in the scale of `solution`.
    """

    solution: Solution
    findings: Findings

    @property
    def b_unique(self) -> bool | None:
        return self.findings["b_unique"].value

    @property
    def dual_unique(self) -> bool | None:
        return self.findings["dual_unique"].value

    @property
    def w_is_zero(self) -> bool | None:
        return self.findings["w_is_zero"].value

    @property
    def proved(self) -> bool:
        """Whether all three verdicts are proofs."""
        return all(finding.proved for finding in self.findings.values())

    @property
    def case(self) -> str:
        """One of unique, b_interval, dual_face, both and undecided."""
        if self.b_unique is None or self.dual_unique is None:
            return "undecided"
        return _CASES[self.b_unique, self.dual_unique]

    @cached_property
    def _profile(self) -> OffsetProfile:
        return OffsetProfile(self.solution)

    @cached_property
    def b_interval(self) -> tuple[float, float]:
        """The least and the greatest optimal b. An end may be infinite."""
        if self.b_unique:
            return self.solution.b, self.solution.b
        return self._profile.intercepts(self._profile.optimal_ranges())

    @cached_property
    def b_near_interval(self) -> tuple[float, float]:
        """Every b that, with this w, is within the solution's `tol` of optimal."""
        allowance = self.solution.tol * self.solution.certificate.scale
        low, high = self._profile.intercepts(self._profile.near_ranges(allowance))
        spread = self.solution.problem.form.intercept_scaling * (2 * allowance) ** 0.5
        return min(low - spread, self.b_interval[0]), max(high + spread, self.b_interval[1])

    @property
    def burges_crisp(self) -> tuple[str, ...]:
        """Which of the two conditions hold at the solution's b. Inside the interval, both do."""
        if self.b_unique is not False:
            return ()
        (low, high), b = self.b_interval, self.solution.b
        holds = (b < high or low == high, b > low or low == high)
        return tuple(name for name, found in zip(_BURGES_CRISP, holds, strict=True) if found)

    @cached_property
    def _ranges(self) -> tuple[Matrix, Mask]:
        with exclusive(), np.errstate(all="ignore"):
            return coefficient_ranges(self.solution, self.findings["dual_unique"])

    @cached_property
    def alpha_ranges(self) -> Matrix:
        """Each row's least and greatest α over all optima; for regression, of the signed coef.

        A row that floats cannot place gets its whole box. Unless the dual is unique, this solves
        up to two linear programmes a margin row.
        """
        ranges = self._ranges[0] / self.solution.divisor
        return read_only(ranges if self.solution.problem.form.regression else np.sort(abs(ranges)))

    @cached_property
    def support_kinds(self) -> NDArray[np.str_]:
        """Whether each row is a support vector of all optima, some or none.

        The three are "essential", "optional" and "never"; or else it is "undecided".
        """
        (low, high), doubtful = self.alpha_ranges.T, self._ranges[1]
        tests = [doubtful, (low > 0) | (high < 0), (low == 0) & (high == 0)]
        return np.select(tests, ["undecided", "essential", "never"], "optional")

    @cached_property
    def witness(self) -> Answer | None:
        """Another optimal answer, if there is known to be one."""
        if self.b_unique is False:
            return with_far_offsets(self.solution, self._profile.optimal_ranges())
        face = self.findings["dual_unique"].face
        if self.dual_unique is not False or face is None or (coef := face.other_point()) is None:
            return None
        return with_coefficients(self.solution, coef)

    def title(self) -> str:
        return _TITLES[self.case] + ("" if self.proved else " (not all proved)")

    def report_rows(self) -> Rows:
        low, high = self.b_interval
        words = {
            "b": ("b_unique", "unique", f"any value in [{low:.10g}, {high:.10g}]"),
            "α": ("dual_unique", "unique", "not unique"),
            "w": ("w_is_zero", "zero, so f is constant", "unique and not zero"),
        }
        rows = []
        for name, (question, if_true, if_false) in words.items():
            finding = self.findings[question]  # type: ignore[index]
            unknown = "unique; undecided whether it is zero" if name == "w" else "undecided"
            verdict = {True: if_true, False: if_false, None: unknown}[finding.value]
            rows.append((f"optimal {name}", f"{verdict} ({finding.explanation()})"))
        if isinstance(self.solution.problem, SVCProblem):
            rows += [("Burges–Crisp", f"{it}: {_BURGES_CRISP[it]}") for it in self.burges_crisp]
        near_low, near_high = self.b_near_interval
        size = np.abs(self.solution.certificate.residuals).max() / self.solution.divisor
        if (near_low < low - 1e-3 * size) or (near_high > high + 1e-3 * size):
            text = (
                f"any b in [{near_low:.10g}, {near_high:.10g}] is within {self.solution.tol:g} of "
                "optimal, so a correct solver may return any of them"
            )
            rows.append(("nearly flat", text))
        if shift := self.solution.certificate.shift:
            rows.append(("shift", f"K is known to be semidefinite only with {shift:.1e}·I added"))
        return rows

    def to_dict(self) -> dict[str, Any]:
        names = (
            *("case", "b_unique", "dual_unique", "w_is_zero", "proved"),
            *("b_interval", "b_near_interval", "burges_crisp", "witness"),
        )
        reasons = {question: finding.explanation() for question, finding in self.findings.items()}
        return plain({name: getattr(self, name) for name in names} | {"reasons": reasons})
