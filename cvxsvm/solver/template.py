"""A statement compiled by CVXPY once for each size, and then filled with new numbers.

Compiling takes several times longer than OSQP needs for a small subproblem. But each number that
OSQP receives is a constant times one number of the programme, or just a constant. So the statement
is compiled with all its numbers 1, which shows the constants, and again with the numbers 2, 3,
4, ..., which shows where each of them goes. A template is used only if, on random numbers, it then
gives what CVXPY gives.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector, dense
from cvxsvm.formulations.statements import Statement
from cvxsvm.problems import QP
from cvxsvm.problems.losses import Loss
from cvxsvm.solver.backends import Compiled, compile_for_osqp, with_places

LARGEST, _WIDEST = (
    160,
    128,
)  # Constraints and features. Beyond these, compiling is the smaller cost.
_STEP, _NARROW_STEP = 32, 8  # Sizes are padded to these, so that a few templates serve all.
_SAME = 1e-12  # Relatively: the two routes round differently.

State = Callable[[QP, Matrix], Statement]


@dataclass(frozen=True)
class _Shape:
    size: int
    width: int  # The number of features, or 0 where the matrix is K.
    offsets: int
    loss: Loss

    @property
    def count(self) -> int:
        return 3 + self.size * (3 + (self.width or self.size))

    def parts(self, numbers: Vector) -> tuple[Vector, Vector, Vector, Vector, Vector, Matrix]:
        """Views of the number 1, e₀ ± e₁, s, p, C, and the matrix with the signs multiplied in."""
        signs, targets, C = numbers[3 : 3 + 3 * self.size].reshape(3, -1)
        signed = numbers[3 + 3 * self.size :].reshape(self.size, -1)
        return numbers[:1], numbers[1:3], signs, targets, C, signed


def compiled(state: State, qp: QP, matrix: Points, *, gram: bool) -> tuple[Statement, Compiled]:
    """`state(qp, matrix)` compiled, perhaps with idle constraints and features added at the end."""
    n, d = matrix.shape
    width = 0 if gram else d + -d % (_STEP if d > _STEP else _NARROW_STEP)
    shape = _Shape(n + -n % _STEP, width, qp.rhs.size, qp.loss)
    if n > LARGEST or width > _WIDEST or qp.loss.smooth or not (found := _template(state, shape)):
        statement = state(qp, matrix)
        return statement, with_places(compile_for_osqp(statement.cvxpy_problem))
    statement, ones, sources = found
    numbers = _numbers(shape, qp, dense(matrix))
    return statement, replace(ones, numbers=ones.numbers * numbers[sources])


@lru_cache(maxsize=64)
def _template(state: State, shape: _Shape) -> tuple[Statement, Compiled, Indices] | None:
    random = np.random.default_rng(0).uniform(0.5, 2.0, shape.count)
    shape.parts(random)[2][:] = np.resize([1.0, -1.0, -1.0], shape.size)
    data = [_data(shape, it) for it in (np.ones(shape.count), np.arange(shape.count) + 1.0, random)]
    stated = [state(*it) for it in data]
    ones, counted, direct = (compile_for_osqp(it.cvxpy_problem) for it in stated)
    if not (ones.has_pattern_of(counted) and ones.has_pattern_of(direct)):
        return None
    varies = (ones.numbers != counted.numbers) & (ones.numbers != 0)
    places = np.divide(counted.numbers, ones.numbers, out=np.ones(varies.size), where=varies)
    sources = np.clip(np.rint(places), 1, shape.count).astype(np.intp) - 1
    filled = ones.numbers * _numbers(shape, *data[2])[sources]
    if not np.allclose(filled, direct.numbers, rtol=_SAME, atol=0):
        return None
    return stated[0], replace(with_places(ones), is_template=True), sources


def _numbers(shape: _Shape, qp: QP, matrix: Matrix) -> Vector:
    numbers, (n, d), s, e = np.zeros(shape.count), matrix.shape, qp.signs, qp.rhs
    one, sums, signs, targets, C, signed = shape.parts(numbers)
    one[:], targets[n:] = 1.0, -1.0
    sums[:] = e.sum(), e[0] - e[1] if e.size == 2 else 0.0
    signs[:n], targets[:n], C[:n] = s, qp.targets, qp.C
    signed[:n, :d] = matrix * (s[:, None] if shape.width else np.outer(s, s))
    return numbers


def _data(shape: _Shape, numbers: Vector) -> tuple[QP, Matrix]:
    """The inverse of `_numbers`."""
    _, (total, difference), s, targets, C, signed = shape.parts(numbers)
    rhs = [[], [total], [(total + difference) / 2, (total - difference) / 2]][shape.offsets]
    qp = QP(signs=s, targets=targets, C=C, rhs=np.array(rhs), loss=shape.loss)
    return qp, signed / s[:, None] if shape.width else np.maximum(signed, signed.T) / np.outer(s, s)
