"""A statement compiled by CVXPY once for each size, and then filled with new numbers.

Compiling takes several times longer than OSQP needs for a small piece. But each number that OSQP
receives is a constant times one number of the programme, or just a constant. So the statement is
compiled with all its numbers 1, which shows the constants, and again with the numbers 2, 3, 4, ...,
which shows where each of them goes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Vector
from cvxsvm.formulations.statements import Statement
from cvxsvm.problems import Program
from cvxsvm.solver.backend import Compiled, compile_for_osqp, with_places

LARGEST = 160  # Constraints. Beyond this, compiling is the smaller cost.
WIDEST = 32  # Features, likewise.

State = Callable[[Program, Matrix], Statement]


@dataclass(frozen=True)
class _Shape:
    size: int
    width: int  # The number of features, or 0 where the matrix is K.
    offsets: int
    hard: bool


def filled(
    state: State, program: Program, matrix: Matrix, *, gram: bool
) -> tuple[Statement, Compiled]:
    """`state(program, matrix)` compiled, with idle constraints and features added at the end."""
    n, d = matrix.shape
    shape = _Shape(_padded(n, 32), 0 if gram else _padded(d, 8), program.totals.size, program.hard)
    statement, ones, sources = _template(state, shape)

    numbers = np.zeros(_count(shape))
    one, sums, signs, targets, costs, signed = _parts(numbers, shape)
    s, e = program.signs, program.totals
    one[:], targets[n:] = 1.0, -1.0
    sums[:] = e.sum(), e[0] - e[1] if e.size == 2 else 0.0
    signs[:n], targets[:n], costs[:n] = s, program.targets, program.costs
    signed[:n, :d] = matrix * (np.outer(s, s) if gram else s[:, None])
    return statement, replace(ones, numbers=ones.numbers * numbers[sources])


@lru_cache(maxsize=64)
def _template(state: State, shape: _Shape) -> tuple[Statement, Compiled, Indices]:
    statement, ones = _compiled(state, shape, np.ones(_count(shape)))
    _, counted = _compiled(state, shape, np.arange(1.0, _count(shape) + 1))
    varies = ones.numbers != counted.numbers
    places = np.divide(counted.numbers, ones.numbers, out=np.ones(varies.size), where=varies)
    return statement, with_places(ones), np.rint(places).astype(np.intp) - 1


def _compiled(state: State, shape: _Shape, numbers: Vector) -> tuple[Statement, Compiled]:
    _, (total, difference), s, targets, costs, signed = _parts(numbers, shape)
    totals = [[], [total], [(total + difference) / 2, (total - difference) / 2]][shape.offsets]
    costs = np.full(shape.size, np.inf) if shape.hard else costs
    program = Program(signs=s, targets=targets, costs=costs, totals=np.array(totals))
    if shape.width:
        statement = state(program, signed / s[:, None])
    else:
        statement = state(program, np.maximum(signed, signed.T) / np.outer(s, s))
    return statement, compile_for_osqp(statement.cvxpy_problem)


def _parts(numbers: Vector, shape: _Shape) -> tuple[Vector, Vector, Vector, Vector, Vector, Matrix]:
    """Views of the constant 1, e₀ ± e₁, s, p, C, and the matrix with the signs multiplied in."""
    signs, targets, costs = numbers[3 : 3 + 3 * shape.size].reshape(3, -1)
    signed = numbers[3 + 3 * shape.size :].reshape(shape.size, -1)
    return numbers[:1], numbers[1:3], signs, targets, costs, signed


def _count(shape: _Shape) -> int:
    return 3 + shape.size * (3 + (shape.width or shape.size))


def _padded(count: int, step: int) -> int:
    return -(-count // step) * step
