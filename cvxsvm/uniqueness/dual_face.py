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
        program = _LinearProgram(self)
        for sign in (1, -1):
            coef = program.maximiser(sign * weights)
            if np.abs(coef - own).max() > _ROUNDING * program.unit:
                return coef
        return None

    def ranges(self) -> Matrix:
        form = self.form
        low = high = form.coefficients(self.multipliers)
        rows, program = form.rows[self.movable], _LinearProgram(self)
        least, most = (
            low + np.bincount(rows, program.unit * bound, low.size) for bound in program.bounds
        )
        noise = _ROUNDING * program.unit
        for row in np.unique(rows):
            for sign in (1, -1):  # An earlier vertex has often reached this row's bound already.
                if (most[row] - high[row] if sign > 0 else low[row] - least[row]) > noise:
                    coef = program.maximiser(sign * (rows == row))
                    low, high = np.minimum(low, coef), np.maximum(high, coef)
        # An end that is rounding beside the other one is 0.
        ranges = np.column_stack([low, high])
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


class _LinearProgram:
    """The face for HiGHS, in units of the largest multiplier. Each solve starts from the last."""

    def __init__(self, face: FloatFace) -> None:
        form, movable, N = face.form, face.movable, face.equations
        self._face = face
        self.unit = float(face.multipliers.max()) or float(form.C.min())
        a, positive = face.multipliers[movable], form.signs[movable] > 0
        down, up = a / self.unit, (form.U[movable] - a) / self.unit
        self.bounds = np.where(positive, -down, -up), np.where(positive, up, down)
        self._highs = highspy.Highs()
        self._highs.silent()
        for name, value in _OPTIONS.items():
            self._highs.setOptionValue(name, value)
        zeros, rows = np.zeros(N.shape[0]), sp.csr_array(N)
        self._highs.addVars(movable.size, *self.bounds)
        self._highs.addRows(zeros.size, zeros, zeros, N.nnz, rows.indptr, rows.indices, rows.data)

    def maximiser(self, objective: Vector) -> Vector:
        """β at a vertex that maximises objective·v."""
        face, highs = self._face, self._highs
        highs.changeColsCost(objective.size, np.arange(objective.size), -1.0 * objective)
        highs.run()
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            raise Unsolved("The face of optimal α is too ill-conditioned to explore in floats.")
        a = face.multipliers.copy()
        v = self.unit * np.array(highs.getSolution().col_value)
        a[face.movable] += face.form.signs[face.movable] * v
        return face.form.coefficients(np.clip(a, 0.0, face.form.U))


_OPTIONS = {
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
    "presolve": "off",
    "simplex_strategy": 4,  # Primal: the last vertex is feasible for the next objective.
}
