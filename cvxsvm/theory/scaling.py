"""Steinwart's ⟨w, w⟩ + cΣξ is twice our ½‖w‖² + CΣξ, with C = c/2.

His dual is Σα − ¼αᵀQα over 0 ≤ α ≤ c, with w = ½Σ yᵢαᵢφ(xᵢ). So w and b are the same in both, and
the cost, the multipliers and the objective are doubled.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvxsvm._util.validation import as_count, as_finite, as_number
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Kernel
from cvxsvm.theory.bounds import covering_exponent


class Scaled(NamedTuple):
    """The three things that the scalings differ in. What was not given is None.

    Args:
        cost: C, or Steinwart's c.
        alpha: the multipliers.
        objective: the value of the objective.
    """

    cost: Any
    alpha: Any
    objective: Any


def to_steinwart(C: float | None = None, *, alpha: Any = None, objective: Any = None) -> Scaled:
    """From our scaling to Steinwart's, which doubles each of these.

    Args:
        C: the cost.
        alpha: the multipliers.
        objective: the value of the objective.
    """
    return _times(2.0, C, alpha, objective)


def from_steinwart(c: float | None = None, *, alpha: Any = None, objective: Any = None) -> Scaled:
    """From Steinwart's scaling to ours, which halves each of these.

    Args:
        c: his cost.
        alpha: his multipliers.
        objective: the value of his objective.
    """
    return _times(0.5, c, alpha, objective)


def _times(factor: float, *values: Any) -> Scaled:
    return Scaled(*(None if value is None else np.multiply(factor, value) for value in values))


@dataclass(frozen=True)
class Schedule:
    """Steinwart's parameter for n rows, cₙ = c·n^(β−1). β = 0 is the form c/n of his Theorem 1.

    Args:
        beta: the exponent β. `beta_range` gives those that are proved consistent.
        c: the constant factor.
    """

    beta: float
    c: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "beta", as_finite(self.beta, "beta"))
        object.__setattr__(self, "c", as_number(self.c, "c"))

    def c_n(self, n: int) -> float:
        """The cost in Steinwart's scaling.

        Args:
            n: the number of training rows.
        """
        return self.c * as_count(n, "n") ** (self.beta - 1)

    def C(self, n: int) -> float:
        """The C to give `SVCProblem`.

        Args:
            n: the number of training rows.
        """
        return float(from_steinwart(self.c_n(n)).cost)


def beta_range(kernel: Kernel, dimension: int) -> tuple[float, float]:
    """The open interval of β over which Theorem 2 makes the schedule universally consistent.

    Args:
        kernel: a universal kernel.
        dimension: the number of columns, d.
    """
    if not kernel.universal:
        raise InvalidProblemError(
            f"{kernel!r} is not known to be universal, so no schedule is known to make it "
            "universally consistent. Use RBF, or add it to this kernel."
        )
    return 0.0, 1 / covering_exponent(kernel, dimension)
