"""How `check` fares on healthy fits and on planted bugs: the tables of docs/checking.md.

Usage: python benchmarks/checking.py [healthy] [bugs]
"""

import sys
import warnings
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from sklearn import datasets, preprocessing, svm

import cvxsvm

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from planted import BUGS, libsvm, primal_part

COSTS = (0.01, 0.1, 1, 10, 100, 1000)
KERNELS = ("linear", "rbf")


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


def liblinear_fits():
    for (X, y), C, loss in product(two_class_sets(), COSTS, ("hinge", "squared_hinge")):
        model = svm.LinearSVC(C=C, loss=loss, tol=1e-6, max_iter=50_000, random_state=0)
        with warnings.catch_warnings(action="ignore"):
            model.fit(X, y)
        if model.n_iter_ < model.max_iter:
            problem = cvxsvm.SVCProblem(X, y, C=C, loss=loss, intercept="penalized")
            yield problem, cvxsvm.Answer(w=model.coef_, b=model.intercept_)


def healthy():
    verdicts = defaultdict(Counter)
    kernel_fits = ((problem, libsvm(problem)) for problem in healthy_fits())
    for library, fits in (("LIBSVM", kernel_fits), ("LIBLINEAR", liblinear_fits())):
        for problem, answer in fits:
            report = cvxsvm.check(problem, answer)
            verdicts[library, problem.name][report.verdict] += 1
            if not report.ok:
                print(report.title(), report.summary(), *report.measures[1:], sep="; ")
    for (library, name), counts in verdicts.items():
        print(f"| {library} | {name} | {dict(counts)} |")


def bugs():
    for name, (solver, cause) in BUGS.items():
        counts = Counter()
        for (X, y), kernel, C in product(two_class_sets(), KERNELS, COSTS[:5]):
            if "gamma" in name and kernel == "linear":
                continue
            X, y = X[:300], y[:300]
            weights = weights_for(y) if "weights" in name else None
            problem = cvxsvm.SVCProblem(X, y, C=C, kernel=kernel, sample_weight=weights)
            answer = solver(problem)
            forms = {"dual": answer}
            healthy = libsvm(problem)
            if kernel == "linear" and cvxsvm.check(problem, primal_part(problem, healthy)):
                forms["primal"] = primal_part(problem, answer)
            for form, given in forms.items():
                report = cvxsvm.check(problem, given)
                counts[form, "fits"] += 1
                counts[form, "caught"] += not report.ok
                counts[form, "named"] += [c.code for c in report.causes[:1]] == [cause]
                if form == "dual" and report.ok:
                    counts[form, "missed"] += not _is_harmless(problem, answer, healthy)
        dual, primal = (
            " / ".join(str(counts[form, key]) for key in ("fits", "caught", "named"))
            for form in ("dual", "primal")
        )
        print(f"| {name} | {dual} | {counts['dual', 'missed']} | {primal} |")


def _is_harmless(problem, answer, healthy):
    """Whether f is no further from an optimal one than the healthy fit's is, plus 0.02."""
    best, K = cvxsvm.solve(problem), problem.gram()
    low, high = best.b + best.certificate.optimal_set.offsets()[0]

    def error(fit):
        g = (K if fit.support is None else K[:, fit.support]) @ fit.coef
        return np.abs(g + fit.b - K @ best.coef - np.clip(fit.b, low, high)).max()

    return error(answer) <= error(healthy) + 0.02


if __name__ == "__main__":
    for part in sys.argv[1:] or ("healthy", "bugs"):
        {"healthy": healthy, "bugs": bugs}[part]()
