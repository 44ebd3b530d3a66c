"""What `analyze_uniqueness` returns."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Mask, Matrix, read_only
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm.arithmetic.rational import rationals
from cvxsvm.exact.program import answer_of, state_of
from cvxsvm.problems import Answer, Point, SVCProblem
from cvxsvm.solution import Solution
from cvxsvm.solver.backends import exclusive
from cvxsvm.uniqueness.burges_crisp import Condition, OffsetProfile, conditions
from cvxsvm.uniqueness.changed import range_in_plain
from cvxsvm.uniqueness.dual_face import FloatFace, Unsolved
from cvxsvm.uniqueness.proofs import Findings, by_fractions, by_local_bound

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
_AT_END = 1e-9  # Relative to the size of f, a b this near an end of its interval is on it.
_MUCH_WIDER = 1e-3  # And a nearly flat stretch that reaches this much further is worth a line.
_INWARD = 0.1  # A witness keeps this share clear of the interval's end, which is rounded.


@dataclass(frozen=True, eq=False, repr=False)
class Uniqueness(Reportable):
    """Each verdict is True, False or None (undecided). `findings` says how each was reached.

    Intercepts and multipliers are in the scale of `solution`.

    Args:
        solution: the solution that was analysed.
        findings: each verdict, with its proof.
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
        """Whether all three verdicts were reached. One that is not proved is None."""
        return all(finding.proved for finding in self.findings.values())

    @property
    def case(self) -> str:
        """One of unique, b_interval, dual_face, both and undecided."""
        if self.b_unique is None or self.dual_unique is None:
            return "undecided"
        return _CASES[self.b_unique, self.dual_unique]

    @property
    def w_unique(self) -> bool | None:
        """Of w as it is returned. Only a ν-SVC's can vary, since it is divided by the margin."""
        return True if not self.solution.problem.divides or self.w_is_zero else self.b_unique

    @cached_property
    def w_factors(self) -> tuple[float, float]:
        """The least and the greatest multiple of the solution's w that is optimal."""
        if self.w_unique:
            return 1.0, 1.0
        return self._profile.factors(self._profile.optimal_ranges())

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

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """The Burges–Crisp conditions at the solution's b, each with its two sums as fractions.

        Which rows lie on the margin comes from the proof about b, if that tells, or else from
        floats.
        """
        form, certificate = self.solution.problem.form, self.solution.certificate
        if form.loss.smooth or not form.loss.bounded:
            return ()
        r, sides = certificate.residuals, self.findings["b_unique"].sides
        if sides is None or not self.b_unique:
            size = np.abs(form.targets).max() + np.abs(certificate.pair.g.mid).max()
            sides = np.where(np.abs(r) <= _AT_END * size, 0, np.sign(r) if sides is None else sides)
        return tuple(conditions(form, sides))

    @property
    def burges_crisp(self) -> tuple[str, ...]:
        """Which of the two conditions hold at the solution's b. Inside the interval, both do."""
        holding = (it.name for it in self.conditions if it.holds and self.b_unique is False)
        return tuple(dict.fromkeys(holding))

    @cached_property
    def _ranges(self) -> tuple[Matrix, Mask]:
        """The least and the greatest β of each row, and the rows where that is only an enclosure.

        That α is unique does not say that floats have found it.
        """
        solution, dual = self.solution, self.findings["dual_unique"]
        form, certificate = solution.problem.form, solution.certificate
        coef = form.coefficients(certificate.multipliers)
        with exclusive(), np.errstate(all="ignore"):
            for proof in (by_local_bound, by_fractions) if dual.value else ():
                dual = dual if dual.face else proof(solution).get("dual_unique", dual)
            if dual.face is not None:
                ranges, exact = dual.face.ranges(), np.zeros(coef.size, bool)
                return ranges, dual.face.doubtful(ranges) if isinstance(
                    dual.face, FloatFace
                ) else exact
        # All that is left is what the certificate proves: which rows lie clear of the margin.
        low, high = certificate.optimal_set.residuals()
        unplaced = form.by_row(1.0 * ~((low > 0) | (high < 0))) > 0
        if form.loss.smooth:  # Each α follows from its own slack, and is as accurate.
            return np.column_stack([coef, coef]), unplaced
        ends = np.column_stack([np.where(low > 0, form.U, 0.0), np.where(high < 0, 0.0, form.U)])
        signed = np.sort(form.signs[:, None] * ends)
        return np.column_stack([form.by_row(signed[:, 0]), form.by_row(signed[:, 1])]), unplaced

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
        solution, face = self.solution, self.findings["dual_unique"].face
        if self.b_unique is False:  # The same w and α, with each offset near its far end.
            pair, ranges = solution.certificate.pair, self._profile.optimal_ranges()
            step = (not solution.degenerate and np.ptp(pair.f.mid)) or 1.0
            ends = np.where(np.isfinite(ranges), ranges, step * np.sign(ranges))
            moves = (1 - _INWARD) * ends[np.arange(len(ends)), np.abs(ends).argmax(axis=1)]
            if pair.function.exact:
                z, offsets = state_of(pair)
                accuracy = {
                    "bits": pair.function.bits,
                    "tol": solution.tol,
                    "f_tol": solution.f_tol,
                }
                return answer_of(solution.problem, z, offsets + rationals(moves), **accuracy)
            point = solution.problem.to_point(solution.answer)
            other = Point.at(point.coef, point.w, pair.offsets + moves)
            return Answer(**solution.problem.from_point(other))
        with suppress(Unsolved):
            if self.dual_unique is False and face and (coef := face.other_point()) is not None:
                point = replace(solution.problem.to_point(solution.answer), coef=coef)
                return Answer(**solution.problem.from_point(point))
        return None

    def range_of(self, expression: Any) -> Any:
        """The least and the greatest value of an affine expression over all optimal solutions.

        It is written in the variables of `primal` or `dual` of this problem, and found as for a
        changed problem, within the limits of those proofs.

        Args:
            expression: affine in the variables of `primal` or `dual` of this problem.
        """
        return range_in_plain(self.solution.problem, expression)

    def title(self) -> str:
        return _TITLES[self.case]

    def report_rows(self) -> Rows:
        low, high = self.b_interval
        multiples = "not zero; as returned, {:.10g} to {:.10g} times the solution's".format(
            *self.w_factors
        )
        words = {
            "b": ("b_unique", "unique", f"any value in [{low:.10g}, {high:.10g}]"),
            "α": ("dual_unique", "unique", "not unique"),
            "w": (
                "w_is_zero",
                "zero, so f is constant",
                "unique and not zero" if self.w_unique else multiples,
            ),
        }
        rows = []
        for name, (question, if_true, if_false) in words.items():
            finding = self.findings[question]  # type: ignore[index]
            unknown = "unique; undecided whether it is zero" if name == "w" else "undecided"
            verdict = {True: if_true, False: if_false, None: unknown}[finding.value]
            rows.append((f"optimal {name}", f"{verdict} ({finding.explanation()})"))
        if isinstance(self.solution.problem, SVCProblem):
            rows += [("Burges–Crisp", self._sentence(it)) for it in self.conditions]
        near_low, near_high = self.b_near_interval
        size = max(
            np.abs(self.solution.certificate.residuals).max() / self.solution.divisor,
            self.solution.certificate.spread,
        )
        if (near_low < low - _MUCH_WIDER * size) or (near_high > high + _MUCH_WIDER * size):
            text = (
                f"any b in [{near_low:.10g}, {near_high:.10g}] is within {self.solution.tol:g} of "
                "optimal, so a correct solver may return any of them"
            )
            rows.append(("nearly flat", text))
        return rows + self.solution.problem.form.gram.report_rows()

    def _sentence(self, condition: Condition) -> str:
        first, second = ("−1", "+1") if condition.name == "b can increase" else ("+1", "−1")
        left, right = condition.on_or_inside, condition.strictly_inside
        verdict = condition.name if condition.holds else condition.name.replace("can", "cannot")
        caveat = " (by the computed margins)" * (self.findings["b_unique"].sides is None)
        return (
            f"{verdict}{caveat}: ΣCᵢ is {float(left):.10g} over class {first} on or inside the "
            f"margin, and {float(right):.10g} over class {second} strictly inside it"
        ) + ("" if condition.holds else f", {abs(float(left - right)):.3g} apart")

    def to_dict(self) -> dict[str, Any]:
        names = (
            *("case", "b_unique", "dual_unique", "w_is_zero", "w_unique", "w_factors", "proved"),
            *("b_interval", "b_near_interval", "burges_crisp", "witness"),
        )
        reasons = {question: finding.explanation() for question, finding in self.findings.items()}
        more = {"conditions": [vars(it) for it in self.conditions], "reasons": reasons}
        return plain({name: getattr(self, name) for name in names} | more)
