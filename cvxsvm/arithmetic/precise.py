"""Arrays of numbers with more bits than a float: rationals, which are exact, or Arb's balls.

Both live in NumPy arrays of objects, and mix: what is rational stays so until it meets a ball.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import flint
import numpy as np
from numpy.typing import NDArray

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Points, dense
from cvxsvm._util.deadline import check_time
from cvxsvm._util.threads import ForkSafeLock
from cvxsvm.arithmetic.ball import TINY, UNIT_ROUNDOFF, Ball, round_up
from cvxsvm.arithmetic.rational import (
    ZERO,
    Rationals,
    nearest_floats,
    over_one_denominator,
    whole_numbers,
)

type Precise = NDArray[np.object_]
type Numbers = Callable[[Any], Precise]  # `exact` or `balls`.

_DIGIT = 16  # Bits. Floats then sum 2²¹ products of two digits exactly.
_AT_ONCE = 10_000  # Neither Ctrl-C nor the time limit is seen during so many calls of Arb.
_MOST_TERMS = 2 ** (53 - 2 * _DIGIT)
_LOCK = ForkSafeLock()


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Arb's precision is one setting for the whole process."""
    with _LOCK, flint.ctx.workprec(bits):
        yield


def balls(values: Any) -> Precise:
    """Floats or rationals as Arb's balls."""
    return np.frompyfunc(flint.arb, 1, 1)(dense(values))


def exact(values: Points) -> Rationals:
    """A table of floats as the fractions that they are."""
    whole, unit = whole_numbers(dense(values))
    return whole * unit


def each(method: str, values: Precise) -> Precise:
    """One of Arb's functions, such as "exp", of each entry."""
    results = np.empty(values.size, object)
    for start in range(0, values.size, _AT_ONCE):
        check_time()
        results[start : start + _AT_ONCE] = list(
            map(getattr(flint.arb, method), values.flat[start : start + _AT_ONCE])
        )
    return results.reshape(values.shape)


def matrix_times(A: Precise, B: Precise) -> Precise:
    """A @ B, exactly if both are rational."""
    rational_only = not any(isinstance(next(it.flat, 0), flint.arb) for it in (A, B))
    check_time()
    kind = flint.fmpq_mat if rational_only else flint.arb_mat
    product = kind(*A.shape, A.ravel().tolist()) * kind(*B.shape, B.ravel().tolist())
    return np.fromiter(product.entries(), object).reshape(len(A), B.shape[1])


def rounded(values: Any) -> Ball:
    """The nearest floats, and how far they may be off. A rational 0 stays exact."""
    values = np.array(values, object)
    if flint.arb not in set(map(type, values.flat)):
        mid = nearest_floats(values)
        return Ball(mid[()], ((UNIT_ROUNDOFF * np.abs(mid) + TINY) * values.astype(bool))[()])
    mid = values.astype(float)
    errors = each("abs_upper", np.array(balls(values) - balls(mid), object)).astype(float)
    return Ball(mid[()], round_up(errors))


def exact_product(A: Points, x: Rationals) -> Rationals:
    """A @ x for floats A, with no rounding, at the speed of float products.

    Both are cut into whole digits of 16 bits, whose products floats sum exactly (Ozaki, Ogita,
    Oishi and Rump, "Error-free transformations of matrix multiplication", 2012).
    """
    if x.size > _MOST_TERMS:
        half = x.size // 2
        return exact_product(A[:, :half], x[:half]) + exact_product(A[:, half:], x[half:])
    rest = A.data.copy() if sp.issparse(A) else np.array(A, order="K")
    if not (x.any() and rest.any()):
        return np.full(A.shape[0], ZERO)
    numerators, unit = over_one_denominator(x)
    digits = _digits([int(it) for it in numerators])

    # The digit of A at place k is worth 2^(16k).
    products = {}
    while largest := max(rest.max(), -rest.min()):
        check_time()
        place = (int(np.frexp(largest)[1]) - 1) // _DIGIT
        digit = np.trunc(np.ldexp(rest, -_DIGIT * place))
        rest -= np.ldexp(digit, _DIGIT * place)
        matrix = type(A)((digit, A.indices, A.indptr), A.shape) if sp.issparse(A) else digit
        products[place] = (matrix @ digits).astype(np.int64)
    least, width = min(products), digits.shape[1]
    sums = np.zeros((A.shape[0], max(products) - least + width), np.int64)
    for place, product in products.items():
        sums[:, place - least : place - least + width] += product
    return _whole_numbers(sums) * (unit * flint.fmpq(2) ** (_DIGIT * least))


def _digits(numbers: list[int]) -> NDArray[np.float64]:
    """One row a number, the lowest digit first, each with the number's sign."""
    count = max(map(int.bit_length, numbers)) // _DIGIT + 1
    data = b"".join(abs(number).to_bytes(2 * count, "little") for number in numbers)
    signs = np.array([-1.0 if number < 0 else 1.0 for number in numbers])
    return np.frombuffer(data, "<u2").reshape(-1, count) * signs[:, None]


def _whole_numbers(sums: NDArray[np.int64]) -> Rationals:
    """Σ sums[:, k]·2^(16k). Every fourth of them, made positive, fills the words of one integer."""
    total = np.zeros(len(sums), object)
    for k in range(min(4, sums.shape[1])):
        words = np.vstack([sums[:, k::4], np.zeros_like(sums[:1, k::4])]) + 2**62
        numbers = np.array(
            [int.from_bytes(row.tobytes(), "little") for row in words.astype("<u8")], object
        )
        total += (numbers[:-1] - numbers[-1]) << _DIGIT * k
    return total
