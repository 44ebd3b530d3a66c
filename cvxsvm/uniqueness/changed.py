"""Whether a changed problem has more than one optimum. Here w too may not be unique."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from cvxsvm._util.arrays import Vector, dense
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm.arithmetic.precise import exact_product
from cvxsvm.arithmetic.rational import Budget, OverBudget, nearest_floats
from cvxsvm.errors import InvalidProblemError, NotCertifiedError
from cvxsvm.formulations import dual, primal
from cvxsvm.formulations.expressions import assigned, rewritten
from cvxsvm.general_qp.face import Face
from cvxsvm.general_qp.program import Optimum, Unproved
from cvxsvm.problems import Problem
from cvxsvm.solver import solve
from cvxsvm.solver.backends import exclusive
from cvxsvm.solver.modified import ModifiedSolution

_OPERATIONS = 30_000_000  # On rationals, for one verdict or one range: about half a minute.
_MOST_SHOWN = 6  # Weights whose ranges the report lists.


@dataclass(frozen=True, eq=False)
class _Finding:
    value: bool | None
    reason: str
    witness: ModifiedSolution | None = None


@dataclass(frozen=True, eq=False, repr=False)
class ChangedUniqueness(Reportable):
    """Each verdict is True, False or None (not proved), and concerns the compiled programme."""

    solution: ModifiedSolution

    @property
    def w_unique(self) -> bool | None:
        return self._of_w.value

    @property
    def b_unique(self) -> bool | None:
        return self._of_b.value

    @property
    def dual_unique(self) -> bool | None:
        """Of the solution's `alpha`, which has one entry a constraint."""
        return self._of_alpha.value

    @property
    def proved(self) -> bool:
        return None not in (self.w_unique, self.b_unique, self.dual_unique)

    @property
    def witness(self) -> ModifiedSolution | None:
        """Another certified solution: with another w if there is one, or else another b or α."""
        return self._of_w.witness or self._of_b.witness or self._of_alpha.witness

    @cached_property
    def b_interval(self) -> Any:
        """The least and the greatest optimal b. With several classes, one such pair a row."""
        solution = self.solution
        if self.b_unique:
            return _as_ranges(np.stack([solution.b, solution.b], axis=-1))
        if isinstance(b := solution.item("b", "balance"), cp.Variable):
            return self.range_of(b)
        face, (place,) = self._face_of(b)
        return _as_ranges(_range(face, 1.0 * (np.arange(face.centre.size) == place)))

    def range_of(self, expression: cp.Expression) -> Any:
        """The least and the greatest value of an affine expression over all optimal solutions.

        A scalar gives (low, high), and any other shape an array with one more axis for the two.
        Each entry takes two linear programmes in fractions, and an end may be infinite.
        """
        if not isinstance(expression, cp.Expression) or not expression.is_affine():
            raise InvalidProblemError(
                "range_of takes an affine CVXPY expression, such as svm.w[0] or svm.decision(X)."
            )
        expression, result = self.solution.formulation.in_full(expression), self.solution.result
        face, variables = self._points, expression.variables()
        slopes = np.zeros((face.centre.size, expression.size))
        zeros = ((variable, np.zeros(variable.shape)) for variable in variables)
        with exclusive(), result.assigned_to(expression), assigned(zeros):
            at_zero = np.ravel(dense(expression.value), "F")
            for variable, gradient in expression.grad.items():
                if gradient is None:
                    raise InvalidProblemError(f"Write {expression} with linear atoms alone.")
                gradient = np.reshape(dense(gradient), (variable.size, -1))
                np.add.at(slopes, self._face_of(variable)[1], gradient)
        ends = np.array([_range(face, costs) for costs in slopes.T]) + at_zero[:, None]
        return _as_ranges(ends.reshape((*expression.shape, 2), order="F"))

    @cached_property
    def _optimum(self) -> Optimum:
        if (certificate := self.solution.certificate) is None:
            reason = self.solution.result.unproved
            raise NotCertifiedError(f"The solution is not proved, since {reason}.")
        return certificate.optimum

    @cached_property
    def _points(self) -> Face:
        return Face.of_points(self._optimum)

    def _face_of(self, item: Any) -> tuple[Face, Any]:
        """The face on which a variable or a multiplier lies, and its places there."""
        n = self._optimum.x.size
        if (places := self.solution.result.places.get(item.id)) is None:
            raise InvalidProblemError(
                f"{item} was declared with bounds or other attributes, which hide it in the "
                "compiled programme. State them as constraints."
            )
        if isinstance(item, cp.Variable):
            return self._points, places
        return Face.of_multipliers(self._optimum), places - n

    @cached_property
    def _of_w(self) -> _Finding:
        formulation = self.solution.formulation
        if "penalty" not in dict(formulation.replaced):
            return _Finding(True, "proved: ½‖w‖² is strictly convex")
        return self._decided(*formulation.weights)

    @cached_property
    def _of_b(self) -> _Finding:
        if (b := self.solution.item("b", "balance")) is None:
            return _Finding(True, "proved: the model has no free intercept")
        return self._decided(b)

    @cached_property
    def _of_alpha(self) -> _Finding:
        return self._decided(self.solution.item("alpha", "margin"))

    def _decided(self, *items: Any) -> _Finding:
        try:
            faces, places = zip(*map(self._face_of, items), strict=True)
            with _in_fractions() as budget:
                other = faces[0].other_point(np.concatenate(places), budget)
                if other is None:
                    return _Finding(True, "proved in fractions")
                own, is_x = self._optimum, isinstance(items[0], cp.Variable)
                pair = (other, own.y) if is_x else (own.x, other)
                witness = self._solution_at(Optimum.verified(own.program, *pair))
        except NotCertifiedError as error:
            return _Finding(None, str(error))
        return _Finding(False, "proved by a second optimum", witness)

    def _solution_at(self, optimum: Optimum) -> ModifiedSolution:
        result, point = self.solution.result, nearest_floats(np.append(optimum.x, optimum.y))
        assert result.certificate is not None
        values = {key: point[places] for key, places in result.places.items()}
        certificate = replace(result.certificate, optimum=optimum)
        return replace(
            self.solution, result=replace(result, values=values, certificate=certificate)
        )

    def title(self) -> str:
        varying = [name for name, finding in self._findings().items() if finding.value is False]
        if varying:
            return f"The optimum is not unique in {' and '.join(varying)}"
        return "The optimum is unique" if self.proved else "Uniqueness is not fully decided"

    def _findings(self) -> dict[str, _Finding]:
        return {"w": self._of_w, "b": self._of_b, "α": self._of_alpha}

    def report_rows(self) -> Rows:
        words = {True: "unique", False: "not unique", None: "undecided"}
        rows = [
            (f"optimal {name}", f"{words[finding.value]} ({finding.reason})")
            for name, finding in self._findings().items()
        ]
        try:
            rows += self._ranges_shown()
        except NotCertifiedError as error:
            rows.append(("", str(error)))
        return rows

    def _ranges_shown(self) -> Iterator[tuple[str, str]]:
        """Of the weights in which the witness differs, and of b."""
        text, own, other = (
            "any value in [{:.10g}, {:.10g}]".format,
            self.solution,
            self._of_w.witness,
        )
        if other is not None and own.w is not None:
            names = own.formulation.gram.names if own.w.shape == own.problem.X.shape[1:] else None
            for index in np.argwhere(own.w != other.w)[:_MOST_SHOWN].tolist():
                column = f", of {names[index[0]]!r}" if names else ""
                yield f"w{index}{column}", text(*self.range_of(own.item("w")[tuple(index)]))
        if self.b_unique is False and not np.ndim(own.b):
            yield "b", text(*self.b_interval)

    def to_dict(self) -> dict[str, Any]:
        names = ("w_unique", "b_unique", "dual_unique", "proved", "witness")
        reasons = {name: finding.reason for name, finding in self._findings().items()}
        return plain({name: getattr(self, name) for name in names} | {"reasons": reasons})


