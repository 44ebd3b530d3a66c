"""What every kernel provides, and the kernels made from others: constants, sums and products."""

import math
import numbers
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Matrix, Points, Vector, dense
from cvxsvm._util.limits import LARGEST_VALUE, MAX_FEATURES, require_memory
from cvxsvm._util.validation import as_number, as_points
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF, Ball, gamma_n, round_up
from cvxsvm.arithmetic.precise import Numbers, Precise, exact
from cvxsvm.arithmetic.rational import Rationals, rational
from cvxsvm.errors import InvalidProblemError, TooLargeError

LARGEST_KERNEL_VALUE = LARGEST_VALUE**2  # In a problem, where values are multiplied and summed.
FEATURE_UNDERFLOW = 1e-270  # The absolute error of a feature, beyond `feature_error`.
_LARGEST_FLOAT = 1.79e308


class Kernel(ABC):
    """A function k(x, z). `kernel(A, B)` is the matrix of k over the rows of A and of B.

    `+` and `*` combine a kernel with another, with a callable or with a positive number.
    The other methods take points that `as_points` and `check_domain` have accepted.
    """

    __array_ufunc__ = None  # Makes a NumPy number times a kernel come here.
    _overflow_cure = "Scale X down."

    @property
    def positive_semidefinite(self) -> bool:
        """Whether a theorem makes every Gram matrix so. If not, each matrix is tested."""
        return True

    @property
    def strictly_positive_definite(self) -> bool:
        """Whether a theorem makes the Gram matrix of any distinct points nonsingular."""
        return False

    @property
    def universal(self) -> bool:
        """Whether its expansions approximate every continuous function on a compact domain."""
        return False

    @property
    def positive_diagonal(self) -> bool:
        """Whether a theorem makes k(x, x) > 0 at every point."""
        return self.strictly_positive_definite

    def __call__(self, A: Any, B: Any) -> Matrix:
        """The matrix of k(x, z), with a row for each x and a column for each z.

        Args:
            A: the points x, one a row.
            B: the points z, with as many columns.
        """
        A, B = as_points(A, "A"), as_points(B, "B")
        if A.shape[1] != B.shape[1]:
            raise InvalidProblemError(
                f"A has {A.shape[1]} columns and B has {B.shape[1]}; they must have the same."
            )
        self.check_domain(A, _LARGEST_FLOAT)
        self.check_domain(B, _LARGEST_FLOAT)
        n, m = A.shape[0], B.shape[0]
        require_memory(24 * n * m, f"A {n:,} × {m:,} Gram block", "Call the kernel on fewer rows.")
        return self.evaluate(A, B)

    @abstractmethod
    def evaluate(self, A: Points, B: Points) -> Matrix:
        """The computed values K̂, in a new array.

        Args:
            A: the points x, one a row.
            B: the points z, with as many columns.
        """

    @abstractmethod
    def error(self, A: Points, B: Points, values: Matrix) -> Matrix:
        """A bound on |K̂ − K|, entry by entry, where `values` came from `evaluate`.

        It allows for underflow and for its own rounding.

        Args:
            A: the points x, one a row.
            B: the points z, with as many columns.
            values: what `evaluate(A, B)` returned.
        """

    def precise(self, A: Points, B: Points, numbers: Numbers = exact) -> Precise:
        """The values as `numbers` if the kernel is `rational`, and otherwise as Arb's balls.

        Args:
            A: the points x, one a row.
            B: the points z, with as many columns.
            numbers: what turns floats into precise numbers: fractions, or balls.
        """
        raise InvalidProblemError(f"{self!r} needs more bits here, and has no `precise` method.")

    @property
    def rational(self) -> bool:
        """Whether its values at floats are fractions short enough to compute with."""
        return False

    def enclose(self, A: Points, B: Points) -> Ball:
        """The computed values, each with the bound on its error.

        Args:
            A: the points x, one a row.
            B: the points z, with as many columns.
        """
        values = self.evaluate(A, B)
        return Ball(values, self.error(A, B, values))

    def diagonal(self, X: Points) -> Vector:
        """An upper bound on each k(x, x), tight to rounding.

        Args:
            X: the points, one a row.
        """
        tiles = (X[start : start + 64] for start in range(0, X.shape[0], 64))
        return np.concatenate([self.enclose(tile, tile).upper.diagonal() for tile in tiles])

    def check_domain(self, X: Points, largest: float = LARGEST_KERNEL_VALUE) -> None:
        """Raise, naming the row and the cure, if k is undefined or overflows at a row of X.

        Args:
            X: the points, one a row.
            largest: the greatest kernel value that is allowed.
        """
        logs = self.log_size(X)
        if logs[row := logs.argmax()] > math.log(largest):
            raise InvalidProblemError(
                f"{self!r} overflows at row {row}: its values reach 10^"
                f"{logs[row] / math.log(10):.4g}, and the limit is {largest:.3g}. "
                f"{self._overflow_cure}"
            )

    def log_size(self, X: Points) -> Vector:
        """For each row an s(x) ≥ 0 with |k(x, z)| ≤ exp(s(x)/2 + s(z)/2).

        It raises at a row where k is undefined. The default suits a kernel bounded by 1.

        Args:
            X: the points, one a row.
        """
        return np.zeros(X.shape[0])

    def feature_count(self, dimension: int) -> int | None:
        """The length of φ(x), where k(x, z) = φ(x)·φ(z). None without a finite feature map.

        Args:
            dimension: the number of columns of x.
        """
        return None

    def features(self, X: Any) -> Points:
        """φ of each row.

        Args:
            X: the points, one a row.
        """
        X = as_points(X)
        self._require_feature_map(X.shape[1])
        self.check_domain(X)
        return self._features(X)

    def _features(self, X: Points) -> Points:
        raise NotImplementedError

    def monomials(self, X: Points) -> tuple[Rationals, Rationals]:
        """M and c in fractions, such that the features of X are the columns of M times √c.

        Args:
            X: the points, one a row.
        """
        raise NotImplementedError

    def _require_feature_map(self, dimension: int) -> int:
        count = self.feature_count(dimension)
        if count is None:
            raise InvalidProblemError(f"{self!r} has no finite feature map.")
        if count > MAX_FEATURES:
            shown = f"{count:,}" if count < 10**18 else f"over 10^{int(math.log10(count))}"
            raise TooLargeError(
                f"{self!r} has {shown} features in {dimension:,} dimensions; the limit is "
                f"{MAX_FEATURES:,}. Use the kernel itself, which needs no feature map."
            )
        return count

    @property
    def feature_error(self) -> float:
        """A bound on the relative error of each entry of `features`, underflow apart."""
        return 0.0

    def __add__(self, other: Any) -> Kernel:
        return Sum(self, other)

    def __radd__(self, other: Any) -> Kernel:
        starts_a_sum = isinstance(other, int) and other == 0
        return self if starts_a_sum else Sum(other, self)

    def __mul__(self, other: Any) -> Kernel:
        return Product(self, other)

    def __rmul__(self, other: Any) -> Kernel:
        return Product(other, self)


