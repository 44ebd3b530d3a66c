"""The answer to any CVXPY problem, apart from the variables that it was stated in."""

from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np

from cvxsvm._util.arrays import Indices
from cvxsvm.errors import InvalidProblemError
from cvxsvm.formulations.expressions import assigned
from cvxsvm.general_qp.certificate import ExactCertificate
from cvxsvm.solver.backends import exclusive
from cvxsvm.solver.modified.cone_program import Residuals


@dataclass(frozen=True, eq=False)
class Result:
    values: dict[int, Any]  # By id: of variables, and multipliers of constraints.
    residuals: Residuals
    tol: float  # What they should reach, if nothing is proved.
    solver: str
    parameters: dict[int, Any] = field(default_factory=dict)  # By id, their values at the solve.
    certificate: ExactCertificate | None = None
    unproved: str = ""  # Why there is none.
    places: dict[int, Indices] = field(default_factory=dict)  # By id, in its x followed by its y.
    lack: str = ""  # "infeasible" or "unbounded", if there is evidence that it has no optimum.
    lack_is_proved: bool = False

    @property
    def accurate(self) -> bool:
        return self.certificate is not None or self.residuals.worst <= self.tol

    def assigned_to(self, expression: Any) -> Any:
        """A context in which its variables, and the parameters that we know, have our values."""
        if unknown := [it.name() for it in expression.variables() if it.id not in self.values]:
            raise InvalidProblemError(
                f"{unknown[0]} is not a variable of the problem that was solved."
            )
        leaves, known = (
            (*expression.variables(), *expression.parameters()),
            self.values | self.parameters,
        )
        return assigned((it, known[it.id]) for it in leaves if it.id in known)

    def value(self, expression: cp.Expression) -> Any:
        with exclusive(), self.assigned_to(expression):
            return np.array(expression.value)[()]
