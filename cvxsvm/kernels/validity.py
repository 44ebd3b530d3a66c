"""Mercer's condition on a sample: is the Gram matrix symmetric and positive semidefinite?"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import scipy

from cvxsvm._util.arrays import Matrix, Vector, dense, read_only
from cvxsvm._util.display import Reportable, Rows, plain, show_vector
from cvxsvm._util.limits import require_memory
from cvxsvm._util.validation import as_points
from cvxsvm.arithmetic.ball import TINY, UNIT_ROUNDOFF, Ball, matrix_product, round_up
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels.base import Kernel, Precomputed
from cvxsvm.kernels.functions import FromFunction

_TESTS = {
    "symmetry": "symmetry",
    "diagonal": "diagonal",
    "cauchy_schwarz": "Cauchy–Schwarz",
    "positive_semidefinite": "semidefinite",
}


@dataclass(frozen=True, eq=False)
class Witness:
    """Why a matrix K is not a Gram matrix.

    Args:
        test: "symmetry", "diagonal", "cauchy_schwarz" or "positive_semidefinite".
        rows: the rows of the sample that take part.
        vector: v, one entry a row of the sample, with vᵀKv < 0. None for symmetry.
        value: vᵀKv; for symmetry, Kᵢⱼ − Kⱼᵢ.
        sentence: the failure in words.
    """

    test: str
    rows: tuple[int, ...]
    vector: Vector | None
    value: float
    sentence: str

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True, eq=False, repr=False)
class Validity(Reportable):
    """What `validate` found. A failure is a proof; a pass holds on this sample only."""

    size: int
    allowance: float  # The rounding granted to each Kᵢⱼ, as a part of √(KᵢᵢKⱼⱼ).
    witness: Witness | None

    @property
    def ok(self) -> bool:
        return self.witness is None

    def __bool__(self) -> bool:
        return self.ok

    def title(self) -> str:
        if self.witness is None:
            return f"Valid on this sample only ({self.size:,} points)"
        return f"Not a kernel: the {_TESTS[self.witness.test]} test fails"

    def report_rows(self) -> Rows:
        rows: Rows = []
        for test, label in _TESTS.items():
            if self.witness is not None and test == self.witness.test:
                return [*rows, (label, f"fails: {self.witness}")]
            rows.append((label, "holds"))
        caveat = (
            f"These hold to within a relative rounding of {self.allowance:.0e} in each value. "
            "They prove nothing about other points."
        )
        return [*rows, ("", caveat)]

    def to_dict(self) -> dict[str, Any]:
        witness = None if self.witness is None else asdict(self.witness)
        return plain(
            {"ok": self.ok, "size": self.size, "allowance": self.allowance, "witness": witness}
        )


def validate(kernel: Any, X: Any = None) -> Validity:
    """Test symmetry, the diagonal, Cauchy–Schwarz and semidefiniteness, up to the first failure.

    A violation that rounding could explain is not a failure.

    Args:
        kernel: a kernel object or a callable k(A, B); or a matrix, which is tested as it is.
        X: the sample to test a kernel on, one point a row. Leave it out for a matrix.
    """
    K = _gram(kernel, X)
    with np.errstate(over="ignore"):
        single = np.array_equal(K.mid, K.mid.astype(np.float32))
    allowance = 4 * 2.0**-24 if single else 64 * UNIT_ROUNDOFF
    lengths = np.sqrt(np.abs(K.mid.diagonal()) + K.radius.diagonal() + TINY)
    K = K.widened(allowance * np.maximum(np.outer(lengths, lengths), np.abs(K.mid)))
    witness = (
        _asymmetric_pair(K)
        or _negative_diagonal(K)
        or _long_pair(K)
        or _negative_direction(K, lengths, allowance)
    )
    return Validity(len(lengths), allowance, witness)


def _gram(kernel: Any, X: Any) -> Ball:
    if isinstance(kernel, Precomputed) or (isinstance(kernel, str) and kernel == "precomputed"):
        kernel, X = X, None
    is_function = callable(kernel) and not isinstance(kernel, type)
    if is_function == (X is None) or isinstance(kernel, str | type):
        raise InvalidProblemError(
            "Call validate(kernel, X) with a kernel object such as RBF(0.5) or a callable "
            "k(A, B), or validate(K) with a matrix alone."
        )
    table = as_points(X) if is_function else as_points(kernel, "K")
    n = table.shape[0]
    require_memory(64 * n * n, f"Testing a {n:,} × {n:,} Gram matrix", "Test a sample of the rows.")
    if is_function:
        kernel = kernel if isinstance(kernel, Kernel) else FromFunction(kernel)
        kernel.check_domain(table)
        return kernel.enclose(table, table)
    if table.shape != (n, n):
        raise InvalidProblemError(f"A Gram matrix must be square, but K has shape {table.shape}.")
    return Ball(dense(table), np.zeros((n, n)))


def _asymmetric_pair(K: Ball) -> Witness | None:
    if (pair := _worst(np.abs(K.mid - K.mid.T) - round_up(K.radius + K.radius.T))) is None:
        return None
    i, j = pair
    sentence = f"K[{i}, {j}] = {float(K.mid[i, j])!r} but K[{j}, {i}] = {float(K.mid[j, i])!r}"
    return Witness("symmetry", pair, None, float(K.mid[i, j] - K.mid[j, i]), sentence)


def _negative_diagonal(K: Ball) -> Witness | None:
    if (rows := _worst(-_diagonal(K).upper)) is None:
        return None
    (i,) = rows
    v = read_only(1.0 * (np.arange(len(K.mid)) == i))
    value = float(K.mid[i, i])
    return Witness("diagonal", rows, v, value, f"K[{i}, {i}] = {value:.6g} is negative")


def _long_pair(K: Ball) -> Witness | None:
    roots = _diagonal(K).sqrt_upper()
    least = np.abs(K.mid + K.mid.T) / 2 - round_up(np.maximum(K.radius, K.radius.T))
    if (pair := _worst(least - (1 + 8 * UNIT_ROUNDOFF) * np.outer(roots, roots))) is None:
        return None
    i, j = pair
    v = np.zeros(len(K.mid))
    v[[i, j]] = np.array([roots[j], -np.sign(K.mid[i, j]) * roots[i]]) / max(roots[i], roots[j])
    sentence = (
        f"K[{i}, {j}]² = {K.mid[i, j] ** 2:.10g} exceeds K[{i}, {i}]·K[{j}, {j}] = "
        f"{K.mid[i, i] * K.mid[j, j]:.10g}"
    )
    return Witness("cauchy_schwarz", pair, read_only(v), float(v @ K.mid @ v), sentence)


def _negative_direction(K: Ball, lengths: Vector, allowance: float) -> Witness | None:
    n = len(lengths)
    # With a unit diagonal, a few huge rows cannot hide a negative direction among the others.
    cosines = (K.mid + K.mid.T) / (2 * np.outer(lengths, lengths))
    if scipy.linalg.lapack.dpotrf(cosines + allowance * np.eye(n))[1] == 0:
        return None  # Cholesky's algorithm is much quicker than an eigenvector.
    v = scipy.linalg.eigh(cosines, subset_by_index=(0, 0))[1][:, 0] / lengths
    v /= v[np.abs(v).argmax()]
    form = (matrix_product(K.mid, Ball(v), n).widened(K.radius @ np.abs(v)) * v).sum()
    if not form.upper < 0:
        return None
    sentence = f"vᵀKv = {form.mid:.6g} at v = {show_vector(v)}"
    rows = tuple(np.flatnonzero(v).tolist())
    return Witness("positive_semidefinite", rows, read_only(v), float(form.mid), sentence)


def _diagonal(K: Ball) -> Ball:
    return Ball(K.mid.diagonal(), K.radius.diagonal())


def _worst(excess: Matrix) -> tuple[int, ...] | None:
    place = np.unravel_index(excess.argmax(), excess.shape)
    return tuple(map(int, place)) if excess[place] > 0 else None
