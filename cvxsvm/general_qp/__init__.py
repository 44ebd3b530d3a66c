"""Any convex QP or LP in rational arithmetic. Nothing here knows of SVMs, CVXPY or a solver."""
