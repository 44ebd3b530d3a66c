"""Independent solves by PIQP. Each dual is written out here from its textbook form."""

import numpy as np
import piqp

import cvxsvm


def optimum_by_piqp(problem):
    """The optimal value, from the dual, with no use of cvxsvm's standard form."""
    K, n = problem.gram(), problem.X.shape[0]
    weights = problem.sample_weight
    if problem.intercept == "penalized":
        K = K + problem.intercept_scaling**2
    if isinstance(problem, cvxsvm.SVRProblem | cvxsvm.NuSVRProblem):
        s = np.repeat([1.0, -1.0], n)
        K, caps = np.tile(K, (2, 2)), np.tile(problem.C * weights, 2)
        p = s * np.tile(problem.y, 2) - getattr(problem, "epsilon", 0.0)
    elif isinstance(problem, cvxsvm.SVCProblem):
        s, caps, p = problem.signs, problem.caps, np.ones(n)
    else:
        s, caps, p = problem.signs, weights, np.zeros(n)

    A, e = [s], [0.0]
    if problem.intercept != "free":
        A, e = [], []
    elif isinstance(problem, cvxsvm.OneClassProblem):
        e = [problem.nu * weights.sum()]
    elif hasattr(problem, "nu"):
        A, e = [s, np.ones(s.size)], [0.0, problem.nu * getattr(problem, "C", 1) * weights.sum()]

    used = caps > 0
    Q = (np.outer(s, s) * K)[np.ix_(used, used)]
    p, caps, A = p[used], caps[used], np.reshape(A, (len(e), s.size))[:, used]
    if problem.loss == "squared_hinge":
        Q, caps = Q + np.diag(1 / (2 * caps)), np.full(caps.size, np.inf)
    solver = piqp.DenseSolver()
    solver.settings.eps_abs = solver.settings.eps_duality_gap_abs = 1e-11
    solver.settings.eps_rel = solver.settings.eps_duality_gap_rel = 1e-12
    equalities = (np.asfortranarray(A), np.array(e)) if e else (None, None)
    solver.setup(np.asfortranarray(Q), -p, *equalities, x_l=np.zeros(p.size), x_u=caps)
    solver.solve()
    alpha = solver.result.x
    return p @ alpha - alpha @ Q @ alpha / 2
