"""Changed formulations. They are no longer in the standard form, so they are solved as compiled."""

from cvxsvm.solver.modified.solution import ModifiedSolution
from cvxsvm.solver.modified.solve import solve_modified

__all__ = ["ModifiedSolution", "solve_modified"]
