"""Each contestant goes from arrays to an answer, with gamma = "scale"."""

import cvxpy as cp
import numpy as np
import piqp
import scipy.sparse as sp
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

import cvxsvm
from cvxsvm import Answer


def ours(X, y, kernel, C=1):
    return cvxsvm.solve(cvxsvm.SVCProblem(X, y, C=C, kernel=kernel), progress=False)


def libsvm(X, y, kernel, C=1):
    return _answer_of(SVC(kernel=kernel, C=C).fit(X, y))


def intelex(X, y, kernel, C=1):
    from sklearnex.svm import SVC  # It has builds for x86-64 alone.

    return _answer_of(SVC(kernel=kernel, C=C, n_jobs=1).fit(X, y))


def _answer_of(model):
    return Answer(coef=model.dual_coef_, support=model.support_, b=model.intercept_)


def liblinear(X, y, kernel, C=1):
    """It penalises the intercept, so its answer is to another problem."""
    if sp.issparse(X):
        X = sp.csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)
    model = LinearSVC(C=C, loss="hinge", tol=1e-8, max_iter=10_000, random_state=0).fit(X, y)
    return Answer(w=model.coef_[0], b=model.intercept_[0])


def piqp_dual(X, y, kernel, C=1):
    s = _signs(y)
    solver = piqp.DenseSolver()
    solver.settings.eps_abs = solver.settings.eps_duality_gap_abs = 1e-10
    solver.settings.eps_rel = solver.settings.eps_duality_gap_rel = 1e-11
    Q = _signed_gram(X, s, kernel).T  # Symmetric, and in Fortran order without a copy.
    box = {"x_l": np.zeros(s.size), "x_u": np.full(s.size, float(C))}
    solver.setup(Q, -np.ones(s.size), np.asfortranarray(s[None]), np.zeros(1), **box)
    solver.solve()
    return Answer(alpha=solver.result.x)


def clarabel_primal(X, y, kernel, C=1):
    s, w, b, xi = _signs(y), cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    margin = cp.multiply(s, X @ w + b) >= 1 - xi
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi)), [margin, xi >= 0])
    problem.solve(cp.CLARABEL, max_threads=1)
    return Answer(alpha=margin.dual_value, w=w.value, b=b.value)


def handwritten_dual(X, y, kernel, C=1):
    s, alpha = _signs(y), cp.Variable(len(y))
    objective = cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(_signed_gram(X, s, kernel))) / 2
    cp.Problem(cp.Maximize(objective), [alpha >= 0, alpha <= C, s @ alpha == 0]).solve(cp.OSQP)
    return Answer(alpha=alpha.value)


def _signs(y):
    return np.where(y == y.max(), 1.0, -1.0)


def _signed_gram(X, s, kernel):
    K = X @ X.T if kernel == "linear" else rbf_kernel(X, gamma=1 / (X.shape[1] * X.var()))
    K *= s
    K *= s[:, None]
    return K
