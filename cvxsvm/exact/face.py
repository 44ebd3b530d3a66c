"""The polytope of all optimal multipliers, explored by the simplex method in rationals."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Mask
from cvxsvm.arithmetic.rational import (
    ZERO,
    Budget,
    Rationals,
    echelon_form,
    independent_columns,
    over_one_denominator,
    solve_system,
)
from cvxsvm.exact.copies import Copies
from cvxsvm.exact.program import Box, Optimum


class ExactFace:
    """{z in its box: z is as at the optimum off the margin, and has the same w and totals}."""

    def __init__(self, optimum: Optimum, budget: Budget, *, merge: bool = False) -> None:
        """With `merge`, copies of a point are one variable. That is for `ranges`, and it alone."""
        program, form = optimum.program, optimum.program.form
        self._optimum, self._budget = optimum, budget
        # The squared loss makes the dual strictly concave, and the face a point.
        self._margin = margin = np.flatnonzero((optimum.sides == 0) & (not form.loss.smooth))
        self._rows = form.rows[margin]
        self._box, self._z = program.box[margin], optimum.z[margin]
        if merge:
            box, self._copies = self._box, Copies.of(form, margin)
            total = np.abs(optimum.z).sum()  # For a hard margin that is ‖w‖² all over the face.
            self._ends = (
                np.where(box.finite_low, box.low, -total),
                np.where(box.finite_high, box.high, total),
            )
            margin, finite = margin[self._copies.first], np.full(self._copies.first.size, True)
            low, high, self._z = map(self._copies.totals, (*self._ends, self._z))
            self._box = Box(low, high, finite, finite)
        budget.spend(margin.size * program.columns(margin.size))
        equations = program.equations(margin)
        budget.spend(equations.size * min(equations.shape) * program.words)
        self._tableau, self._basis = echelon_form(equations)

    def other_point(self) -> Rationals | None:
        """An optimal z whose row coefficients β differ from the optimum's, if there is one."""
        coefficients = self._optimum.program.coefficients
        own = coefficients(self._optimum.z)
        return next((z for z in self._extremes() if (coefficients(z) != own).any()), None)

    def ranges(self) -> Rationals:
        """The least and the greatest βᵢ of each row."""

        def extreme(chosen: Mask, sign: int) -> Any:
            if self._basis.size < self._z.size:
                self._maximise(np.where(chosen, ZERO + sign, ZERO))
            return self._z[chosen].sum()

        z = self._optimum.z.copy()
        z[self._margin] = ZERO
        ranges = np.repeat(self._optimum.program.coefficients(z)[:, None], 2, axis=1)
        rows, *ends = self._copies.ranges(*self._ends, extreme)
        ranges[rows] += np.column_stack(ends)
        return ranges

    def _extremes(self) -> Iterator[Rationals]:
        """Optimal points among which every βᵢ takes its least and its greatest value."""
        if self._basis.size == self._margin.size:
            return
        for row in np.unique(self._rows):
            for sign in (1, -1):
                self._budget.spend(self._optimum.z.size)
                self._maximise(np.where(self._rows == row, ZERO + sign, ZERO))
                z = self._optimum.z.copy()
                z[self._margin] = self._z
                yield z

    def _maximise(self, objective: Rationals) -> None:
        """Bland's rule, the first index at each choice, cannot cycle. The face is bounded."""
        tableau, basis, box = self._tableau, self._basis, self._box
        while True:
            counted = np.flatnonzero(objective[basis] != 0)
            gains = objective - objective[basis[counted]] @ tableau[counted]
            improves = np.where(
                gains > 0, box.can_rise(self._z), box.can_fall(self._z) & (gains < 0)
            )
            if not improves.any():
                return
            self._budget.spend(tableau.size * self._optimum.program.words + gains.size)
            entering = int(improves.argmax())
            direction = np.full(gains.size, ZERO)
            direction[basis], direction[entering] = -tableau[:, entering], ZERO + 1
            direction *= 1 if gains[entering] > 0 else -1
            steps = box.longest_steps(self._z, direction)
            leaving = min(steps, key=steps.__getitem__)
            self._z = self._z + steps[leaving] * direction
            if leaving != entering:
                position = int((basis == leaving).argmax())
                pivot_row = tableau[position] / tableau[position, entering]
                tableau -= np.outer(tableau[:, entering], pivot_row)
                tableau[position], basis[position] = pivot_row, entering


def other_optimum(optimum: Optimum, budget: Budget) -> Rationals | None:
    """An optimal z with other row coefficients, if there is one.

    A dependence among free multipliers gives one at once. Only without that is the face explored.
    """
    program, z, form = optimum.program, optimum.z, optimum.program.form
    free = np.flatnonzero(
        program.box.can_rise(z) & program.box.can_fall(z) & (not form.loss.smooth)
    )
    free = free[np.unique(form.rows[free], return_index=True)[1]]
    if free.size > 1:
        budget.spend(free.size * program.columns(free.size) * program.words)
        equations = program.equations(free)
        basis = independent_columns(equations)
        if (spare := np.setdiff1d(np.arange(free.size), basis)[:1]).size:
            square = equations[independent_columns(equations[:, basis].T)]
            direction = np.full(z.size, ZERO)
            direction[free[spare]] += 1
            if basis.size:
                direction[free[basis]] = -solve_system(square[:, basis], square[:, spare[0]])
            # The ranks were found modulo a prime, so the direction is checked.
            if not (equations @ over_one_denominator(direction[free])[0]).any():
                steps = (
                    it * min(program.box.longest_steps(z, it * direction).values(), default=1)
                    for it in (1, -1)
                )
                return z + max(steps, key=abs) * direction
    return ExactFace(optimum, budget).other_point()
