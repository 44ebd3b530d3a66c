"""Solvers that share no code with cvxsvm's."""

import warnings
from functools import partial

import cvxopt
import cvxpy as cp
import numpy as np
import piqp
import scipy.sparse as sp
from sklearn import svm

import cvxsvm
from cvxsvm import Answer


def interior_point(problem, solver=None):
    """The textbook dual of any of the five models, by one of `QP_SOLVERS` or a tight PIQP."""
    K, caps = problem.gram(), problem.caps
    n, regression = len(K), isinstance(problem, cvxsvm.SVRProblem | cvxsvm.NuSVRProblem)
    sigma = problem.intercept_scaling * (problem.intercept == "penalized")
    if regression:
        S, caps = np.hstack([np.eye(n), -np.eye(n)]), np.tile(caps, 2)
        gain = problem.y @ S - getattr(problem, "epsilon", 0.0)
    else:
        S, gain = np.diag(problem.signs), np.full(n, float(isinstance(problem, cvxsvm.SVCProblem)))
    S, gain, caps = S[:, caps > 0], gain[caps > 0], caps[caps > 0]
    Q = S.T @ (K + sigma**2) @ S
    if problem.loss == "squared_hinge":
        Q, caps = Q + np.diag(0.5 / caps), np.full(caps.size, np.inf)
    A, totals = [], []
    if problem.intercept == "free" and not isinstance(problem, cvxsvm.OneClassProblem):
        A, totals = [S.sum(axis=0)], [0.0]
    if hasattr(problem, "nu"):
        A, totals = [*A, np.ones(caps.size)], [*totals, problem.nu * problem.caps.sum()]
    a, prices = (solver or _tight_piqp)(
        Q, gain, np.reshape(A, (-1, caps.size)), np.array(totals), caps
    )
    coef = S @ a
    b = prices[0] if A else sigma**2 * coef.sum()
    margin = -prices[1] if isinstance(problem, cvxsvm.NuSVCProblem) else 1.0
    return Answer(coef=coef / margin, b=b / margin)


def _piqp(Q, gain, A, totals, caps, **settings):
    solver = piqp.DenseSolver()
    for name, value in settings.items():
        setattr(solver.settings, name, value)
    equalities = {"A": np.asfortranarray(A), "b": totals} if len(A) else {}
    solver.setup(np.asfortranarray(Q), -gain, x_l=np.zeros(caps.size), x_u=caps, **equalities)
    solver.solve()
    return solver.result.x, solver.result.y


_tight_piqp = partial(
    _piqp, eps_abs=1e-10, eps_duality_gap_abs=1e-10, eps_rel=1e-11, eps_duality_gap_rel=1e-11
)


def _cvxopt(Q, gain, A, totals, caps):
    finite, identity = np.isfinite(caps), sp.eye_array(caps.size, format="csr")
    G = sp.vstack([-identity, identity[np.flatnonzero(finite)]]).tocoo()
    box = cvxopt.spmatrix(G.data.tolist(), G.row.tolist(), G.col.tolist())
    limits = np.append(np.zeros(caps.size), caps[finite])
    P, q, h, *equalities = map(cvxopt.matrix, (Q, -gain, limits, *[A, totals] * bool(len(A))))
    found = cvxopt.solvers.qp(P, q, box, h, *equalities, options={"show_progress": False})
    return np.ravel(found["x"]), np.ravel(found["y"])


def _through_cvxpy(name, Q, gain, A, totals, caps):
    a, finite = cp.Variable(caps.size), np.isfinite(caps)
    constraints = [A @ a == totals] if len(A) else []
    constraints += [a >= 0] + [a[finite] <= caps[finite]] * bool(finite.any())
    objective = cp.Minimize(cp.quad_form(a, cp.psd_wrap(Q)) / 2 - gain @ a)
    with warnings.catch_warnings(action="ignore"):
        cp.Problem(objective, constraints).solve(name)
    return a.value, constraints[0].dual_value


# Each at its default settings.
QP_SOLVERS = {
    "CVXOPT": _cvxopt,
    "Clarabel": partial(_through_cvxpy, "CLARABEL"),
    "PIQP": _piqp,
    "SCS": partial(_through_cvxpy, "SCS"),
}


def libsvm_model(problem, **options):
    """scikit-learn's estimator of the same problem, fitted."""
    kinds = {"C-SVC": svm.SVC, "ν-SVC": svm.NuSVC, "ε-SVR": svm.SVR, "ν-SVR": svm.NuSVR}
    model = kinds.get(problem.name, svm.OneClassSVM)(max_iter=5_000_000)
    kernel = {"Linear": "linear", "RBF": "rbf", "Polynomial": "poly", "Precomputed": "precomputed"}
    settings = {name: getattr(problem, name, None) for name in ("C", "nu", "epsilon")}
    settings = {name: value for name, value in settings.items() if value is not None}
    settings |= {"kernel": kernel[type(problem.kernel).__name__], **vars(problem.kernel)}
    model.set_params(**settings | options)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(problem.X, problem.y, problem.caps / getattr(problem, "C", 1.0))


def libsvm(problem, **options):
    model = libsvm_model(problem, **options)
    support = np.flatnonzero(problem.caps)[model.support_]
    return Answer(coef=model.dual_coef_, support=support, b=model.intercept_)


def primal_part(problem, answer):
    """The w and b of a dual answer with the linear kernel."""
    X = problem.X if answer.support is None else problem.X[answer.support]
    return Answer(w=X.T @ answer.coef, b=answer.b)
