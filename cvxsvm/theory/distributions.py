"""Distributions whose Bayes risk is known.

The built-in ones are uniform on [0, 0.7]², which lies in the domain of every kernel.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cvxsvm._util.arrays import Matrix, Vector, dense
from cvxsvm._util.validation import as_number, as_points, as_vector
from cvxsvm.errors import InvalidProblemError

SIDE = 0.7


@dataclass(frozen=True)
class Distribution:
    """A source of points with labels ±1, for `consistency_experiment`.

    Args:
        points: a function (n, generator) that draws n rows.
        probability: a function of X that gives P(y = +1) at each row.
        name: what reports call it.
        bayes_risk: the least possible error rate. Without it, an experiment estimates it as the
            mean of min(p, 1 − p).
    """

    points: Callable[[int, np.random.Generator], Matrix]
    probability: Callable[[Matrix], Vector]
    name: str = "your distribution"
    bayes_risk: float | None = None

    def draw(self, n: int, generator: np.random.Generator) -> tuple[Matrix, Vector]:
        """n points, and P(y = +1) at each.

        Args:
            n: the number of points.
            generator: the NumPy `Generator` to draw them with.
        """
        X = dense(as_points(self.points(n, generator), "points(n, generator)"))
        if len(X) != n:
            raise InvalidProblemError(f"points({n}, generator) must give {n} rows, not {len(X)}.")
        p = as_vector(self.probability(X), "probability(X)", n)
        if p.min() < 0 or p.max() > 1:
            raise InvalidProblemError(
                f"probability(X) must lie in [0, 1], but runs from {p.min():g} to {p.max():g}."
            )
        return X, p

    def sample(self, n: int, generator: np.random.Generator) -> tuple[Matrix, Vector]:
        """n points with labels ±1.

        Args:
            n: the number of points.
            generator: the NumPy `Generator` to draw them with.
        """
        X, p = self.draw(n, generator)
        return X, np.where(generator.random(n) < p, 1.0, -1.0)


def disc(noise: float = 0.1) -> Distribution:
    """+1 on a central disc that covers a third of the square. No line fits it.

    Args:
        noise: the probability that a label is flipped, below 0.5. It is the Bayes risk.
    """
    squared_radius = SIDE**2 / (3 * math.pi)
    return _flipped("a disc", lambda X: np.square(X - SIDE / 2).sum(axis=1) < squared_radius, noise)


def checkerboard(noise: float = 0.1) -> Distribution:
    """Three squares by three, with +1 on four of them.

    Args:
        noise: the probability that a label is flipped, below 0.5. It is the Bayes risk.
    """
    return _flipped("a checkerboard", lambda X: (3 * X // SIDE).sum(axis=1) % 2 == 1, noise)


def ramp() -> Distribution:
    """P(y = +1) rises evenly from 0 to 1 along the first axis, so a line is the best rule."""
    return Distribution(_uniform, lambda X: X[:, 0] / SIDE, "a ramp", 0.25)


def _flipped(shape: str, inside: Callable[[Matrix], np.ndarray], noise: float) -> Distribution:
    """Each label is flipped with probability `noise`, which is then the Bayes risk."""
    if (noise := as_number(noise, "noise", zero=True)) >= 0.5:
        raise InvalidProblemError(f"noise is the chance of a flip, and below 0.5; not {noise:g}.")
    name = f"{shape} with {100 * noise:g}% noise"
    return Distribution(_uniform, lambda X: np.where(inside(X), 1 - noise, noise), name, noise)


def _uniform(n: int, generator: np.random.Generator) -> Matrix:
    return generator.uniform(0, SIDE, (n, 2))
