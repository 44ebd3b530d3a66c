"""Our own solution, for the answers that cannot be judged from themselves."""

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm.certificate import Certificate
from cvxsvm.certificate.evaluation import Function
from cvxsvm.errors import InfeasibleError, NotCertifiedError
from cvxsvm.problems import Problem
from cvxsvm.solution import Solution


def reference_for(problem: Problem) -> Solution | None:
    """None for a hard margin that cannot be met."""
    from cvxsvm.solver import solve  # Only now: it imports CVXPY.

    try:
        return solve(problem, progress=False)
    except NotCertifiedError as error:
        if error.solution is None:
            raise
        return error.solution  # Its bounds hold, however far apart they are.
    except InfeasibleError:
        return None


def distance(first: Certificate, second: Certificate) -> float:
    """‖w₁ − w₂‖, with a penalised intercept as one more coordinate."""
    one, other = first.optimal_set, second.optimal_set
    if one.function.w is None and other.function.w is None:
        squared = (one.values.mid - other.values.mid) @ (one.function.coef - other.function.coef)
    else:
        squared = np.square(_weights(one.function) - _weights(other.function)).sum()
    if sigma := one.form.intercept_scaling:
        squared += np.square((first.b - second.b) / sigma)
    return float(np.sqrt(np.maximum(squared, 0.0)))


def _weights(function: Function) -> Vector:
    return function.gram.features.T @ function.coef if function.w is None else function.w
