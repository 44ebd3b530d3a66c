"""A convex quadratic programme, and the proof that a point solves it:

    minimise ½xᵀPx + q·x + constant   subject to   Ax + s = b,

where s = 0 in the equalities and s ≥ 0 in the other rows. Each float stands for the fraction that
it is. If P is semidefinite, a feasible x is optimal whenever some y has

    Px + q + Aᵀy = 0,    and in each inequality    yⱼ ≥ 0 and yⱼsⱼ = 0.

These are the Karush–Kuhn–Tucker conditions. They are tested exactly, so this file and the
arithmetic that it calls are all that a changed problem's bounds rest on.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cvxsvm._util.arrays import Mask, Vector
from cvxsvm.arithmetic.ball import gamma_n
from cvxsvm.arithmetic.eigenvalues import eigenvalue_floor, is_exactly_semidefinite
from cvxsvm.arithmetic.precise import exact_product
from cvxsvm.arithmetic.rational import ZERO, Rational, Rationals, rational, rationals


class Unproved(Exception):
    """The proof failed, for the reason given. It never reaches a user."""


@dataclass(frozen=True, eq=False)
class Program:
    P: sp.csr_array  # Both triangles.
    q: Vector
    A: sp.csr_array
    b: Rationals
    is_equality: Mask
    constant: float = 0.0

    @cached_property
    def is_convex(self) -> bool:
        """True only if it is proved, for each block of P in turn."""
        P = self.P
        if (P != P.T).nnz or (P.diagonal() < 0).any():
            return False
        labels = connected_components(P != 0, directed=False)[1]
        for label in np.flatnonzero(np.bincount(labels) > 1):
            block = P[labels == label][:, labels == label].toarray()
            least = eigenvalue_floor(block, 2 * gamma_n(len(block) + 4) * block.trace())
            if (least is None or least < 0) and not is_exactly_semidefinite(block):
                return False
        return True

    def is_refuted_by(self, y: Rationals) -> bool:
        """Farkas: whether these multiples of the constraints add up to 0 ≤ a negative number."""
        signed = bool((y[~self.is_equality] >= 0).all())
        return signed and not exact_product(self.A.T.tocsr(), y).any() and self.b @ y < 0

    def is_ray(self, direction: Rationals) -> bool:
        """Whether a feasible point stays so along it, while the objective falls without end."""
        rise = exact_product(self.A, direction)
        stays = not (rise[self.is_equality].any() or (rise > 0).any())
        flat = not exact_product(self.P, direction).any()
        return stays and flat and rationals(self.q) @ direction < 0


@dataclass(frozen=True, eq=False)
class Optimum:
    """A point, with multipliers that prove it optimal."""

    program: Program
    x: Rationals
    y: Rationals
    slack: Rationals
    value: Rational

    @staticmethod
    def verified(program: Program, x: Rationals, y: Rationals) -> Optimum:
        if not program.is_convex:
            raise Unproved("a quadratic term, as it was rounded, is not proved to be convex")
        q, Px, inequality = rationals(program.q), exact_product(program.P, x), ~program.is_equality
        s = program.b - exact_product(program.A, x)
        feasible = not s[program.is_equality].any() and (s >= 0).all()
        stationary = not (Px + q + exact_product(program.A.T.tocsr(), y)).any()
        signed = (y[inequality] >= 0).all()
        complementary = not ((y != 0) & (s != 0)).any()
        if not (feasible and stationary and signed and complementary):
            raise Unproved("the point that was found does not meet the optimality conditions")
        # By those conditions xᵀPx = −q·x − b·y, which spares products of two long fractions.
        value = (q @ x - program.b @ y + ZERO) / 2 + rational(program.constant)
        return Optimum(program, x, y, s, value)
