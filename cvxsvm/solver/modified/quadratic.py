"""A changed problem that is still a QP: OSQP finds the active constraints, and we finish."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import qdldl
import scipy.sparse as sp

from cvxsvm._util.arrays import Mask, Vector
from cvxsvm.solver.backend import Compiled
from cvxsvm.solver.modified.cone_program import ConeProgram, Residuals

_MOST_ACTIVE_SETS = 8


@dataclass(frozen=True, eq=False)
class QuadraticProgram(ConeProgram):
    is_equality: Mask

    @staticmethod
    def of(compiled: Compiled) -> "QuadraticProgram":
        triangle, q, A, b = compiled.matrices()
        P = sp.csc_array(triangle + sp.triu(triangle, 1).T)
        return QuadraticProgram(P, q, sp.csc_array(A), b, np.arange(b.size) < compiled.equalities)

    def judge(self, x: Vector, y: Vector, floor: float) -> tuple[Vector, Residuals]:
        """y with the right signs, and the residuals of the pair."""
        s = np.where(self.is_equality, 0.0, np.maximum(self.b - self.A @ x, 0.0))
        y = np.where(self.is_equality, y, np.maximum(y, 0.0))
        return y, self.residuals(x, s, y, floor)

    def finished(self, x: Vector, y: Vector) -> Iterator[tuple[Vector, Vector]]:
        """Hold the active constraints as equalities, solve, and correct the choice."""
        active = self.is_equality | (y > self.b - self.A @ x)
        for _ in range(_MOST_ACTIVE_SETS):
            x, y = self._on_active_set(active, x, y)
            yield x, y
            corrected = self.is_equality | np.where(active, y > 0, self.A @ x > self.b)
            if np.array_equal(corrected, active):
                return
            active = corrected

    def _on_active_set(self, active: Mask, x: Vector, y: Vector) -> tuple[Vector, Vector]:
        """The KKT system may be singular, so take proximal steps from the point that we have."""
        A = sp.csr_array(self.A)[active]
        KKT = sp.block_array([[self.P, A.T], [A, None]], format="csc")
        damping = 1e-8 * np.concatenate([np.ones(x.size), -np.ones(A.shape[0])])
        factor = qdldl.Solver(sp.csc_matrix(KKT + sp.diags_array(damping)))
        right, point = np.concatenate([-self.q, self.b[active]]), np.concatenate([x, y[active]])
        for _ in range(12):
            point += factor.solve(right - KKT @ point)
        y = np.zeros(y.size)
        y[active] = point[x.size :]
        return point[: x.size], y