def range_in_plain(problem: Problem, expression: Any) -> Any:
    """The expression's variables are matched by name with those of a fresh statement."""
    variables = expression.variables() if isinstance(expression, cp.Expression) else []
    formulation = (dual if any(it.name() == "alpha" for it in variables) else primal)(problem)
    own = {it.id: formulation.statement.variables.get(it.name()) for it in variables}
    for variable in variables:
        if (
            not hasattr(variable, "is_stated")
            or getattr(own[variable.id], "shape", 0) != variable.shape
        ):
            raise InvalidProblemError(
                f"{variable.name()} is not a variable of this problem's primal or dual."
            )
    expression = rewritten(
        expression, lambda it: own[it.id] if isinstance(it, cp.Variable) else None
    )
    return ChangedUniqueness(solve(formulation.plus(0))).range_of(expression)


@contextmanager
def _in_fractions() -> Iterator[Budget]:
    try:
        yield Budget(_OPERATIONS)
    except OverBudget, Unproved:
        raise NotCertifiedError("Exploring the optima in fractions would take too long.") from None


def _range(face: Face, costs: Vector) -> Vector:
    if not costs.any():
        return np.zeros(2)
    here = exact_product(costs[None], face.centre)[0]
    with _in_fractions() as budget:
        changes = face.least_change(costs, budget), -face.least_change(-costs, budget)
    return np.array([it if isinstance(it, float) else float(here + it) for it in changes])


def _as_ranges(ends: Any) -> Any:
    return tuple(ends.tolist()) if ends.ndim == 1 else ends
