"""A working set: which multipliers OSQP is given next, and the step that it finds for them.

Neighbours that want to move the same way can be bundled into one variable.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Mask, Matrix, Vector
from cvxsvm.problems import Program
from cvxsvm.solver.iterate import Iterate, project, violations
from cvxsvm.solver.piece import Engine, Piece, solve_piece
from cvxsvm.solver.spaces import Space, averaging

VARIABLES = 96


@dataclass(frozen=True, eq=False)
class Bundles:
    """The members of a bundle have one sign, and share each move in proportion to their weights."""

    members: Indices
    labels: Indices
    weights: Vector

    @staticmethod
    def singles(members: Indices) -> "Bundles":
        return Bundles(members, np.arange(members.size), np.ones(members.size))


def draw(
    program: Program, space: Space, point: Iterate, count: int, generator: np.random.Generator
) -> Bundles:
    """Constraints drawn at random, the worse the likelier, as many pushing f up as down.

    The very worst would be near-copies of each other, and of little use together.
    """
    a, r = point.a, program.residuals(point.g, point.offsets)
    # The primal's best offset may rest on one heavy row and hide its violation. Spread that evenly.
    live = program.equalities * ((violations(program, a, r) > 0) | ((a > 0) & (a < program.caps)))
    r -= live @ (r - program.diagonal * a) / np.abs(live).sum(axis=1).clip(1) @ program.equalities
    violation = violations(program, a, r)
    chances = np.sqrt(np.abs(violation)) / generator.exponential(size=a.size)
    keys = np.where(violation > 0, chances, violation)
    rising = np.where(violation > 0, r > program.diagonal * a, a == 0)
    upward = rising == (program.signs > 0)
    sides = [group & side for group in program.groups for side in (upward, ~upward)]
    sides = sides or [np.ones(a.size, bool)]
    drawn = [_highest(keys, side, count // len(sides)) for side in sides]
    leaders = np.concatenate([part[: VARIABLES // len(sides)] for part in drawn])
    others = np.concatenate([part[VARIABLES // len(sides) :] for part in drawn])
    others = others[violation[others] > 0]
    if others.size == 0:
        return Bundles.singles(leaders)

    # Each of the others follows the nearest leader with its sign and its direction.
    kinds = 2 * rising + upward
    products = space.block(np.concatenate([leaders, others]), leaders)
    closeness = products[leaders.size :] - products.diagonal() / 2
    nearest = np.where(kinds[others, None] == kinds[leaders], closeness, -np.inf).argmax(axis=1)
    led = kinds[others] == kinds[leaders[nearest]]
    members = np.concatenate([leaders, others[led]])
    room = np.where(np.isinf(program.caps), np.abs(violation), program.caps - a)
    weights = np.where(rising, room, a)[members]
    labels = np.concatenate([np.arange(leaders.size), nearest[led]])
    return Bundles(members, labels, np.where(weights > 0, weights, 1.0))


def _highest(keys: Vector, among: Mask, count: int) -> Indices:
    members = np.flatnonzero(among)
    if members.size > count:
        members = members[np.argpartition(-keys[members], count)[:count]]
    return members[np.argsort(-keys[members])]


def _among_bundles(K: Matrix, mean: sp.csc_array) -> Matrix:
    rough = K.dtype == np.float32
    if mean.shape[0] < len(K):
        mean = mean.astype(K.dtype)
        K = mean @ (mean @ K).T
    if rough:  # A ridge keeps it semidefinite, and only shortens the step.
        K = (K + K.T).astype(np.float64) / 2
        K.flat[:: len(K) + 1] *= 1 + 2e-5
    return K


def step_on(
    program: Program, space: Space, point: Iterate, bundles: Bundles, side: str, engine: Engine
) -> tuple[Iterate, float]:
    """Solve for the bundles. Also returns the share of them that end between their bounds."""
    members, labels = bundles.members, bundles.labels
    a, caps, diagonal = point.a[members], program.caps[members], program.diagonal[members]
    mean = averaging(labels, bundles.weights)
    shares, count = mean.data, mean.shape[0]

    # A bundle's variable is 0 where its first member reaches 0, and stands at `now`.
    now, room = np.full((2, count), np.inf)
    np.minimum.at(now, labels, a / shares)
    np.minimum.at(room, labels, (caps - a) / shares)
    s = np.sign(mean @ program.signs[members])
    K = _among_bundles(space.block(members), mean)
    K.flat[:: count + 1] += np.bincount(labels, diagonal * shares**2)
    slope = mean @ (program.residuals(point.g, point.offsets)[members] - diagonal * a)
    # The other multipliers' part of f moves into the targets, and their mass out of the totals.
    part = Program(
        signs=s, targets=slope + s * (K @ (s * now)), costs=now + room, totals=program.totals
    )
    part = replace(part, totals=part.equalities @ now)
    piece = solve_piece(side, engine, part, K=K, start=Piece(now, np.zeros_like(point.offsets)))
    if piece is None:
        return point, 1.0

    # OSQP's iterates lie just off the bounds that they stand for.
    near = 1e-3 * np.minimum(part.caps, np.abs(piece.a).max())
    new = np.where(piece.a < near, 0.0, np.where(piece.a > part.caps - near, part.caps, piece.a))
    new = project(part, new)
    free_share = float(np.mean((new > 0) & (new < part.caps)))

    # An inexact answer may overshoot, so go no further than the dual keeps rising.
    move = new - now
    rise, curvature = slope @ move, (s * move) @ K @ (s * move)
    if not rise > 0:
        return point, 1.0
    change = shares * (move if 2 * rise > curvature else move * rise / curvature)[labels]
    moved, dust = a + change, 1e-12 * np.abs(change)
    multipliers = point.a.copy()
    multipliers[members] = np.where(moved <= dust, 0.0, np.where(moved > caps - dust, caps, moved))
    d_w = space.combine(program.signs * (multipliers - point.a))
    g = point.g + space.values(d_w)
    return Iterate(multipliers, point.w + d_w, g, program.best_offsets(g)), free_share
