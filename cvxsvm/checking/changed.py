"""`check` for a changed problem: by f, by w and by the objective.

Multipliers mean something else after each change, so there is no backward half. An answer passes if
it is close to an optimal model, and if a feasible model very close to it is all but optimal. Both
must be proved: where either rests on floats alone, the verdict is at best "undecided".
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Matrix, Vector, dense
from cvxsvm.arithmetic.rational import nearest_floats
from cvxsvm.checking import marks as units
from cvxsvm.checking.black_box import BlackBox
from cvxsvm.checking.claim import Claim, claim_of
from cvxsvm.checking.evaluation import EXCESS, F_ERROR, OUTPUT, STRAY_B, W_ERROR, Evaluation
from cvxsvm.checking.marks import Marks
from cvxsvm.checking.model import Model
from cvxsvm.checking.report import Cause, Measure, Report, worst
from cvxsvm.errors import InfeasibleError, InvalidProblemError, NotCertifiedError
from cvxsvm.formulations import Formulation, Primal
from cvxsvm.general_qp.face import Face
from cvxsvm.problems import Point, Problem, RegressionProblem, as_answer
from cvxsvm.solver import solve
from cvxsvm.solver.modified import ModifiedSolution
from cvxsvm.solver.modified.solve import solve_aside
from cvxsvm.uniqueness.changed import ChangedUniqueness

_ROUNDING = 1e-9  # With `gap_tol`, an answer may be moved by this share alone.
_SAME_OBJECTIVE = 1e-7  # Without a proof, an answer this good may be another optimum.
_BELOW_OPTIMUM = 1e-5  # Only a model that breaks a constraint does this much better.
_DECISIVE = 5  # Marks. A nearer miss is too easily mended by another b.
_WORST_ROWS = 3


def check_changed(formulation: Formulation, answer: Any, marks: Marks) -> Report:
    subject = formulation.title()
    try:
        claim = claim_of(formulation, answer, marks.strict, bool(marks.gap_tol))
        reference = _reference(formulation)
    except (InfeasibleError, Claim.Malformed) as error:
        verdict = "fail" if getattr(error, "proved", True) else "undecided"
        return Report(verdict=verdict, subject=subject, causes=(Cause("infeasible", str(error)),))
    case = _Case(reference, claim, marks)
    verdict, notes = worst(case.measures), list(claim.notes)
    if case.unproved:
        notes.append(f"{case.unproved} So the measures rest on floats alone.")
    if case.unproved and verdict == "pass":
        verdict = "undecided"
        notes.append("The answer meets every mark, but only a proof makes that a pass.")
    if verdict == "fail" and case.may_be_another_optimum:
        verdict = "undecided"
        notes.append("The answer is far from the optimum found, but may be near another.")
    optimal, rows = case.nearest.f(case.design), case.rows
    outputs: Any = np.array([f[: rows.size] for f in case.outputs])
    errors = np.abs(outputs - optimal[: rows.size]).max(axis=0)
    order = np.argsort(-errors[: rows.size].max(axis=1), kind="stable")[:_WORST_ROWS]
    return Report(
        verdict=verdict,
        subject=subject,
        measures=case.measures,
        f_error=float(errors[: rows.size].max()),
        causes=(next(_causes(case, answer)),) if verdict == "fail" else (),
        worst_rows=tuple(
            (int(rows[k]), f"f is {errors[k].max():.3g} from an optimum")
            for k in order[: _WORST_ROWS * (verdict == "fail")]
        ),
        notes=tuple(notes),
    )


def _reference(formulation: Formulation) -> ModifiedSolution:
    try:
        return solve(formulation, progress=False)
    except NotCertifiedError as error:
        raise NotCertifiedError(
            f"There is no optimum to compare the answer with. {error}"
        ) from None


@dataclass(frozen=True, eq=False)
class _Case:
    """Arrays have a column for each class that has a score of its own, and otherwise one."""

    reference: ModifiedSolution
    given: Claim
    marks: Marks

    @property
    def formulation(self) -> Formulation:
        return self.reference.formulation

    @cached_property
    def rows(self) -> Any:
        return np.unique(self.formulation.rows)

    @property
    def alone(self) -> bool:
        """Whether the answer is only f at the training rows."""
        return self.given.weights is None

    @cached_property
    def design(self) -> Any:
        """g = design·weights, at the training rows and then wherever the changes name f."""
        X, named = self.formulation.gram.X, self.formulation.named_points
        named = [] if self.alone else named
        blocks = [self.formulation.design(Z) for Z in (X[self.rows], *named)]
        return sp.vstack(blocks, "csr") if any(map(sp.issparse, blocks)) else np.vstack(blocks)

    @cached_property
    def optimum(self) -> Claim:
        return claim_of(self.formulation, self.reference, strict=False)

    @cached_property
    def claim(self) -> Claim:
        """A missing b is the one that the decision values show, or else that brings f nearest."""
        given, best = self.given, self.optimum
        if given.b is not None:
            return given
        weights = best.weights if self.alone else given.weights
        if given.decision is None:
            b = best.b + np.median(self.design @ (best.weights - weights), axis=0)
        else:
            b = np.median(given.decision - self.design[: self.rows.size] @ weights, axis=0)
        b = b * self._has_b
        common = b.mean() * ("centred" in self.formulation.statement.constraints)
        decision = None if given.decision is None else given.decision - common
        return replace(given, weights=weights, b=b - common, decision=decision)

    @property
    def _has_b(self) -> bool:
        return self.reference.problem.intercept != "none"

    @cached_property
    def f(self) -> Matrix:
        return self.claim.decision if self.alone else self.claim.f(self.design)

    @property
    def outputs(self) -> list[Matrix]:
        """f, and the answer's own account of it at the training rows."""
        return [self.f] + [self.claim.decision] * (self.claim.decision is not None)

    @cached_property
    def units(self) -> tuple[float, float]:
        """The natural unit and the unit, both from the optimum."""
        problem, b = self.reference.problem, self.optimum.b
        if isinstance(problem, Problem):
            f = np.zeros(problem.form.gram.size)
            f[self.rows] = self.optimum.f(self.design)[: self.rows.size, 0]
            t = self.reference.stated("t", "mass")
            model = Model(problem.form, Point(None, None, b[0], t or 0.0), f - b[0], f, 0 * f, 0.0)
            natural = units.natural_unit(model) or units.one_row(problem.form)
            spread = units.spread_of_f(model, np.spacing(np.abs(f).max()))
        else:
            scores, labels = self.optimum.f(self.design)[: self.rows.size], problem.y[self.rows]
            natural, spread = 1.0, max(units.spread_of(labels, it) for it in scores.T)
        return natural, min(natural, spread or np.inf)

    @cached_property
    def _lengths(self) -> Vector:
        """How far each weight can move f."""
        return np.ravel(dense(abs(self.design).max(axis=0)))

    @cached_property
    def w_size(self) -> float:
        """‖w*‖; or if that is 0, the length of a w that moves f by one unit."""
        moving = self.units[1] / (np.linalg.norm(self._lengths) or 1.0)
        return float(np.linalg.norm(self.optimum.weights)) or moving

    def _distances(self, best: Claim) -> tuple[Measure, ...]:
        measures = [max((self._in_f(f, best) for f in self.outputs), key=Measure.rank)]
        if isinstance(self.formulation, Primal) and not self.alone:
            error = float(np.linalg.norm(self.claim.weights - best.weights))
            mark = units.W_FACTOR * self.marks.f_tol * self.w_size
            measures.append(Measure(W_ERROR, error, mark))
        return tuple(measures)

    def _in_f(self, given: Matrix, best: Claim) -> Measure:
        (natural, unit), design = self.units, self.design[: len(given)]
        errors = np.abs(given - (f := best.f(design)))
        if not isinstance(self.reference.problem, RegressionProblem):
            errors /= np.maximum(1, np.abs(f) / natural)
        doubts = self.claim.noise(design) + best.noise(design)
        return Measure.of_worst(F_ERROR, errors.ravel(), self.marks.f_tol * unit, doubts.ravel())

    @property
    def nearest(self) -> Claim:
        return self._nearest or self.optimum

    @cached_property
    def _nearest(self) -> Claim | None:
        """The optimum found, if it is near enough, or else the nearest. None if that is unknown."""
        certificate, best = self.reference.certificate, self.optimum
        found = ChangedUniqueness(self.reference)
        if worst(self._distances(best)) == "pass" or (found.w_unique and found.b_unique):
            return best
        if certificate is None:
            return None
        if found.w_unique and best.b.size == 1:
            with suppress(NotCertifiedError):
                return replace(best, b=np.clip(self.claim.b, *found.b_interval))
            return None
        face, places = Face.of_points(certificate.optimum), self.reference.result.places
        step = cp.Variable(face.centre.size)
        dw, db = (
            cp.vstack([step[places[it.id].reshape(-1, best.b.size, order="F")] for it in variables])
            if variables
            else cp.Constant(np.zeros((1, best.b.size)))
            for variables in (self.formulation.weights, [self.reference.item("b")] * self._has_b)
        )
        df = self.design @ dw + np.ones((len(self.f), 1)) @ db
        in_f = _squared_error(df, self.f - best.f(self.design)) / (len(self.f) * self.units[1] ** 2)
        in_w = _squared_error(dw, self.claim.weights - best.weights) / self.w_size**2
        rise, room = face.A @ step, nearest_floats(face.room)
        on_face = [rise[face.tight] == 0, rise[~face.tight] <= room[~face.tight]]
        distance = cp.Minimize(in_f if self.alone else in_f + in_w)
        least = solve_aside(distance, [it for it in on_face if it.size], prove=True)
        if least.certificate is None:
            return None
        return Claim(best.weights + least.value(dw), best.b + least.value(db)[0])

    @property
    def excess(self) -> float:
        """How far above the optimum the objective is, for the best feasible model close by."""
        return self._excess[0]

    @cached_property
    def _excess(self) -> tuple[float, str]:
        share = _ROUNDING if self.marks.gap_tol else self.marks.kkt_tol
        return (0.0, "") if self.alone else self._excess_within(min(share, self.marks.kkt_tol))

    @property
    def unproved(self) -> str:
        """Which of the two problems behind the measures was solved only in floats, and why."""
        if not self.reference.certified:
            return f"The optimum is not proved, since {self.reference.result.unproved}."
        return (why := self._excess[1]) and f"The best model nearby is not proved, since {why}."

    def _excess_within(self, share: float) -> tuple[float, str]:
        """Each weight may move by this share of itself, or of what moves f by a unit.

        With the excess comes the reason, if a proof of it was wanted and not found.
        """
        claim, unit, formulation, best = self.claim, self.units[1], self.formulation, self.nearest
        with np.errstate(divide="ignore"):
            least = np.minimum(self.w_size, unit / self._lengths)[:, None] / len(claim.weights)
        given = (
            sp.eye_array(len(least)) if isinstance(formulation, Primal) else _by_row(formulation)
        )
        reach = abs(given) @ (share * np.maximum(np.abs(claim.weights), least))
        of_b = share * np.maximum(np.abs(claim.b), unit)
        moves_b = self.given.b is not None and isinstance(formulation, Primal) and self._has_b
        if (np.abs(given @ (claim.weights - best.weights)) <= reach).all() and not (
            moves_b and (np.abs(claim.b - best.b) > of_b).any()
        ):
            return 0.0, ""
        weights = cp.vstack([cp.reshape(it, (it.shape[0], -1), "F") for it in formulation.weights])
        weights, centre = given @ weights, given @ claim.weights
        box = [weights >= centre - reach, weights <= centre + reach]
        if moves_b:
            b = cp.vec(self.reference.item("b"), "F")
            box += [b >= claim.b - of_b, b <= claim.b + of_b]
        stated, optimal = formulation.cvxpy_problem, self.reference.objective
        decides = self._by_objective_alone or worst(self._distances(best)) != "fail"
        prove = decides and self.reference.certified
        found = solve_aside(stated.objective, [*stated.constraints, *box], prove=prove)
        why = found.unproved if prove and not (found.certificate or found.lack_is_proved) else ""
        if found.lack_is_proved or not (found.accurate or found.residuals.primal <= _ROUNDING):
            return np.inf, why
        value = found.certificate.value if found.certificate else found.value(stated.objective)
        sign = 1 if isinstance(stated.objective, cp.Minimize) else -1
        excess = sign * (float(value) - optimal) / (abs(optimal) or self.w_size**2 / 2)
        return max(excess, 0.0) if excess >= -_BELOW_OPTIMUM else np.inf, why

    @property
    def _by_objective_alone(self) -> bool:
        marks = self.marks
        return bool(marks.gap_tol) and not marks.tightened and isinstance(self.formulation, Primal)

    @cached_property
    def measures(self) -> tuple[Measure, ...]:
        if not self._has_b and self.claim.b.any():
            return (Measure(STRAY_B, float(np.abs(self.claim.b).max()), 0.0),)
        mark = self.marks.gap_tol or units.DUAL_FACTOR * self.marks.f_tol
        objective = Measure(EXCESS, self.excess, mark)
        if self.alone:
            return self._distances(self.nearest)
        if self._by_objective_alone:
            own = (self._in_f(f, self.claim) for f in self.outputs[1:])
            return (objective, *(replace(it, name=OUTPUT) for it in own))
        return (*self._distances(self.nearest), objective)

    @property
    def wrong_prediction(self) -> bool:
        outputs = () if self.alone else self.outputs[1:]
        return any(self._in_f(f, self.claim).verdict == "fail" for f in outputs)

    @property
    def may_be_another_optimum(self) -> bool:
        if self._nearest is not None:
            return False
        if self.alone:  # It has no objective by which to tell.
            return True
        return self._excess_within(_ROUNDING)[0] <= _SAME_OBJECTIVE and not self.wrong_prediction


