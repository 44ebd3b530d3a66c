"""An active-set method on the dual in Arb's high precision, for kernels that floats cannot resolve
(Scheinberg, "An efficient implementation of an active set method for SVMs", 2006).

In zⱼ = sⱼaⱼ the dual's slopes are τ − θ, and its Hessian is H = K + σ² + diag(d). The constraints
of the basis have slope 0. A step moves one other multiplier up its slope while the basis follows,
so as to stay on the margin and keep the equalities. If its slope reaches 0 it joins the basis; if a
multiplier of the basis reaches a bound first, that one leaves. Dependent rows have no curvature, so
they never join, and no rank has to be decided.

The balls' radii are ignored here. The certificate judges the result.
"""

from typing import Any

import flint
import numpy as np

from cvxsvm._util.arrays import Indices, Mask
from cvxsvm.arithmetic.precise import Precise, balls, each
from cvxsvm.solver.monitor import Monitor

_MOST_STEPS = 30  # For each constraint. Starting from nothing takes about five.
NO_BOUND = 1e290  # Stands for infinite room, with which Arb does not compute.
_GROWTH = 16  # Free slots that are added at a time.


def maximise(
    H: Precise,
    groups: Mask,
    tau: Precise,
    down: Precise,
    up: Precise,
    tolerance: float,
    monitor: Monitor,
) -> tuple[Precise, Indices, list[Any]]:
    """Move z by at most `down` and `up` until no slope that it can follow exceeds `tolerance`.

    Returns the move, which bound each multiplier ends on (−1, +1, or 0 for neither), and θ.
    """
    room = np.array([down, up])
    is_open = room.astype(float) > 0
    move, values = balls(np.zeros(tau.size)), tau.astype(float)
    # Each group is led by a free multiplier, or else by the one that most wants to rise.
    rank = np.where(is_open[1], np.argsort(np.argsort(values)), -1 - np.argsort(np.argsort(values)))
    rank += 2 * tau.size * is_open.all(axis=0)
    leaders = [int(np.flatnonzero(members)[rank[members].argmax()]) for members in groups]
    basis, theta = _Basis(H, groups, leaders), _column(tau[leaders])
    slopes = _column(tau) - basis.offset_columns * theta

    for _ in range(_MOST_STEPS * tau.size):
        values = np.array(slopes.entries(), object).astype(float)
        violations = np.abs(values) * is_open[1 * (values > 0), np.arange(tau.size)]
        violations[basis.members] = 0.0
        if violations.max() <= tolerance or monitor.expired:
            break
        # The multiplier with most to gain, were only its own bound to stop it.
        curvatures = np.maximum(basis.curvatures.astype(float), 0.0)
        lengths = np.fmin(
            violations / curvatures, room[1 * (values > 0), np.arange(tau.size)].astype(float)
        )
        j = int(
            np.where(violations > tolerance, np.sqrt(violations) * np.sqrt(lengths), -1.0).argmax()
        )
        sign = 1 if values[j] > 0 else -1
        solved, change = basis.follow(j)
        moving, direction = basis.direction(solved, j, sign)

        sides = 1 * (direction.astype(float) > 0)
        steps = each("mid", room[sides, moving] / abs(direction))
        blocking, curvature = int(steps.astype(float).argmin()), change[j, 0].mid()
        # Steps that are equal as floats are told apart in full precision.
        ties = np.flatnonzero(steps.astype(float) == float(steps[blocking]))
        blocking = min(ties.tolist(), key=steps.item)
        best: Any = (abs(slopes[j, 0]) / curvature).mid() if curvature > 0 else None
        joins = best is not None and best < steps[blocking]
        step = best if joins else steps[blocking]
        if not joins and room[sides[blocking], moving[blocking]] > NO_BOUND / 2:
            break  # There is no optimum, or none that these bits can see.
        move[moving] = each("mid", move[moving] + step * direction)
        room[:, moving] = np.array([down[moving] + move[moving], up[moving] - move[moving]])
        is_open[1 - sides, moving] |= bool(step > 0)
        slopes = (slopes - change * (sign * step)).mid()
        theta = (theta - basis.offset_part(solved) * (sign * step)).mid()
        monitor.newton_steps += 1
        if joins:
            basis.add(j, solved, change)
            continue
        k, side = int(moving[blocking]), sides[blocking]
        move[k], is_open[side, k] = up[k] if side else -down[k], False
        room[side, k] = flint.arb(0)
        if k != j and (group := basis.remove(k, j)) is not None:  # j leads in its place.
            theta[group, 0] += slopes[j, 0]
            slopes = (slopes - _column(1.0 * groups[group]) * slopes[j, 0]).mid()
    return move, 1 * ~is_open[1] - ~is_open[0], theta.entries()


