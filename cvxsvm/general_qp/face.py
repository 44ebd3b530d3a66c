"""All optimal points of a convex QP, and all its multipliers, as polyhedra around one of each.

If (x, y) is optimal, then x + d is optimal iff it is feasible, Pd = 0, and each row with yⱼ ≠ 0
stays tight (Mangasarian, "A simple characterization of solution sets of convex programs", 1988).
And y + d is a multiplier iff Aᵀd = 0, it keeps its signs, and it stays 0 where there is slack.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Mask, Vector
from cvxsvm.arithmetic.rational import ZERO, Budget, OverBudget, Rational, Rationals, rational
from cvxsvm.general_qp.elimination import Elimination, Entries
from cvxsvm.general_qp.homotopy import Unbounded, exact_optimum
from cvxsvm.general_qp.program import Optimum, Program

_NEAR = 2.0**-20  # So short a step meets few constraints, and floats still show it.


@dataclass(frozen=True, eq=False)
class Face:
    """The points `centre` + d with Ad ≤ room, and Ad = 0 in the rows that are marked `tight`."""

    centre: Rationals
    A: sp.csr_array
    room: Rationals
    tight: Mask

    @staticmethod
    def of_points(optimum: Optimum) -> Face:
        program = optimum.program
        face = Face(optimum.x, program.A, optimum.slack, program.is_equality | (optimum.y != 0))
        return face.with_equations(program.P)

    @staticmethod
    def of_multipliers(optimum: Optimum) -> Face:
        program, signed = optimum.program, ~optimum.program.is_equality
        negated = -sp.eye_array(signed.size, format="csr")[signed]
        face = Face(optimum.y, negated, optimum.y[signed], optimum.slack[signed] != 0)
        return face.with_equations(program.A.T)

    def with_equations(self, rows: sp.sparray) -> Face:
        return self._with(rows, np.full(rows.shape[0], ZERO), True)

    def _with(self, rows: sp.sparray, room: Rationals, tight: bool) -> Face:
        return replace(
            self,
            A=sp.vstack([self.A, rows], format="csr"),
            room=np.append(self.room, room),
            tight=np.append(self.tight, np.full(room.size, tight)),
        )

    def least_change(self, costs: Vector, budget: Budget) -> Rational:
        """The least costs·d, which is −∞ if there is none."""
        try:
            return self._cheapest(costs, budget).value
        except Unbounded:
            return -math.inf

    def _cheapest(self, costs: Vector, budget: Budget) -> Optimum:
        n, m = costs.size, self.room.size
        program = Program(sp.csr_array((n, n)), costs, self.A, self.room, self.tight)
        return exact_optimum(program, np.zeros(n), np.zeros(m), budget)

    def other_point(self, places: Indices, budget: Budget) -> Rationals | None:
        """A point that differs from the centre at one of these places. None proves there is none.

        Where the equations leave a place free, two linear programmes tell if the inequalities do.
        """
        face = self
        while (place := face._left_free(places, budget)) is not None:
            unit = sp.csr_array(([1.0], ([0], [place])), shape=(1, self.centre.size))
            size = 1 + abs(float(self.centre[place]))
            for row in (unit, -unit):
                if (step := face._furthest(row, _NEAR * size, budget)).value != 0:
                    with suppress(OverBudget):  # A far point is the better witness.
                        step = face._furthest(row, size, budget)
                    return self.centre + step.x
            face = face.with_equations(unit)
        return None

    def _furthest(self, row: sp.csr_array, reach: float, budget: Budget) -> Optimum:
        return self._with(row, np.array([rational(reach)]), False)._cheapest(
            -row.toarray()[0], budget
        )

    def _left_free(self, places: Indices, budget: Budget) -> int | None:
        """Every d that meets the equations is a combination of one for each unsolved column."""
        equations = self.A[self.tight]
        system = Elimination(Entries.of(equations, budget), budget)
        zeros, columns = np.full(equations.shape[0], ZERO), np.arange(self.centre.size)
        if (unsolved := places[~system.solved_columns[places]]).size:
            return int(unsolved[0])
        for column in np.flatnonzero(~system.solved_columns & system.reaches(places)):
            d, _ = system.solve(zeros, np.where(columns == column, ZERO + 1, ZERO))
            if (moved := places[d[places] != 0]).size:
                return int(moved[0])
        return None
