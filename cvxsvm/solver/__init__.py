"""OSQP solves, through the CVXPY statements; linear algebra polishes; the certificate decides."""

from cvxsvm.solver.solve import solve

__all__ = ["solve"]
