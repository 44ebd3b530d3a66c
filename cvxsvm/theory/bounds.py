"""How many rows the theorems ask for, and the covering numbers that go into them."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from cvxsvm import kernels
from cvxsvm._util.arrays import Indices, Matrix
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm._util.validation import as_count, as_number, as_points, as_proper_fraction
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Kernel
from cvxsvm.kernels.pairs import distances
from cvxsvm.problems import TwoClassProblem
from cvxsvm.solution import Solution

_KINKED = (kernels.Laplacian, kernels.WeakFourier)
_SMOOTH = (
    *(kernels.RBF, kernels.Exponential, kernels.Vovk, kernels.StrongFourier),
    *(kernels.Linear, kernels.Polynomial, kernels.Constant),
)


def kernel_distance(kernel: Kernel, A: Any, B: Any) -> Matrix:
    """dₖ(x, z) = ‖φ(x) − φ(z)‖ = √(k(x, x) + k(z, z) − 2k(x, z)), over the rows of A and of B.

    But for the Gaussian, distances below about 1e-7·√k(x, x) are lost to cancellation.

    Args:
        kernel: a kernel object, such as `RBF(0.5)`.
        A: the points x, one a row.
        B: the points z, with as many columns.
    """
    K, A, B = kernel(A, B), as_points(A, "A"), as_points(B, "B")
    if isinstance(kernel, kernels.RBF):
        return np.sqrt(-2 * np.expm1(-kernel.gamma * distances(A, B, "sqeuclidean")))
    return np.sqrt(np.maximum(kernel.diagonal(A)[:, None] + kernel.diagonal(B) - 2 * K, 0.0))


def covering_exponent(kernel: Kernel, dimension: int) -> int:
    """A κ with 𝒩(ε) = O(ε^−κ) on compact sets.

    A smooth kernel has dₖ = O(‖x − z‖), so κ = d. A kink at x = z gives only O(√‖x − z‖), so 2d.

    Args:
        kernel: a kernel object, such as `RBF(0.5)`.
        dimension: the number of columns, d.
    """
    if isinstance(kernel, kernels.Sum | kernels.Product):
        return max(covering_exponent(part, dimension) for part in (kernel.left, kernel.right))
    if not isinstance(kernel, _KINKED + _SMOOTH):
        raise InvalidProblemError(f"The smoothness of {kernel!r} is not known, so neither is κ.")
    return as_count(dimension, "dimension") * (2 if isinstance(kernel, _KINKED) else 1)


def gaussian_covering_number(gamma: float, side: float, dimension: int, epsilon: float) -> int:
    """An upper bound on 𝒩(ε) for a cube: dₖ ≤ √(2γ)‖x − z‖, so cover it with small cubes.

    Args:
        gamma: the γ of the kernel exp(−γ‖x − z‖²).
        side: the length of the cube's edge.
        dimension: the number of columns, d.
        epsilon: the radius of the covering balls, in the metric dₖ.
    """
    d = as_count(dimension, "dimension")
    reach = as_number(side, "side") * math.sqrt(as_number(gamma, "gamma") * d / 2)
    return math.ceil(reach / as_number(epsilon, "epsilon")) ** d


def greedy_net(kernel: Kernel, X: Any, epsilon: float) -> Indices:
    """Rows whose ε-balls cover the sample, each the farthest from those before it.

    They are over ε apart, so their number lies between the sample's 𝒩(ε) and 𝒩(ε/2). It is no
    upper bound for the set that the sample came from.

    Args:
        kernel: a kernel object, such as `RBF(0.5)`.
        X: the sample, one point a row.
        epsilon: the radius of the balls, in the metric of `kernel_distance`.
    """
    X, epsilon = as_points(X), as_number(epsilon, "epsilon")
    net, nearest = [], np.full(X.shape[0], np.inf)
    while nearest[row := int(nearest.argmax())] > epsilon:
        net.append(row)
        nearest = np.minimum(nearest, kernel_distance(kernel, X, X[[row]])[:, 0])
        nearest[row] = 0.0
    return np.array(net)


@dataclass(frozen=True, repr=False)
class Theorem1Bound(Reportable):
    """With c ≥ c*, risk ≤ Bayes risk + ε fails with probability at most 2M·exp(−ε⁶n/(2²⁹M²))."""

    n: int
    epsilon: float
    log_M: float
    log_failure: float  # The natural logarithm of that bound on the probability.
    log10_rows_needed: float  # Where the bound first drops below 1.

    @property
    def vacuous(self) -> bool:
        return self.log_failure >= 0

    @property
    def probability(self) -> float:
        """A lower bound on the probability of success."""
        return 0.0 if self.vacuous else -math.expm1(self.log_failure)

    def title(self) -> str:
        if self.vacuous:
            return f"Theorem 1 is vacuous at n = {self.n:,}: it promises nothing"
        return (
            f"Theorem 1: within {self.epsilon:g} of the Bayes risk with P ≥ {self.probability:.6g}"
        )

    def report_rows(self) -> Rows:
        return [
            ("M", f"10^{self.log_M / math.log(10):.1f}"),
            ("rows needed", f"over 10^{self.log10_rows_needed:.1f}, to promise anything"),
            ("", "It also needs c ≥ c*, which depends on the unknown distribution."),
        ]

    def to_dict(self) -> dict[str, Any]:
        return plain(asdict(self) | {"vacuous": self.vacuous, "probability": self.probability})


def theorem1_bound(
    n: int, epsilon: float, c: float, covering_number: Callable[[float], float] | float
) -> Theorem1Bound:
    """What Steinwart's Theorem 1 promises of the machine with parameter c/n.

    Its constant is M = (64/ε)·𝒩(ε/(32√c)).

    Args:
        n: the number of training rows.
        epsilon: how far the risk may be above the Bayes risk, between 0 and 1.
        c: the cost, in Steinwart's scaling, before it is divided by n.
        covering_number: the function 𝒩 of a radius, or its value at ε/(32√c).
    """
    n, epsilon = as_count(n, "n"), as_proper_fraction(epsilon, "epsilon")
    radius = epsilon / (32 * math.sqrt(as_number(c, "c")))
    balls = covering_number(radius) if callable(covering_number) else covering_number
    if not balls >= 1:
        raise InvalidProblemError(f"A covering number is at least 1, not {balls}.")
    log_M = math.log(64 / epsilon) + math.log(balls)
    log_2M, log_rate = math.log(2) + log_M, 6 * math.log(epsilon) - 29 * math.log(2) - 2 * log_M
    log_failure = log_2M - math.exp(min(math.log(n) + log_rate, 700))
    rows_needed = (math.log(log_2M) - log_rate) / math.log(10)
    return Theorem1Bound(n, epsilon, log_M, log_failure, rows_needed)


def geometric_margin(solution: Solution) -> float:
    """1/‖w‖: the distance in feature space from the boundary to where f = ±1.

    Args:
        solution: the solution of a two-class problem.
    """
    if not isinstance(solution.problem, TwoClassProblem):
        raise InvalidProblemError(f"A {solution.problem.name} has no margin between two classes.")
    if (w := solution.answer.w) is not None:
        square = float(w @ w)
    else:
        square = float(solution.coef @ solution.certificate.pair.g.mid) / solution.divisor
    return square**-0.5 if square > 0 else math.inf


def linear_sample_size(dimension: int, epsilon: float, delta: float) -> int:
    """(d + ln(1/δ))/ε: the order of the rows needed to learn a separable linear classifier.

    It leaves out a constant factor, so it is an estimate and not a guarantee.

    Args:
        dimension: the number of columns, d.
        epsilon: the error rate to be reached, between 0 and 1.
        delta: the probability with which it may be missed.
    """
    confidence = math.log(1 / as_proper_fraction(delta, "delta"))
    error = as_proper_fraction(epsilon, "epsilon")
    return math.ceil((as_count(dimension, "dimension") + confidence) / error)


def radius_margin_sample_size(
    radius: float, margin: float, epsilon: float, delta: float | None = None
) -> int:
    """Rows with which the hard margin, without an intercept, has an expected risk of at most ε.

    It holds in any dimension, if ‖φ(x)‖ ≤ radius and the distribution has this margin. With
    `delta`, the risk itself is at most ε with probability 1 − δ. docs/kernels.md derives it.

    Args:
        radius: a bound on ‖φ(x)‖.
        margin: the distance in feature space that every point keeps from the best boundary.
        epsilon: the error rate to be reached, between 0 and 1.
        delta: the probability with which it may be missed. None bounds the expected rate.
    """
    ratio = as_number(radius, "radius") / as_number(margin, "margin")
    share = 1.0 if delta is None else as_proper_fraction(delta, "delta")
    return math.ceil(ratio**2 / (as_proper_fraction(epsilon, "epsilon") * share))
