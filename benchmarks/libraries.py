"""How the real libraries fare under `check_model`.

    python benchmarks/libraries.py catalogue       each library on the catalogue
    python benchmarks/libraries.py healthy         converged fits on well-scaled data

scikit-learn-intelex and skglm take part if they are installed.
"""

import argparse
import importlib
import re
import warnings
from collections import Counter
from functools import partial
from importlib.util import find_spec

import numpy as np
from liblinear import liblinear, liblinearutil
from libsvm import svm, svmutil
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC, LinearSVR
from threadpoolctl import threadpool_limits

import cvxsvm
from cvxsvm.adapters.kernel_estimators import KINDS
from cvxsvm.adapters.kernel_names import KERNEL_NAMES
from cvxsvm.kernels import Linear
from cvxsvm.testing.cases import KERNELS

MAX_ITER = 2_000_000
VERDICTS = ("pass", "low_precision", "undecided", "fail", "error")
KIND_OF = {problem: kind for kind, (problem, _) in KINDS.items()}

# Each fit returns None if the library has no such problem. Otherwise it returns the report, and
# whether the library said that it had converged.


def settings_of(problem):
    settings = {name: getattr(problem, name) for name in KINDS[KIND_OF[type(problem)]][1]}
    by_class = getattr(problem, "class_weight", None)
    return settings | ({"class_weight": by_class} if by_class else {})


def kernel_of(problem):
    return {"kernel": KERNELS[type(problem.kernel)], **vars(problem.kernel)}


def is_weighted(problem):
    return np.any(problem.sample_weight != 1) or getattr(problem, "class_weight", 0) == "balanced"


def is_standard(problem):
    return (problem.loss, problem.intercept) == ("hinge", "free")


def is_liblinear(problem):
    plain = type(problem) in (cvxsvm.SVCProblem, cvxsvm.SVRProblem)
    return plain and isinstance(problem.kernel, Linear) and problem.intercept != "free"


def judged(model, problem, convention=None):
    weights = {"sample_weight": problem.sample_weight} if is_weighted(problem) else {}
    X, y = np.array(problem.X), None if problem.y is None else np.array(problem.y)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, y, **{name: np.array(value) for name, value in weights.items()})
    converged = not any(issubclass(each.category, ConvergenceWarning) for each in caught)
    return cvxsvm.check_model(model, X, y, convention=convention, **weights), converged


def fit_kernel_estimator(problem, module="sklearn.svm", convention=None):
    kind = getattr(importlib.import_module(module), KIND_OF[type(problem)], None)
    if kind is None or not is_standard(problem):
        return None
    model = kind(**settings_of(problem), **kernel_of(problem), max_iter=MAX_ITER)
    return judged(model, problem, convention)


def fit_linear_estimator(problem, **tolerance):
    if not is_liblinear(problem):
        return None
    kind, loss = LinearSVC, problem.loss
    if problem.form.regression:
        kind, loss = LinearSVR, loss.replace("hinge", "epsilon_insensitive")
    model = kind(**settings_of(problem), **tolerance, loss=loss, max_iter=20_000, random_state=0)
    model.set_params(
        fit_intercept=problem.intercept != "none", intercept_scaling=problem.intercept_scaling
    )
    return judged(model, problem)


def fit_skglm(problem):
    from skglm import LinearSVC

    plain = type(problem) is cvxsvm.SVCProblem and problem.loss == "hinge"
    if not (plain and is_liblinear(problem) and problem.intercept == "none"):
        return None
    if is_weighted(problem) or problem.class_weight:
        return None
    model = LinearSVC(C=problem.C, max_epochs=2000)
    report, _ = judged(model, problem, "skglm")
    return report, model.stop_crit_ <= model.tol


def trained(binding, parameter, train, problem, options, X):
    """A run of LIBSVM or LIBLINEAR, which say only in their log that they gave up."""
    settings, log = settings_of(problem), []
    flags = {"C": "-c", "nu": "-n", "epsilon": "-p"}
    options += "".join(f" {flags[k]} {value!r}" for k, value in settings.items() if k in flags)
    options += "".join(f" -w{k:.0f} {v}" for k, v in settings.get("class_weight", {}).items())
    parameters = parameter(options)
    parameters.print_func = binding.PRINT_STRING_FUN(log.append)
    y = np.ones(len(X)) if problem.y is None else problem.y.astype(float)
    model = train(y, X, parameters)
    converged = not re.search(rb"reaching max number|#iter = 10000000", b"".join(log))
    return cvxsvm.check_model(model, X, y, **settings), converged


def fit_libsvm(problem):
    if not is_standard(problem) or is_weighted(problem):
        return None
    kernel, X = kernel_of(problem), np.array(problem.X)
    name = kernel.pop("kernel")
    options = f"-s {list(KIND_OF).index(type(problem))} -t {KERNEL_NAMES.index(name)}"
    flags = {"gamma": "-g", "degree": "-d", "coef0": "-r"}
    options += "".join(f" {flags[key]} {value!r}" for key, value in kernel.items())
    if name == "precomputed":
        X = np.column_stack([np.arange(1, len(X) + 1), X])

    def train(y, X, parameters):
        return svmutil.svm_train(svm.svm_problem(y, X, isKernel=name == "precomputed"), parameters)

    return trained(svm, svm.svm_parameter, train, problem, options, X)


