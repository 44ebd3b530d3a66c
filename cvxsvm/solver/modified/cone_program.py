"""A compiled problem, minimise ½xᵀPx + q·x with Ax + s = b and s in a cone, and its residuals."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Vector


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

    def residuals(self, x: Vector, s: Vector, y: Vector, floor: float) -> Residuals:
        """s must lie in the cone, and y in its dual."""
        Px, size_of_A = self.P @ x, abs(self.A)
        primal, dual = np.abs(self.A @ x + s - self.b), np.abs(Px + self.q + self.A.T @ y)
        gap = abs(s @ y) + np.abs(y) @ primal + np.abs(x) @ dual
        terms = x @ Px + abs(self.q @ x) + abs(self.b @ y)
        return Residuals(
            _largest(primal) / _largest(size_of_A @ np.abs(x), self.b),
            _largest(dual) / _largest(size_of_A.T @ np.abs(y), Px, self.q),
            float(gap / max(terms, floor, 1e-12 * _largest(self.q) * _largest(self.b), 1e-300)),
        )

    def is_refuted_by(self, y: Vector) -> bool:
        """Farkas: with y in the dual cone, Aᵀy = 0 and b·y < 0 leave no feasible x."""
        return bool(_largest(self.A.T @ y) < -1e-6 * self.b @ y)


def _largest(*vectors: Vector) -> float:
    return float(np.abs(np.concatenate(vectors)).max(initial=1e-300))
