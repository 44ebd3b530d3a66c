"""`solve` for every kind of problem, and what it returns for several classes."""

from cvxsvm.multiclass.solution import MulticlassSolution
from cvxsvm.multiclass.solving import solve

__all__ = ["MulticlassSolution", "solve"]