class UniversalKernel(Kernel):
    """A universal kernel. It can interpolate, so it is also strictly positive definite."""

    @property
    def strictly_positive_definite(self) -> bool:
        return True

    @property
    def universal(self) -> bool:
        return True


@dataclass(frozen=True)
class Constant(Kernel):
    """k(x, z) = value. It is what a number means in a sum or a product of kernels.

    Args:
        value: a positive number.
    """

    value: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", as_number(self.value, "A kernel's factor or summand"))

    @property
    def positive_diagonal(self) -> bool:
        return True

    def evaluate(self, A: Points, B: Points) -> Matrix:
        return np.full((A.shape[0], B.shape[0]), self.value)

    def error(self, A: Points, B: Points, values: Matrix) -> Matrix:
        return np.zeros_like(values)

    def log_size(self, X: Points) -> Vector:
        return np.full(X.shape[0], math.log(max(self.value, 1.0)))

    def feature_count(self, dimension: int) -> int:
        return 1

    def _features(self, X: Points) -> Matrix:
        return np.full((X.shape[0], 1), math.sqrt(self.value))

    rational = True

    def precise(self, A: Points, B: Points, numbers: Numbers = exact) -> Precise:
        return numbers(self.evaluate(A, B))

    def monomials(self, X: Points) -> tuple[Rationals, Rationals]:
        return np.full((X.shape[0], 1), rational(1)), np.array([rational(self.value)])

    @property
    def feature_error(self) -> float:
        return gamma_n(1)


