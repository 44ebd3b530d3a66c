"""OSQP solves, through the CVXPY statements; linear algebra polishes; the certificate decides."""

from cvxsvm.solver.pipeline import solve

__all__ = ["solve"]