def fit_liblinear(problem, tolerance=""):
    if not is_liblinear(problem) or is_weighted(problem):
        return None
    solver = 10 * problem.form.regression + 3
    if problem.loss == "squared_hinge":
        solver = 11 if problem.form.regression else 2
    bias = problem.intercept_scaling if problem.intercept == "penalized" else -1

    def train(y, X, parameters):
        return liblinearutil.train(liblinear.problem(y, X), parameters)

    options = f"-s {solver} -B {bias} {tolerance}"
    return trained(liblinear, liblinear.parameter, train, problem, options, np.array(problem.X))


def libraries():
    fits = {
        "scikit-learn, kernel models": fit_kernel_estimator,
        "LIBSVM": fit_libsvm,
        "scikit-learn, linear models": fit_linear_estimator,
        "scikit-learn, linear models, tol=1e-8": partial(fit_linear_estimator, tol=1e-8),
        "LIBLINEAR": fit_liblinear,
        "LIBLINEAR, -e 1e-8": partial(fit_liblinear, tolerance="-e 1e-8"),
    }
    if find_spec("sklearnex"):
        fits["scikit-learn-intelex"] = partial(
            fit_kernel_estimator, module="sklearnex.svm", convention="scikit-learn-intelex"
        )
    return fits | ({"skglm": fit_skglm} if find_spec("skglm") else {})


def healthy_problems():
    cancer, digits = datasets.load_breast_cancer(), datasets.load_digits()
    wine, diabetes = datasets.load_wine(), datasets.load_diabetes()
    labelled = {
        "breast-cancer": (scale(cancer.data), cancer.target),
        "digits": (digits.data[:600] / 16, digits.target[:600] % 2),
        "wine": (scale(wine.data), 1 * (wine.target == 1)),
        "moons": datasets.make_moons(400, noise=0.25, random_state=0),
    }
    curve, heights = datasets.make_friedman1(300, noise=1.0, random_state=0)
    continuous = {"diabetes": (diabetes.data, diabetes.target), "friedman": (curve, heights)}
    variants = [{"kernel": kernel} for kernel in ("linear", "rbf")]
    linear = [{"intercept": "penalized", "loss": loss} for loss in ("hinge", "squared_hinge")]
    linear.append({"intercept": "none"})

    def named(name, problem):
        return f"{name}: {problem.title()}", problem

    for C in (0.01, 0.1, 1, 10, 100, 1000):
        for name, (X, y) in labelled.items():
            weighted = {"kernel": "rbf", "sample_weight": np.linspace(0.5, 2, len(y))}
            for options in (*variants, *linear, weighted, {"kernel": "poly"}):
                yield named(name, cvxsvm.SVCProblem(X, y, C=C, **options))
        for name, (X, y) in continuous.items():
            for options in (*variants, *linear):
                yield named(name, cvxsvm.SVRProblem(scale(X), scale(y), C=C, **options))
            yield named(name, cvxsvm.NuSVRProblem(scale(X), scale(y), C=C, kernel="rbf"))
    for nu in (0.3, 0.5):
        for name, (X, y) in labelled.items():
            yield named(name, cvxsvm.NuSVCProblem(X, y, nu=nu, kernel="rbf"))
            yield named(name, cvxsvm.OneClassProblem(X, nu=nu, kernel="rbf"))


def tabulate(problems, only, converged_only):
    print(f"| Library | Fits | {' | '.join(VERDICTS)} |\n|---|{'---:|' * 6}")
    misses = []
    for library, fit in libraries().items():
        if only and not library.startswith(only):
            continue
        counts = Counter()
        for name, problem in problems.items():
            try:
                outcome = fit(problem)
            except ValueError as error:  # The library's own refusal, or a model with parts missing.
                counts["error"] += 1
                misses.append(f"{library} | {name} | error: {error}")
                continue
            if outcome is None or (converged_only and not outcome[1]):
                continue
            report, converged = outcome
            counts[report.verdict] += 1
            if not report.ok:
                warned = "" if converged else " (the library warned)"
                misses.append(f"{library} | {name} | {report.summary()}{warned}")
        cells = " | ".join(str(counts[verdict]) for verdict in VERDICTS)
        print(f"| {library} | {counts.total()} | {cells} |", flush=True)
    print("", *misses, sep="\n")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table", choices=("catalogue", "healthy"))
    parser.add_argument("--only", help="the libraries whose name starts with this")
    args = parser.parse_args()
    threadpool_limits(1)
    if args.table == "catalogue":
        tabulate(cvxsvm.testing.catalogue(everything=True), args.only, converged_only=False)
    else:
        tabulate(dict(healthy_problems()), args.only, converged_only=True)


if __name__ == "__main__":
    main()