class _Given(Kernel):
    """It means the matrix it gives: the values have no error, and come with no theorem."""

    @property
    def positive_semidefinite(self) -> bool:
        return False

    def error(self, A: Points, B: Points, values: Matrix) -> Matrix:
        return np.zeros_like(values)


@dataclass(frozen=True)
class Precomputed(_Given):
    """X is the Gram matrix, and a new point is its row of values against the training rows."""

    def evaluate(self, A: Points, B: Points) -> Matrix:
        raise InvalidProblemError("A precomputed kernel has no formula; read problem.gram().")


@dataclass(frozen=True, repr=False)
class _Combination(Kernel):
    """Defined where both parts are. Either part may be given as a callable or a positive number."""

    left: Kernel
    right: Kernel

    _overflow_cure = "Scale X down, or make the parts smaller."

    def __post_init__(self) -> None:
        object.__setattr__(self, "left", _as_part(self.left))
        object.__setattr__(self, "right", _as_part(self.right))

    @staticmethod
    @abstractmethod
    def _combine(left: Any, right: Any) -> Any:
        """The operation, on values, on balls and on counts of features."""

    @abstractmethod
    def _inherits(self, name: str) -> bool:
        """Whether strict definiteness or universality passes from the parts to the whole."""

    @property
    def positive_semidefinite(self) -> bool:
        # For a product this is Schur's theorem.
        return self.left.positive_semidefinite and self.right.positive_semidefinite

    @property
    def strictly_positive_definite(self) -> bool:
        return self.positive_semidefinite and self._inherits("strictly_positive_definite")

    @property
    def universal(self) -> bool:
        return self.positive_semidefinite and self._inherits("universal")

    def evaluate(self, A: Points, B: Points) -> Matrix:
        # `check_domain` cannot foresee the size of what a callable returns.
        with np.errstate(over="ignore", invalid="ignore"):
            values = self._combine(self.left.evaluate(A, B), self.right.evaluate(A, B))
        if not self.positive_semidefinite and not np.isfinite(values).all():
            row = np.isfinite(values).all(axis=1).argmin()
            raise InvalidProblemError(f"{self!r} overflows at row {row}. {self._overflow_cure}")
        return values

    @property
    def rational(self) -> bool:
        return self.left.rational and self.right.rational

    def precise(self, A: Points, B: Points, numbers: Numbers = exact) -> Precise:
        return self._combine(self.left.precise(A, B, numbers), self.right.precise(A, B, numbers))

    def enclose(self, A: Points, B: Points) -> Ball:
        return self._combine(self.left.enclose(A, B), self.right.enclose(A, B))

    def error(self, A: Points, B: Points, values: Matrix) -> Matrix:
        K = self.enclose(A, B)
        return round_up(K.radius + np.abs(K.mid - values))

    def feature_count(self, dimension: int) -> int | None:
        counts = self.left.feature_count(dimension), self.right.feature_count(dimension)
        return None if None in counts else self._combine(*counts)