def _column(values: Any) -> Any:
    return flint.arb_mat(len(values), 1, np.asarray(values).tolist())


class _Basis:
    """The inverse of [[0, A], [Aᵀ, H]] on the basis. The offsets have the first slots; a slot that
    is not in use has zeros."""

    def __init__(self, H: Precise, groups: Mask, members: list[int]) -> None:
        self._H, self._groups, self._count = H, groups, len(groups)
        self.offset_columns = flint.arb_mat(len(H), len(groups), (1.0 * groups.T).ravel().tolist())
        self._rebuild(members)

    def _rebuild(self, members: list[int]) -> None:
        A = 1.0 * self._groups.astype(object)
        corner = np.zeros((self._count, self._count))
        system = np.block(
            [[corner, A[:, members]], [A[:, members].T, self._H[np.ix_(members, members)]]]
        )
        identity = flint.arb_mat(np.eye(len(system)).tolist())
        inverse = (
            flint.arb_mat(system.tolist()).solve(identity, algorithm="approx")
            if members
            else identity
        )
        self._slots = np.array([-2] * self._count + members, np.intp)  # −2: an offset. −1: unused.
        columns = np.hstack([A.T, self._H[:, members]])
        solved = (
            np.array(
                (flint.arb_mat(*columns.shape, columns.ravel().tolist()) * inverse).entries(),
                object,
            )
            if members
            else columns
        )
        # Of the dual, as each multiplier moves and the basis follows.
        self.curvatures = self._H.diagonal() - (solved.reshape(columns.shape) * columns).sum(axis=1)
        self._grow(inverse.entries(), columns)

    def _bend(self, column: Any, pivot: Any) -> None:
        entries = np.array(column.entries(), object)
        self.curvatures = each("mid", self.curvatures + entries * entries * (1 / pivot))

    def _grow(self, inverse: list[Any], columns: Precise) -> None:
        size = self._slots.size
        padded = np.pad(
            np.array(inverse, object).reshape(size, size), (0, _GROWTH), constant_values=0.0
        )
        self._inverse = flint.arb_mat(padded.tolist())
        self._columns = flint.arb_mat(
            np.pad(columns, ((0, 0), (0, _GROWTH)), constant_values=0.0).tolist()
        )
        self._slots = np.append(self._slots, np.full(_GROWTH, -1))

    @property
    def members(self) -> Indices:
        return self._slots[self._slots >= 0]

    def follow(self, j: int) -> tuple[Any, Any]:
        """When zⱼ rises by 1: how far each slot falls, and how far each slope does."""
        if not (self._slots == -1).any():
            self._grow(self._inverse.entries(), np.array(self._columns.tolist(), object))
        border = np.where(self._slots >= 0, self._H[j, self._slots.clip(0)], 0.0)
        border[: self._count] = 1.0 * self._groups[:, j]
        solved = (self._inverse * _column(border)).mid()
        return solved, _column(self._H[j]) - self._columns * solved

    def offset_part(self, solved: Any) -> Any:
        return _column([solved[k, 0] for k in range(self._count)])

    def direction(self, solved: Any, j: int, sign: int) -> tuple[Indices, Precise]:
        """The multipliers that move, and how fast."""
        speeds, members = np.array(solved.entries(), object)[self._slots >= 0], self.members
        moves = speeds.astype(float) != 0
        for group in self._groups:  # The only member of another group stays, but for rounding.
            moves &= ~group[members] | group[j] | (group[members].sum() > 1)
        return np.append(members[moves], j), np.append(speeds[moves], flint.arb(-1)) * -sign

    def add(self, j: int, solved: Any, change: Any) -> None:
        slot, curvature = int((self._slots == -1).argmax()), change[j, 0].mid()
        self._bend(change, -curvature)
        solved[slot, 0], self._slots[slot] = -1, j
        self._inverse = (self._inverse + solved * (solved.transpose() / curvature)).mid()
        for row, value in enumerate(self._H[j]):
            self._columns[row, slot] = value

    def remove(self, k: int, entering: int) -> int | None:
        """If k was the last of its group, `entering` replaces it, and the group is returned."""
        for group, members in enumerate(self._groups):
            if members[k] and members[self.members].sum() == 1:
                self._rebuild([entering if it == k else it for it in self.members.tolist()])
                return group
        slot, size = int((self._slots == k).argmax()), self._slots.size
        column = _column([self._inverse[row, slot] for row in range(size)])
        self._bend(self._columns * column, column[slot, 0])
        self._inverse = (self._inverse - column * (column.transpose() / column[slot, 0])).mid()
        for other in range(size):
            self._inverse[other, slot] = self._inverse[slot, other] = 0
        self._slots[slot] = -1
        return None
