"""The polytope of optimal multipliers in floats, explored by linear programming.

In zⱼ = sⱼaⱼ it is {z + v in the box: v is zero off the margin, and Nv = 0}, where Nv = 0 says that
w and the equalities stay as they are.
"""

from dataclasses import dataclass

import highspy
import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Mask, Matrix, Vector
from cvxsvm.errors import NotCertifiedError
from cvxsvm.exact.copies import Copies
from cvxsvm.problems import StandardForm

_ROUNDING = 1e-9  # Relative to the largest multiplier, a smaller move is none.


@dataclass(frozen=True, eq=False)
class FloatFace:
    form: StandardForm
    multipliers: Vector
    movable: Indices
    equations: sp.csc_array  # N, on the movable constraints.

    @staticmethod
    def of_repeats(form: StandardForm, multipliers: Vector, margin: Indices) -> FloatFace:
        """The moves among copies of one point: the whole face, if the points are independent."""
        points = form.gram.originals()[form.rows[margin]]
        shared = np.bincount(points, minlength=1)[points] > 1
        movable, labels = margin[shared], np.unique(points[shared], return_inverse=True)[1]
        shape = (labels.max(initial=0) + 1, movable.size)
        same_point = sp.csc_array((np.ones(movable.size), (labels, np.arange(movable.size))), shape)
        sums = sp.csc_array(1.0 * form.groups[:, movable])
        return FloatFace(form, multipliers, movable, sp.vstack([same_point, sums], format="csc"))

    def other_point(self) -> Vector | None:
        """A generic linear function of β is constant on the face only if β is."""
        own = self.form.coefficients(self.multipliers)
        if self.movable.size == 0:
            return None
        weights = np.random.default_rng(0).uniform(-1, 1, own.size)[self.form.rows[self.movable]]
        form, movable, unit = self.form, self.movable, _unit(self)
        a, signs = self.multipliers.copy(), form.signs[movable]
        room = np.sort(signs * np.array([-a[movable], form.U[movable] - a[movable]]), axis=0)
        program = _LinearProgram(self.equations, *room / unit)
        for sign in (1, -1):
            a[movable] = self.multipliers[movable] + signs * unit * program.maximiser(
                sign * weights
            )
            coef = form.coefficients(np.clip(a, 0.0, form.U))
            if np.abs(coef - own).max() > _ROUNDING * unit:
                return coef
        return None

    def ranges(self) -> Matrix:
        form, movable, z = self.form, self.movable, self.form.signs * self.multipliers
        copies, unit = Copies.of(form, movable), _unit(self)
        # For a hard margin Σa is ‖w‖² all over the face, and so bounds each multiplier.
        caps = form.signs[movable] * np.minimum(form.U[movable], self.multipliers.sum())
        low, high = np.minimum(caps, 0.0), np.maximum(caps, 0.0)
        start, ends = copies.totals(z[movable]), (copies.totals(low), copies.totals(high))
        room = [(it - start) / unit for it in ends]
        program = _LinearProgram(self.equations[:, copies.first], *room)
        seen = np.zeros((2, start.size))  # The least and the greatest step so far.

        def extreme(chosen: Mask, sign: int) -> float:
            side = int(sign > 0)  # An earlier vertex has often reached this bound already.
            if chosen.sum() == 1 and abs(room[side] - seen[side])[chosen][0] <= _ROUNDING:
                return ends[side][chosen][0]
            step = program.maximiser(sign * chosen)
            seen[:] = np.minimum(seen[0], step), np.maximum(seen[1], step)
            return np.clip(start + unit * step, *ends)[chosen].sum()

        z[movable] = 0.0
        ranges = np.repeat(form.by_row(z)[:, None], 2, axis=1)
        rows, *found = copies.ranges(low, high, extreme)
        ranges[rows] += np.sort(np.column_stack(found))
        # An end that is rounding beside the other one is 0.
        ranges[rows] *= np.abs(ranges[rows]) > _ROUNDING * np.abs(ranges[rows, ::-1])
        return ranges + 0.0

    def doubtful(self, ranges: Matrix) -> Mask:
        """The rows that may be support vectors by rounding alone."""
        form, size = self.form, np.abs(ranges).max(axis=1)[self.form.rows]
        small = size <= _ROUNDING * np.minimum(form.C, self.multipliers.max())
        open_to_doubt = (size > 0) | np.isin(np.arange(form.size), self.movable)
        return form.by_row(1.0 * (small & open_to_doubt)) > 0


class Unsolved(NotCertifiedError):
    """HiGHS gave up on a linear programme."""


def _unit(face: FloatFace) -> float:
    return float(face.multipliers.max()) or float(face.form.C.min())


class _LinearProgram:
    """{v: Nv = 0, low ≤ v ≤ high} for HiGHS. Each solve starts from the last."""

    def __init__(self, N: sp.csc_array, low: Vector, high: Vector) -> None:
        self._highs = highspy.Highs()
        self._highs.silent()
        for name, value in _OPTIONS.items():
            self._highs.setOptionValue(name, value)
        zeros, rows = np.zeros(N.shape[0]), sp.csr_array(N)
        self._highs.addVars(low.size, low, high)
        self._highs.addRows(zeros.size, zeros, zeros, N.nnz, rows.indptr, rows.indices, rows.data)

    def maximiser(self, objective: Vector) -> Vector:
        """A vertex that maximises objective·v."""
        highs = self._highs
        highs.changeColsCost(objective.size, np.arange(objective.size), -1.0 * objective)
        highs.run()
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            raise Unsolved("The face of optimal α is too ill-conditioned to explore in floats.")
        return np.array(highs.getSolution().col_value)


_OPTIONS = {
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
    "presolve": "off",
    "simplex_strategy": 4,  # Primal: the last vertex is feasible for the next objective.
}
