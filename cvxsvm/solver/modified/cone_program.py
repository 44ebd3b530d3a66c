"""A compiled problem, minimise ½xᵀPx + q·x with Ax + s = b and s in a cone, and its residuals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import qdldl
import scipy.sparse as sp

from cvxsvm._util.arrays import Mask, Vector
from cvxsvm.arithmetic.ball import TINY
from cvxsvm.solver.backends import Compiled

_MOST_ACTIVE_SETS = 8  # From OSQP's answer, the choice settles in two or three or not at all.
_DAMPING, _PROXIMAL_STEPS = 1e-8, 12  # Half of float64's digits; each step then gains several.
_FARKAS = 1e-6  # How nearly Aᵀy must vanish, beside b·y.
_LEAST_TERMS = 1e-12  # Of |q|·|b|: the gap's denominator where every term is 0.


@dataclass(frozen=True)
class Residuals:
    """How far the optimality conditions are from holding. They are computed, not proved."""

    primal: float  # The largest violation of a constraint, relative to the largest term.
    dual: float  # Likewise for stationarity.
    gap: float  # What those two and complementarity can cost, relative to the objective's terms.

    @property
    def worst(self) -> float:
        return float(np.nan_to_num(np.max([self.primal, self.dual, self.gap]), nan=np.inf))


@dataclass(frozen=True, eq=False)
class ConeProgram:
    P: sp.csc_array  # Both triangles.
    q: Vector
    A: sp.csc_array
    b: Vector

    def residuals(self, x: Vector, s: Vector, y: Vector) -> Residuals:
        """s must lie in the cone, and y in its dual."""
        Px, size_of_A = self.P @ x, abs(self.A)
        primal, dual = np.abs(self.A @ x + s - self.b), np.abs(Px + self.q + self.A.T @ y)
        gap = abs(s @ y) + np.abs(y) @ primal + np.abs(x) @ dual
        terms = x @ Px + abs(self.q @ x) + abs(self.b @ y)
        return Residuals(
            _largest(primal) / _largest(size_of_A @ np.abs(x), self.b),
            _largest(dual) / _largest(size_of_A.T @ np.abs(y), Px, self.q),
            float(gap / max(terms, _LEAST_TERMS * _largest(self.q) * _largest(self.b), TINY)),
        )

    def is_refuted_by(self, y: Vector) -> bool:
        """Farkas: with y in the dual cone, Aᵀy = 0 and b·y < 0 leave no feasible x."""
        return bool(_largest(self.A.T @ y) < -_FARKAS * self.b @ y)


def symmetric(triangle: sp.csc_array) -> sp.csc_array:
    return sp.csc_array(triangle + sp.triu(triangle, 1).T)


def _largest(*vectors: Vector) -> float:
    return float(np.abs(np.concatenate(vectors)).max(initial=TINY))


@dataclass(frozen=True, eq=False)
class QuadraticProgram(ConeProgram):
    """OSQP finds its active constraints, and linear algebra finishes."""

    is_equality: Mask

    @staticmethod
    def of(compiled: Compiled) -> "QuadraticProgram":
        triangle, q, A, b = compiled.matrices()
        P = symmetric(triangle)
        return QuadraticProgram(P, q, sp.csc_array(A), b, np.arange(b.size) < compiled.equalities)

    def judge(self, x: Vector, y: Vector) -> tuple[Vector, Residuals]:
        """y with the right signs, and the residuals of the pair."""
        s = np.where(self.is_equality, 0.0, np.maximum(self.b - self.A @ x, 0.0))
        y = np.where(self.is_equality, y, np.maximum(y, 0.0))
        return y, self.residuals(x, s, y)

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
        damping = _DAMPING * np.concatenate([np.ones(x.size), -np.ones(A.shape[0])])
        factor = qdldl.Solver(sp.csc_matrix(KKT + sp.diags_array(damping)))
        right, point = np.concatenate([-self.q, self.b[active]]), np.concatenate([x, y[active]])
        for _ in range(_PROXIMAL_STEPS):
            point += factor.solve(right - KKT @ point)
        y = np.zeros(y.size)
        y[active] = point[x.size :]
        return point[: x.size], y
