"""A compiled problem, minimise ½xᵀPx + q·x with Ax + s = b and s in a cone, and its residuals."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import qdldl
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Mask, Vector
from cvxsvm._util.threads import interruptibly
from cvxsvm.arithmetic.ball import TINY
from cvxsvm.errors import InfeasibleError, InvalidProblemError

_MOST_ACTIVE_SETS = 12  # From OSQP's answer, the choice settles in a few rounds or not at all.
_DAMPING, _PROXIMAL_STEPS = 1e-8, 12  # Half of float64's digits; each step then gains several.
_FARKAS = 1e-7  # How nearly a ray's equations must hold, for it to count as evidence.
_LEAST_TERMS = 1e-12  # Of |q|·|b|: the gap's denominator where every term is 0.
_NOTHING = 1e-20  # Of the largest entry of x: what the proximal steps leave of an exact 0.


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
    is_equality: Mask

    @classmethod
    def of(cls, triangle: Any, q: Vector, A: Any, b: Vector, linear: tuple[int, int]) -> Any:
        """`linear` counts the first rows, which are equalities and then inequalities.

        An inequality with an infinite bound becomes 0 ≤ 1, so that every row keeps its place.
        """
        rows, (equalities, inequalities) = np.arange(b.size), linear
        is_linear = rows < equalities + inequalities
        idle = is_linear & (rows >= equalities) & (b == np.inf)
        if np.isinf(b[is_linear & ~idle]).any():
            raise InfeasibleError(
                "The changed problem is infeasible: a bound is infinite, the wrong way."
            )
        A, b = (
            sp.csc_array(sp.diags_array(1.0 * ~idle) @ A if idle.any() else A),
            np.where(idle, 1, b),
        )
        if not all(np.isfinite(part).all() for part in (triangle.data, q, A.data, b)):
            raise InvalidProblemError("A change has an infinite coefficient. Only a bound may be.")
        P = sp.csc_array(triangle + sp.triu(triangle, 1).T)
        return cls(P, q, A, b, rows < equalities)

    def for_solvers(self) -> tuple[sp.csc_matrix, Vector, sp.csc_matrix, Vector]:
        return sp.csc_matrix(sp.triu(self.P, format="csc")), self.q, sp.csc_matrix(self.A), self.b

    def residuals(self, x: Vector, s: Vector, y: Vector) -> Residuals:
        """s must lie in the cone, and y in its dual. A bound that is far off enlarges no size."""
        Px, size_of_A, reached = self.P @ x, abs(self.A), self.b - s
        primal, dual = np.abs(self.b - self.A @ x - s), np.abs(Px + self.q + self.A.T @ y)
        gap = abs(s @ y) + np.abs(y) @ primal + np.abs(x) @ dual
        terms = x @ Px + abs(self.q @ x) + abs(self.b @ y)
        return Residuals(
            _largest(primal) / _largest(size_of_A @ np.abs(x), reached),
            _largest(dual) / _largest(size_of_A.T @ np.abs(y), Px, self.q),
            float(gap / max(terms, _LEAST_TERMS * _largest(self.q) * _largest(reached), TINY)),
        )

    def is_refuted_by(self, y: Vector) -> bool:
        """Farkas: with y in the dual cone, Aᵀy = 0 and b·y < 0 leave no feasible x."""
        return _vanishes(self.A.T, y) and bool(self.b @ y < -_FARKAS * np.abs(self.b) @ np.abs(y))

    def has_ray(self, x: Vector, s: Vector) -> bool:
        """With s in the cone, Px = 0, Ax + s = 0 and q·x < 0 leave no least objective."""
        return _vanishes(self.P, x) and _vanishes(self.A, x, s) and bool(self.q @ x < 0)


def _vanishes(M: Any, x: Vector, s: Vector | float = 0.0) -> bool:
    """Each row of Mx + s counts in its own scale."""
    sizes = abs(M) @ np.full(x.size, _largest(x))
    return bool((np.abs(M @ x + s) <= _FARKAS * sizes)[sizes > 0].all())


def _largest(*vectors: Vector) -> float:
    return float(np.abs(np.concatenate(vectors)).max(initial=TINY))


class QuadraticProgram(ConeProgram):
    """OSQP finds its active constraints, and linear algebra finishes."""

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
            yield np.where(np.abs(x) > _NOTHING * _largest(x), x, 0.0), y
            corrected = self.is_equality | np.where(active, y > 0, self.A @ x > self.b)
            if np.array_equal(corrected, active):
                return
            active = corrected

    @cached_property
    def _KKT(self) -> sp.csr_array:
        KKT = sp.block_array([[self.P, self.A.T], [self.A, None]], format="csr")
        KKT.eliminate_zeros()
        return KKT

    def _on_active_set(self, active: Mask, x: Vector, y: Vector) -> tuple[Vector, Vector]:
        """An equation with one unknown fixes it, and that unknown's own equation fixes its partner.

        What is left may be singular, so take proximal steps from the point that we have.
        """
        KKT, right, n = self._KKT, np.append(-self.q, self.b), x.size
        point, unknown, pairs = np.append(x, y * active), np.append(np.ones(n, bool), active), []

        def solve_for(columns: Indices, rows: Indices) -> None:
            point[columns] = 0.0
            point[columns] = (right[rows] - KKT[rows] @ point) / KKT[rows, columns]

        while (pair := _single_unknowns(KKT, unknown))[0].size:
            solve_for(pair[1], pair[0])
            unknown[np.concatenate(pair)] = False
            pairs.append(pair)
        if (rest := np.flatnonzero(unknown)).size:
            rows, damping = KKT[rest], sp.diags_array(np.where(rest < n, _DAMPING, -_DAMPING))
            factor = interruptibly(partial(qdldl.Solver, sp.csc_matrix(rows[:, rest] + damping)))
            for _ in range(_PROXIMAL_STEPS):
                point[rest] += factor.solve(right[rest] - rows @ point)
        for pair in reversed(pairs):
            solve_for(*pair)
        return point[:n], point[n:]


def _single_unknowns(KKT: sp.csr_array, unknown: Mask) -> tuple[Indices, Indices]:
    """Some equations that have one unknown, and those unknowns. No number comes twice."""
    pattern = sp.csr_array((np.ones(KKT.nnz), KKT.indices, KKT.indptr), KKT.shape)
    single = unknown & (pattern @ (1.0 * unknown) == 1)
    partners = np.where(single, pattern @ (np.arange(unknown.size) * unknown), 0).astype(np.intp)
    rows = np.flatnonzero(single & (~single[partners] | (partners < np.arange(unknown.size))))
    columns, first = np.unique(partners[rows], return_index=True)
    return rows[first], columns
