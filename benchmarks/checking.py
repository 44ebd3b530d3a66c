"""How `check` fares on healthy fits and on planted bugs: the tables of docs/checking.md.

Usage: python benchmarks/checking.py [healthy] [bugs] [seconds]
"""

import sys
import time
import warnings
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
from sklearn import datasets, preprocessing, svm

import cvxsvm

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from bugs import BUGS, forms_of
from planted import QP_SOLVERS, interior_point, libsvm

COSTS = (0.01, 0.1, 1, 10, 100, 1000)
KERNELS = ("linear", "rbf")
NO_CLAIM = ("not_converged", "unexplained", "infeasible")  # These name no other problem.


def two_class_sets():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    yield preprocessing.scale(X), y
    X, y = datasets.load_digits(return_X_y=True)
    yield X[:600] / 16, y[:600] % 2
    X, y = datasets.load_wine(return_X_y=True)
    yield preprocessing.scale(X), y == 1
    yield datasets.make_moons(400, noise=0.25, random_state=0)


def regression_sets():
    for X, y in (
        datasets.load_diabetes(return_X_y=True),
        datasets.make_friedman1(200, random_state=0),
    ):
        for targets in (y, preprocessing.scale(y), preprocessing.minmax_scale(y)):
            yield preprocessing.scale(X), targets


def weights_for(y):
    return np.random.RandomState(0).uniform(0.5, 2, len(y))


def healthy_fits():
    for (X, y), kernel in product(two_class_sets(), KERNELS):
        for C, weights in product(COSTS, (None, weights_for(y))):
            yield cvxsvm.SVCProblem(X, y, C=C, kernel=kernel, sample_weight=weights)
        for nu in (0.3, 0.5, 0.7):
            yield cvxsvm.NuSVCProblem(X, y, nu=nu, kernel=kernel)
        for nu in (0.05, 0.2, 0.5, 0.9):
            yield cvxsvm.OneClassProblem(X, nu=nu, kernel=kernel)
    for (X, y), kernel, C in product(regression_sets(), KERNELS, COSTS[:5]):
        yield cvxsvm.SVRProblem(X, y, C=C, kernel=kernel)
        yield cvxsvm.NuSVRProblem(X, y, C=C, kernel=kernel)


def libsvm_fits():
    return ((problem, libsvm(problem)) for problem in healthy_fits())


def qp_fits(solver):
    """One problem in five, since these solvers are slow."""
    for problem in list(healthy_fits())[::5]:
        yield problem, interior_point(problem, solver)


def linear_svc_fits():
    """At the defaults. A fit that warns of its own failure is left out."""
    for (X, y), C, loss in product(two_class_sets(), COSTS, ("hinge", "squared_hinge")):
        model = svm.LinearSVC(C=C, loss=loss, random_state=0)
        with warnings.catch_warnings(action="ignore"):
            model.fit(X, y)
        if model.n_iter_ < model.max_iter:
            problem = cvxsvm.SVCProblem(X, y, C=C, loss=loss, intercept="penalized")
            yield problem, cvxsvm.Answer(w=model.coef_, b=model.intercept_)


def healthy():
    libraries = {"LIBSVM": libsvm_fits(), "`LinearSVC`": linear_svc_fits()}
    libraries |= {name: qp_fits(QP_SOLVERS[name]) for name in ("CVXOPT", "Clarabel", "PIQP")}
    for library, fits in libraries.items():
        reports = [cvxsvm.check(problem, answer) for problem, answer in fits]
        passed = [report for report in reports if report.ok]
        unsolved = sum(report.f_error is None for report in passed)
        print(f"| {library} | {len(reports)} | {len(passed)} | {unsolved} |", flush=True)
        for report in reports:
            if not report.ok:
                missed = [f"{it.name} {it}" for it in report.measures if it.verdict != "pass"]
                print("  ", report.title(), report.summary(), *missed, sep="; ", file=sys.stderr)


def planted(bug):
    for (X, y), kernel, C in product(two_class_sets(), bug.kernels, (0.01, 1, 100)):
        problem = bug.problem(X[:200], y[:200], C, kernel)
        for form, answer in forms_of(bug, bug.solver(problem)).items():
            yield form, problem, answer


def bugs():
    """Of the answers: how many fail, get a right first cause, and get a cause that is false."""
    total, columns = Counter(), list(product("αw", ("answers", "fail", "named", "false")))
    for name, bug in BUGS.items():
        counts = Counter()
        for form, problem, answer in planted(bug):
            report = cvxsvm.check(problem, answer)
            codes = [cause.code for cause in report.causes]
            counts[form, "answers"] += 1
            counts[form, "fail"] += not report.ok
            counts[form, "named"] += bool(codes) and codes[0] in bug.causes
            counts[form, "false"] += bool({*codes} - {*bug.causes, *NO_CLAIM})
        total += counts
        print("|", name, *(f"| {counts[it]}" for it in columns), "|", flush=True)
    print("| In all", *(f"| {total[it]}" for it in columns), "|")


def seconds():
    """The slowest diagnoses at 1,000 rows."""
    X, y = datasets.make_classification(1000, 20, flip_y=0.05, random_state=0)
    found = []
    for name, bug in BUGS.items():
        for kernel in bug.kernels:
            problem = bug.problem(X, y, 1.0, kernel)
            for form, answer in forms_of(bug, bug.solver(problem)).items():
                start = time.perf_counter()
                cvxsvm.check(problem, answer)
                found.append((round(time.perf_counter() - start, 2), name, kernel, form))
    print(*sorted(found)[-5:], f"median {np.median([it[0] for it in found])}", sep="\n")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("healthy", "bugs", "seconds"):
        {"healthy": healthy, "bugs": bugs, "seconds": seconds}[part]()
