"""Float64 arithmetic that keeps count of its own rounding error.

The assumptions are listed in docs/certificate.md. Nothing here depends on the order in which a
library sums, on fused multiply-add, or on extended precision.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

UNIT_ROUNDOFF = 2.0**-53  # The relative error of one correctly rounded operation.
LIBM = 8 * UNIT_ROUNDOFF  # The relative error assumed of exp, log, sin, tanh and pow: four ulps.
TINY = 1e-300  # Covers underflow in up to 10²³ operations.
_MARGIN = 1 + 2.0**-20  # Covers the rounding of an error bound with up to 10⁹ terms.


def gamma_n(operations: int) -> float:
    """γₘ = mu/(1 − mu). A dot product x·z of length m errs by at most γₘ|x|·|z|."""
    return operations * UNIT_ROUNDOFF / (1 - operations * UNIT_ROUNDOFF)


def round_up(bound: Any) -> Any:
    """Make a bound that was itself computed in floats, from non-negative terms, safe."""
    return bound * _MARGIN + TINY


def exact_sum(values: Any) -> Fraction:
    """The sum of finite floats, with no rounding."""
    terms = values[values != 0].tolist()
    total = Fraction(0)
    while leading := math.fsum(terms):
        total += Fraction(leading)
        terms.append(-leading)
    return total


@dataclass(frozen=True, eq=False, slots=True)
class Ball:
    """A number or array known to lie within `radius` of `mid`, the value floats compute.

    The result of each operation contains the exact result for all values in its operands. Plain
    floats count as exact. After an overflow the ends are infinite, never NaN.
    """

    mid: Any
    radius: Any = 0.0

    __array_ufunc__ = None  # Makes `array * ball` come here.

    @staticmethod
    def of(value: Any) -> Ball:
        if isinstance(value, Ball):
            return value
        if isinstance(value, Fraction):
            nearest = float(value)
            return Ball(
                nearest, 0.0 if nearest == value else round_up(UNIT_ROUNDOFF * abs(nearest))
            )
        return Ball(value)

    @staticmethod
    def _rounded(mid: Any, inherited: Any) -> Ball:
        # A sum loses nothing to underflow, so an exact zero stays exact.
        return Ball(mid, (inherited + UNIT_ROUNDOFF * abs(mid)) * _MARGIN)

    @property
    def lower(self) -> Any:
        return -(-self).upper

    @property
    def upper(self) -> Any:
        end = self.mid + self.radius
        rounded = np.where(self.radius == 0, end, np.nextafter(end, np.inf))
        return np.where(np.isfinite(end), rounded, np.inf)[()]

    @property
    def _underflow(self) -> Any:
        """What a product with this may lose to underflow: nothing, if this is exactly zero."""
        return TINY * (abs(self.mid) + self.radius != 0)

    def widened(self, extra: Any) -> Ball:
        return Ball(self.mid, round_up(self.radius + extra))

    def __getitem__(self, index: Any) -> Ball:
        return Ball(self.mid[index], self.radius[index] if np.ndim(self.radius) else self.radius)

    def __setitem__(self, index: Any, value: Ball) -> None:
        self.mid[index], self.radius[index] = value.mid, value.radius

    def __neg__(self) -> Ball:
        return Ball(-self.mid, self.radius)

    def __add__(self, other: Any) -> Ball:
        other = Ball.of(other)
        return Ball._rounded(self.mid + other.mid, self.radius + other.radius)

    def __sub__(self, other: Any) -> Ball:
        return self + -Ball.of(other)

    def __rsub__(self, other: Any) -> Ball:
        return -self + other

    def __mul__(self, other: Any) -> Ball:
        other = Ball.of(other)
        spread = abs(self.mid) * other.radius + self.radius * (abs(other.mid) + other.radius)
        lost = np.minimum(self._underflow, other._underflow)
        return Ball._rounded(self.mid * other.mid, spread + lost)

    def __truediv__(self, other: Any) -> Ball:
        other = Ball.of(other)
        quotient, lost = np.divide(self.mid, other.mid), self._underflow
        clearance = np.maximum(abs(other.mid) - other.radius, 0.0)
        spread = (self.radius + (abs(quotient) + lost) * other.radius + lost) / clearance
        return Ball._rounded(quotient, spread + lost)

    def __rtruediv__(self, other: Any) -> Ball:
        return Ball.of(other) / self

    def __pow__(self, exponent: int) -> Ball:
        return self if exponent == 1 else self * self ** (exponent - 1)

    __radd__ = __add__
    __rmul__ = __mul__

    def signed(self, signs: Any) -> Ball:
        """The product with ±1, which is exact."""
        return Ball(signs * self.mid, self.radius)

    def positive_part(self) -> Ball:
        """max(x, 0). An entry that is surely negative becomes exactly zero."""
        surely_negative = (self.mid <= -self.radius) & np.isfinite(self.radius)
        return Ball(np.maximum(self.mid, 0.0), np.where(surely_negative, 0.0, self.radius))

    def sum(self) -> Ball:
        mid = np.ravel(self.mid)
        inherited = self.radius.sum() if np.ndim(self.radius) else self.radius * mid.size
        return Ball(mid.sum(), (inherited + gamma_n(mid.size) * np.abs(mid).sum()) * _MARGIN)

    def sqrt_upper(self) -> Any:
        """An upper bound on the square root of a quantity known not to be negative."""
        return np.sqrt(np.maximum(self.upper, 0.0)) * _MARGIN


def matrix_product(A: Any, x: Ball, terms: int, relative_error: float = 0.0) -> Ball:
    """A @ x, for dot products of at most `terms` non-zero terms.

    A may be sparse, and each entry may be off by `relative_error` of itself.
    """
    spread = (gamma_n(terms) + relative_error) * np.abs(x.mid) + (1 + relative_error) * x.radius
    # A large entry of A would magnify what underflow takes from the spread.
    return Ball(A @ x.mid, round_up(abs(A) @ (spread + x._underflow)))


def sum_with_error(A: Any, B: Any) -> tuple[Any, float]:
    """A + B, and a bound on the error of any entry, which is 0 if none rounds (Knuth's TwoSum)."""
    total = A + B
    of_B = total - A
    return total, _MARGIN * float(np.abs((A - (total - of_B)) + (B - of_B)).max(initial=0.0))


def accurate_dot(x: Any, z: Any) -> Ball:
    """x·z with one rounding in all, however much the terms cancel."""
    products = np.concatenate([left * right for left in _halves(x) for right in _halves(z)])
    if not np.all(np.abs(products) < 1e280):  # Or their sum might overflow.
        return Ball(math.nan)
    return Ball._rounded(math.fsum(products[products != 0].tolist()), TINY)


def _halves(x: Any) -> tuple[Any, Any]:
    """Veltkamp's split into two parts of 26 bits, whose products floats hold exactly."""
    stretched = (2.0**27 + 1) * x
    high = stretched - (stretched - x)
    return high, x - high