def _by_row(dual: Formulation) -> Any:
    """From α to the coef of each row. An answer does not say how a regression's is split."""
    form = dual.problem.form
    return sp.csr_array((form.signs, (np.unique(form.rows, False, True)[1], np.arange(form.size))))


def _squared_error(change: cp.Expression, wanted: Matrix) -> cp.Expression:
    """Without its constant. A solver's accuracy is relative, and so useless at an optimum of 0."""
    return cp.sum_squares(change) - 2 * cp.sum(cp.multiply(wanted, change))


def _causes(case: _Case, answer: Any) -> Iterator[Cause]:
    """A cause is named only if the answer passes once it is granted."""
    problem, given = case.reference.problem, case.given

    def passes(claim: Claim) -> bool:
        other = replace(case, given=claim)
        return worst(other._distances(other.nearest)) == worst(other.measures) == "pass"

    if case.wrong_prediction:
        yield Cause("wrong_prediction", "decision is not the f of the rest of the answer.")
    if isinstance(problem, Problem) and not isinstance(answer, ModifiedSolution):
        with suppress(InvalidProblemError):
            plain = (BlackBox if case.alone else Evaluation)(problem, as_answer(answer), case.marks)
            if worst(plain.measures) == "pass":
                yield Cause(
                    "change_ignored", f"The answer is optimal for the plain {problem.name}."
                )
    if case.measures[0].name == STRAY_B:
        yield Cause("infeasible", "The problem has no intercept, but b is not 0.")
    without_b = replace(given, b=None, decision=None)
    if given.b is not None and case.measures[0].miss > _DECISIVE and passes(without_b):
        yield Cause("wrong_intercept", "The rest of the answer is optimal, with another b.")
    if case.excess == np.inf:
        yield Cause("infeasible", "No model close to the answer meets all of the constraints.")
    missed = max(case.measures, key=Measure.rank)
    yield Cause(
        "not_converged",
        f'"{missed.name}" is {missed.value:.2g} where {missed.limit:.2g} passes. The answer is '
        "either unfinished, or solves another problem.",
    )