class Sum(_Combination):
    """k = left + right. Its features are those of both parts, side by side.

    Args:
        left: a kernel, a callable k(A, B) or a positive number.
        right: another of those.
    """

    @staticmethod
    def _combine(left: Any, right: Any) -> Any:
        return left + right

    def _inherits(self, name: str) -> bool:
        return getattr(self.left, name) or getattr(self.right, name)

    @property
    def positive_diagonal(self) -> bool:
        return self.positive_semidefinite and self._inherits("positive_diagonal")

    def log_size(self, X: Points) -> Vector:
        return np.logaddexp(self.left.log_size(X), self.right.log_size(X))

    def _features(self, X: Points) -> Points:
        parts = [self.left.features(X), self.right.features(X)]
        if any(map(sp.issparse, parts)):
            return sp.hstack([sp.csr_array(part) for part in parts], format="csr")
        return np.hstack(parts)

    def monomials(self, X: Points) -> tuple[Rationals, Rationals]:
        (left, of_left), (right, of_right) = self.left.monomials(X), self.right.monomials(X)
        return np.hstack([left, right]), np.append(of_left, of_right)

    @property
    def feature_error(self) -> float:
        return max(self.left.feature_error, self.right.feature_error)

    def __repr__(self) -> str:
        return f"{_shown(self.left)} + {_shown(self.right)}"


class Product(_Combination):
    """k = left·right. Its features are the products of one feature from each part.

    Args:
        left: a kernel, a callable k(A, B) or a positive number.
        right: another of those.
    """

    @staticmethod
    def _combine(left: Any, right: Any) -> Any:
        return left * right

    def _inherits(self, name: str) -> bool:
        # With k₂ = Σφᵢφᵢ, the form of k₁k₂ at a measure μ is the sum of those of k₁ at the φᵢμ.
        # If k₂(x, x) > 0 everywhere, these cannot all be zero. Linear() * RBF() fails at x = 0.
        pairs = (self.left, self.right), (self.right, self.left)
        return any(getattr(one, name) and other.positive_diagonal for one, other in pairs)

    @property
    def positive_diagonal(self) -> bool:
        return self.left.positive_diagonal and self.right.positive_diagonal

    def log_size(self, X: Points) -> Vector:
        return self.left.log_size(X) + self.right.log_size(X)

    def _features(self, X: Points) -> Points:
        left, right = self.left.features(X), self.right.features(X)
        (n, p), q = left.shape, right.shape[1]
        if 1 in (p, q):  # A multiple of sparse features stays sparse.
            product = dense(left) * right if p == 1 else left * dense(right)
            return sp.csr_array(product) if sp.issparse(product) else product
        require_memory(16 * n * p * q, "This feature map", "Use the kernel itself.")
        return (dense(left)[:, :, None] * dense(right)[:, None, :]).reshape(n, p * q)

    def monomials(self, X: Points) -> tuple[Rationals, Rationals]:
        (left, of_left), (right, of_right) = self.left.monomials(X), self.right.monomials(X)
        products = (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)
        return products, np.outer(of_left, of_right).ravel()

    @property
    def feature_error(self) -> float:
        return round_up(self.left.feature_error + self.right.feature_error + UNIT_ROUNDOFF)

    def __repr__(self) -> str:
        parts = (self.left, self.right)
        return " * ".join(f"({p!r})" if isinstance(p, Sum) else _shown(p) for p in parts)


def _as_part(part: Any) -> Kernel:
    if isinstance(part, Precomputed):
        raise InvalidProblemError(
            "A precomputed kernel has no formula to combine. Add or multiply the matrices instead."
        )
    if isinstance(part, Kernel):
        return part
    if isinstance(part, numbers.Real):
        return Constant(float(part))
    if callable(part) and not isinstance(part, type):
        from cvxsvm.kernels.functions import FromFunction  # It builds on this file.

        return FromFunction(part)
    raise InvalidProblemError(
        f"A kernel combines with a kernel object, a callable k(A, B) or a positive number, "
        f"not with {part!r}."
    )


def _shown(part: Kernel) -> str:
    return repr(part.value if isinstance(part, Constant) else part)
