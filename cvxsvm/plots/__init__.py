"""Pictures, on matplotlib. Each function draws on `ax`, or a new figure, and returns the Axes."""

from cvxsvm.plots.data import boundary
from cvxsvm.plots.optimality import intercept, margins
from cvxsvm.plots.series import consistency, path

__all__ = ["boundary", "consistency", "intercept", "margins", "path"]
