"""Changed formulations. They are no longer SVMs, so they get residuals and not a certificate."""

from cvxsvm.solver.modified.solution import ModifiedSolution
from cvxsvm.solver.modified.solve import solve_modified

__all__ = ["ModifiedSolution", "solve_modified"]
