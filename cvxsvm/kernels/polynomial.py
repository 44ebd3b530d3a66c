"""The linear and polynomial kernels, which have finite feature maps."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Matrix, Points, Vector, dense, squared_norms, terms_per_row
from cvxsvm._util.limits import require_memory
from cvxsvm._util.validation import as_count, as_finite, as_number, as_points
from cvxsvm.arithmetic.ball import gamma_n, round_up
from cvxsvm.arithmetic.precise import Numbers, Precise, balls, exact
from cvxsvm.arithmetic.rational import Rationals, rational
from cvxsvm.errors import TooLargeError
from cvxsvm.kernels.base import Kernel
from cvxsvm.kernels.pairs import affine_error, dot, precise_dot

MAX_DEGREE = 1000  # A power multiplies the rounding error of its base by its exponent.
MAX_RATIONAL_DEGREE = 5  # A power also multiplies the length of a fraction.


@dataclass(frozen=True)
class Linear(Kernel):
    """k(x, z) = x·z."""

    def evaluate(self, A: Points, B: Points) -> Matrix:
        return dot(A, B)

    def error(self, A: Points, B: Points, values: Matrix) -> Matrix:
        return round_up(gamma_n(terms_per_row(A)) * dot(abs(A), abs(B)))

    def diagonal(self, X: Points) -> Vector:
        return round_up(squared_norms(X))

    def check_domain(self, X: Points, largest: float = math.inf) -> None:
        """The limit on the entries of X already keeps x·z in range.

        Args:
            X: the points, one a row.
            largest: not used.
        """

    def log_size(self, X: Points) -> Vector:
        return np.log(np.maximum(squared_norms(X), 1.0))

    def feature_count(self, dimension: int) -> int:
        return dimension

    def features(self, X: Any) -> Points:
        return as_points(X)

    rational = True

    def precise(self, A: Points, B: Points, numbers: Numbers = exact) -> Precise:
        return precise_dot(A, B, numbers)

    def monomials(self, X: Points) -> tuple[Rationals, Rationals]:
        return exact(X), np.full(X.shape[1], rational(1))


@dataclass(frozen=True)
class Polynomial(Kernel):
    """k(x, z) = (gamma·x·z + coef0)^degree.

    Args:
        degree: the power, a whole number from 1 to 1,000.
        gamma: the positive factor of x·z.
        coef0: the constant. If it is negative, each Gram matrix is tested for semidefiniteness.
    """

    degree: int = 3
    gamma: float = 1.0
    coef0: float = 0.0

    _overflow_cure = "Scale X down, or lower gamma or degree."

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", as_count(self.degree, "degree"))
        object.__setattr__(self, "gamma", as_number(self.gamma, "gamma"))
        object.__setattr__(self, "coef0", as_finite(self.coef0, "coef0"))
        if self.degree > MAX_DEGREE:
            raise TooLargeError(
                f"degree may be at most {MAX_DEGREE:,}. Lower it, or use Exponential(), which is "
                "the limit of (1 + x·z/degree)^degree."
            )

    @property
    def positive_semidefinite(self) -> bool:
        return self.coef0 >= 0

    @property
    def positive_diagonal(self) -> bool:
        return self.coef0 > 0

    def evaluate(self, A: Points, B: Points) -> Matrix:
        return _power(self._base(A, B), self.degree)

    @property
    def rational(self) -> bool:
        return self.degree <= MAX_RATIONAL_DEGREE

    def precise(self, A: Points, B: Points, numbers: Numbers = exact) -> Precise:
        products = precise_dot(A, B, numbers if self.rational else balls)
        gamma, coef0 = numbers(np.array([self.gamma, self.coef0]))
        return _power(products * gamma + coef0, self.degree)

    def monomials(self, X: Points) -> tuple[Rationals, Rationals]:
        table = np.column_stack([exact(X), np.full(X.shape[0], rational(1))])
        columns, weights = [], []
        for powers in self._powers(X.shape[1]):
            columns.append(math.prod(table[:, i] ** power for i, power in powers.items()))
            multinomial = math.factorial(self.degree) // math.prod(
                map(math.factorial, powers.values())
            )
            constant = rational(self.coef0) ** powers[-1]
            weights.append(
                multinomial * constant * rational(self.gamma) ** (self.degree - powers[-1])
            )
        return np.column_stack(columns), np.array(weights)

    def _powers(self, d: int) -> Iterator[Counter[int]]:
        """Of each variable, in each feature. The variable −1 stands for the constant."""
        variables = range(-1 if self.coef0 else 0, d)
        return map(Counter, itertools.combinations_with_replacement(variables, self.degree))

    def _base(self, A: Points, B: Points) -> Matrix:
        return self.gamma * dot(A, B) + self.coef0

    def error(self, A: Points, B: Points, values: Matrix) -> Matrix:
        # The mean value theorem for the error of the base, and one rounding for each product.
        doubt = affine_error(A, B, self.gamma, self.coef0)
        slope = self.degree * _power(np.abs(self._base(A, B)) + doubt, self.degree - 1)
        return round_up(slope * doubt + gamma_n(self.degree - 1) * np.abs(values))

    def log_size(self, X: Points) -> Vector:
        base = self.gamma * squared_norms(X) + abs(self.coef0)
        return self.degree * np.log(np.maximum(base, 1.0))

    def feature_count(self, dimension: int) -> int | None:
        """C(dimension + degree, degree); with coef0 = 0, only the monomials of full degree.

        Args:
            dimension: the number of columns of x.
        """
        if self.coef0 < 0:
            return None
        return math.comb(dimension + self.degree - (self.coef0 == 0), self.degree)

    def feature_names(self, columns: int | Collection[str]) -> list[str]:
        """The monomial in each column of `features`, such as "x1^2*x2", without its coefficient.

        Args:
            columns: the names of the columns of X, or their number.
        """
        d = len(columns) if isinstance(columns, Collection) else as_count(columns, "columns")
        require_memory(100 * self._require_feature_map(d), "This list", "Use the kernel itself.")
        numbered = (f"x{i + 1}" for i in range(d))
        names = list(map(str, columns if isinstance(columns, Collection) else numbered))
        return [
            "*".join(
                names[i] + (f"^{power}" if power > 1 else "")
                for i, power in powers.items()
                if i >= 0
            )
            or "1"
            for powers in self._powers(d)
        ]

    def _features(self, X: Points) -> Matrix:
        """The monomials of (√coef0, √gamma·x), each times the root of its multinomial coefficient.

        Each monomial of degree k is one of degree k − 1 times its last variable or a later one.
        """
        n, d = X.shape
        size = (40 * n + 64) * self._require_feature_map(d)
        require_memory(size, "This feature map", "Use the kernel itself.")
        # Binary exponents are kept apart, so that nothing underflows on the way.
        factors, scales = np.frexp(dense(X))
        factors *= math.sqrt(self.gamma)
        if self.coef0:
            factors = np.insert(factors, 0, math.sqrt(self.coef0), axis=1)
            scales = np.insert(scales, 0, 0, axis=1)
        factors, carried = np.frexp(factors)
        scales += carried
        features, exponents = factors, scales
        last = np.arange(factors.shape[1])  # The last variable of each monomial,
        power = np.ones_like(last)  # and how often it occurs.
        for k in range(2, self.degree + 1):
            children = factors.shape[1] - last
            parent = np.repeat(np.arange(last.size), children)
            step = np.arange(parent.size) - (np.cumsum(children) - children)[parent]
            last, power = last[parent] + step, np.where(step == 0, power[parent] + 1, 1)
            features = features[:, parent] * factors[:, last] * np.sqrt(k / power)
            exponents = exponents[:, parent] + scales[:, last]
        return np.ascontiguousarray(np.ldexp(features, exponents))

    @property
    def feature_error(self) -> float:
        # Two roundings in each factor, and four more for each product after the first.
        return gamma_n(6 * self.degree - 4)


def _power(base: Any, exponent: int) -> Any:
    """By squaring. Like any chain of products, it errs by at most γ of exponent − 1."""
    if exponent <= 1:
        return base if exponent else np.ones_like(base)
    result = np.square(_power(base, exponent // 2))
    return result * base if exponent % 2 else result
