"""The losses. Each charges Cⱼ·ℓ(ξⱼ) for the slack ξⱼ = (rⱼ)₊ of a constraint, and has the form

    Cⱼ·ℓ(r₊) = max of a·r − ½dⱼa² over 0 ≤ a ≤ Uⱼ,

so that it enters the dual through the ridge dⱼ and the upper bound Uⱼ alone, which is Cⱼ or ∞. To
add a loss, write a class here and list it in `LOSSES`. The methods take floats, balls or fractions.
So their constants are whole numbers, as in `xi * xi / 2`: fractions do not mix with floats. And
they multiply, since a power of one of Arb's balls around 0 is NaN.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar


@dataclass(frozen=True)
class Loss(ABC):
    bounded: ClassVar[bool]  # Uⱼ is Cⱼ if so, and otherwise infinite.
    smooth: ClassVar[bool]  # Whether dⱼ > 0.

    @abstractmethod
    def value(self, xi: Any) -> Any:
        """ℓ(ξ)."""

    def atom(self, xi: Any) -> Any:
        """ℓ of a CVXPY variable, in a form that CVXPY sees to be convex."""
        return self.value(xi)

    def ridge(self, C: Any) -> Any:
        """dⱼ. It is asked only of a smooth loss, as is `slope`."""
        raise NotImplementedError

    def slope(self, xi: Any) -> Any:
        """ℓ′(ξ)."""
        raise NotImplementedError

    @abstractmethod
    def gap(self, C: Any, a: Any, room: Any, slack: Any) -> Any:
        """C·ℓ(ξ) − a·ξ + ½d·a², written so that nothing cancels. `room` is U − a."""

    @abstractmethod
    def in_units(self, unit: float) -> tuple[Loss, float]:
        """A loss m and a factor c with ℓ(unit·ξ) = c·unit·m(ξ). OSQP's subproblems use m."""


class Hinge(Loss):
    """ℓ(ξ) = ξ."""

    bounded, smooth = True, False

    def value(self, xi: Any) -> Any:
        return xi

    def gap(self, C: Any, a: Any, room: Any, slack: Any) -> Any:
        return room * slack

    def in_units(self, unit: float) -> tuple[Loss, float]:
        return self, 1.0


class SquaredHinge(Loss):
    """ℓ(ξ) = ξ²."""

    bounded, smooth = False, True

    def value(self, xi: Any) -> Any:
        return xi * xi

    def atom(self, xi: Any) -> Any:
        return xi**2

    def ridge(self, C: Any) -> Any:
        return 1 / (2 * C)

    def slope(self, xi: Any) -> Any:
        return 2 * xi

    def gap(self, C: Any, a: Any, room: Any, slack: Any) -> Any:
        return C * self.value(slack - a / (2 * C))

    def in_units(self, unit: float) -> tuple[Loss, float]:
        return self, unit


class HardMargin(Hinge):
    """The hinge at C = ∞, which allows no slack."""

    bounded = False


HINGE, HARD_MARGIN = Hinge(), HardMargin()
LOSSES: dict[str, Loss] = {"hinge": HINGE, "squared_hinge": SquaredHinge()}
