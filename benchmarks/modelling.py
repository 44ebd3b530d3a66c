"""Changed problems: the tables of docs/performance.md.

python benchmarks/modelling.py [proofs] [plain]
"""

import sys
import time

import cvxpy as cp
import numpy as np
from data import generated
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import cvxsvm
from cvxsvm import variants


def seconds_of(function, *args):
    start = time.perf_counter()
    return function(*args), time.perf_counter() - start


def fair(X, y, **options):
    svm, group = cvxsvm.primal(cvxsvm.SVCProblem(X, y, **options)), X[:, 0] > 0
    return svm.subject_to(cp.mean(svm.decision(X[group])) == cp.mean(svm.decision(X[~group])))


def capped(X, y, **options):
    svm = cvxsvm.dual(cvxsvm.SVCProblem(X, y, **options))
    return svm.subject_to(cp.sum(svm.alpha[X[:, 0] > 0]) <= len(y) / 20)


def proofs():
    print("| Problem | Size | Certified | Solve, s | Uniqueness, s |\n|---|---|---|---:|---:|")
    X, y = generated(1000, 50, seed=2)
    X, four = scale(X), y + 2 * (X[:, 0] > 0)
    for name, formulation in {
        "L1-norm SVM": variants.l1_svm(X, y),
        "L1-norm SVM, squared loss": variants.l1_svm(X, y, loss="squared_hinge"),
        "L1-norm SVM, 0/1 data": variants.l1_svm(1.0 * (X > 1), y),
        "Elastic net": variants.elastic_net_svm(X, y),
        "Fairness": fair(X, y),
        "Crammer–Singer, 4 classes": variants.crammer_singer(X, four),
        "Weston–Watkins, 4 classes": variants.weston_watkins(X, four),
        "Fairness, RBF": fair(X[:300], y[:300], kernel="rbf"),
        "Fairness, RBF, C = 100": fair(X[:300], y[:300], kernel="rbf", C=100),
        "A cap on the dual, RBF": capped(X[:300], y[:300], kernel="rbf"),
    }.items():
        solution, solving = seconds_of(cvxsvm.solve, formulation)
        proved, deciding = seconds_of(getattr, cvxsvm.analyze_uniqueness(solution), "proved")
        size = "{:,} × {}".format(*formulation.problem.X.shape)
        more = "" if proved else " (undecided)"
        print(f"| {name} | {size} | {solution.certified} | {solving:.1f} | {deciding:.1f}{more} |")


def plain_fair(X, y, K):
    group, w, b = X[:, 0] > 0, cp.Variable(len(y)), cp.Variable()
    f = np.linalg.cholesky(K + 1e-12 * np.eye(len(y))) @ w + b
    objective = cp.sum_squares(w) / 2 + cp.sum(cp.pos(1 - cp.multiply(y, f)))
    return cp.Problem(cp.Minimize(objective), [cp.mean(f[group]) == cp.mean(f[~group])])


def plain_capped(X, y, K):
    alpha = cp.Variable(len(y), bounds=[0, 1])
    objective = cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(np.outer(y, y) * K)) / 2
    cap = cp.sum(alpha[X[:, 0] > 0]) <= len(y) / 20
    return cp.Problem(cp.Maximize(objective), [y @ alpha == 0, cap])


def plain():
    """From arrays to answer. Plain CVXPY runs at its defaults, with OSQP and with Clarabel."""
    print("| Change | Seconds | CVXPY ÷ cvxsvm (its error) | With Clarabel |\n|---|---:|---|---|")
    X, y = generated(2000, 10, seed=2)
    X, y, kernel = scale(X), 2 * y - 1, cvxsvm.kernels.RBF(0.1)
    for name, own, theirs in (("Primal", fair, plain_fair), ("Dual", capped, plain_capped)):
        solution, seconds = seconds_of(lambda it: cvxsvm.solve(it(X, y, kernel=kernel)), own)
        cells = []
        for solver in (None, cp.CLARABEL):
            value, taken = seconds_of(
                lambda it, by: it(X, y, kernel(X, X)).solve(by), theirs, solver
            )
            cells.append(f"{taken / seconds:.2g} ({abs(value / solution.objective - 1):.0e})")
        print(f"| {name} | {seconds:.1f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ("proofs", "plain"):
            {"proofs": proofs, "plain": plain}[part]()
