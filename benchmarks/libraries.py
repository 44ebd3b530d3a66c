"""How the real libraries fare under `check_model`.

    python benchmarks/libraries.py catalogue       each library on the catalogue
    python benchmarks/libraries.py healthy         converged fits on well-scaled data

scikit-learn-intelex, skglm, OpenCV, skl2onnx, dlib, Spark and R take part if they are installed.
"""

import argparse
import importlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import sklearn.svm
from liblinear import liblinear, liblinearutil
from libsvm import svm, svmutil
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC, LinearSVR
from threadpoolctl import threadpool_limits

import cvxsvm
from cvxsvm.adapters.kernel_estimators import KINDS
from cvxsvm.checking import Cause, Report
from cvxsvm.kernels import Linear
from cvxsvm.problems.arguments import KERNEL_NAMES
from cvxsvm.testing.cases import KERNELS

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))  # For the ways to train each library.
import adapter_cases  # noqa: E402

MAX_ITER = 2_000_000
R_SECONDS = 30  # kernlab has no cap on its iterations.
VERDICTS = ("pass", "stationary", "low_precision", "undecided", "fail", "error")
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


def fit_opencv(problem, **criteria):
    kernel, settings = kernel_of(problem), settings_of(problem)
    name = kernel.pop("kernel")
    if not is_standard(problem) or is_weighted(problem) or name == "precomputed":
        return None
    by_class = settings.pop("class_weight", None)
    options = {{"epsilon": "P"}.get(k, k.capitalize()): v for k, v in (settings | kernel).items()}
    if by_class:
        options["ClassWeights"] = np.array([by_class.get(k, 1) for k in problem.classes], float)
    kind = ("C_SVC", "NU_SVC", "ONE_CLASS", "EPS_SVR", "NU_SVR")[list(KIND_OF).index(type(problem))]
    X, y = problem.X, np.ones(len(problem.X)) if problem.y is None else problem.y
    try:
        model = adapter_cases.opencv(X, y, kind, name.upper(), **options, **criteria)
    except sys.modules["cv2"].error as error:
        raise ValueError(" ".join(str(error).split())) from None
    return cvxsvm.check_model(model, X, problem.y), True


def fit_onnx(problem):
    """scikit-learn's kernel models, after export."""
    settings, kernel = settings_of(problem), kernel_of(problem)
    if not is_standard(problem) or is_weighted(problem) or kernel["kernel"] == "precomputed":
        return None
    model = getattr(sklearn.svm, KIND_OF[type(problem)])(**settings, **kernel, max_iter=MAX_ITER)
    with warnings.catch_warnings(action="ignore"):
        proto = adapter_cases.onnx(model.fit(np.array(problem.X), problem.y), problem.X)
    return cvxsvm.check_model(proto, problem.X, problem.y, **settings), not model.fit_status_


def fit_dlib(problem):
    import dlib

    if type(problem) is not cvxsvm.SVCProblem or problem.loss != "hinge" or is_weighted(problem):
        return None
    C, kernel = problem.C, kernel_of(problem)["kernel"]
    if (kernel, problem.intercept) == ("rbf", "free"):
        trainer = dlib.svm_c_trainer_radial_basis()
        trainer.gamma = problem.kernel.gamma
    elif (kernel, problem.intercept, problem.intercept_scaling) == ("linear", "penalized", 1):
        trainer, C = dlib.svm_c_trainer_linear(), C * len(problem.y)
    else:
        return None
    if np.isinf(C):
        return None
    by_class = dict(zip((-1, 1), map(float, problem.class_factors), strict=True))
    trainer.c_class1, trainer.c_class2 = C * by_class[1], C * by_class[-1]
    function = trainer.train(adapter_cases.dlib_rows(problem.X), dlib.array(problem.signs.tolist()))
    return cvxsvm.check_model(function, problem.X, problem.signs, C=C, class_weight=by_class), True


def fit_spark(problem):
    from pyspark.ml.classification import LinearSVC
    from pyspark.ml.linalg import Vectors

    plain = type(problem) is cvxsvm.SVCProblem and isinstance(problem.kernel, Linear)
    if not (plain and is_standard(problem) and np.isfinite(problem.C)):
        return None
    X, y, weights = problem.X, (problem.signs + 1) / 2, problem.caps / problem.C
    rows = zip(map(Vectors.dense, X), y.tolist(), weights.tolist(), strict=True)
    frame = adapter_cases.local_spark().createDataFrame(list(rows), ["features", "label", "weight"])
    svc = LinearSVC(regParam=1 / problem.caps.sum(), weightCol="weight", standardization=False)
    return cvxsvm.check_model(svc.fit(frame), X, y, sample_weight=weights), True


def fit_in_r(problem, library):
    """Through the recipe in examples/r, with scaling off so that the problem is the one stated."""
    kernel, settings = kernel_of(problem), settings_of(problem)
    name, kind = kernel.pop("kernel"), list(KIND_OF).index(type(problem))
    usable = is_standard(problem) and not is_weighted(problem) and "class_weight" not in settings
    if not usable or name not in ("linear", "poly", "rbf") or np.isinf(settings.get("C", 1)):
        return None
    if library == "e1071":
        kinds = ("C-class", "nu-class", "one-class", "eps-regr", "nu-regr")
        given = {"type": kinds[kind], "kernel": name.replace("rbf", "radial"), **kernel, **settings}
        listed = ", ".join(f"{k.replace('C', 'cost')} = {v!r}" for k, v in given.items())
        call = f"svm(x, y, scale = FALSE, fitted = FALSE, {listed})"
    elif kind in (0, 3):
        function = {
            "linear": "vanilladot()",
            "poly": "polydot({degree}, {gamma}, {coef0})",
            "rbf": "rbfdot({gamma})",
        }[name].format(**kernel)
        listed = ", ".join(f"{k} = {v!r}" for k, v in settings.items())
        call = f"ksvm(x, y, scaled = FALSE, fit = FALSE, kernel = {function}, {listed})"
    else:
        return None
    with tempfile.NamedTemporaryFile() as data:
        y = np.ones(len(problem.X)) if problem.y is None else problem.y
        np.savetxt(data.name, np.column_stack([y, problem.X]))
        script = (
            f"source('{ROOT}/examples/r/{library}.R'); "
            f"rows <- as.matrix(read.table('{data.name}')); "
            f"x <- rows[, -1, drop = FALSE]; y <- {'factor' * (kind < 2)}(rows[, 1]); "
            f"invisible(check_{library}({call}, x, y, '--json'))"
        )
        try:
            done = subprocess.run(
                ["Rscript", "-e", script], capture_output=True, text=True, timeout=R_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise ValueError(f"no result after {R_SECONDS} s") from None
    if done.returncode:
        raise ValueError(" ".join(done.stderr.split()))
    report = json.loads(done.stdout.splitlines()[-1])
    causes = tuple(Cause(**cause) for cause in report["causes"])
    return Report(verdict=report["verdict"], subject=report["subject"], causes=causes), True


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
    for name, module, fit in (
        ("skglm", "skglm", fit_skglm),
        ("OpenCV", "cv2", partial(fit_opencv, TermCriteria=None)),
        ("OpenCV, uncapped", "cv2", partial(fit_opencv, TermCriteria=(3, MAX_ITER, 1e-5))),
        ("ONNX", "skl2onnx", fit_onnx),
        ("dlib", "dlib", fit_dlib),
        ("Spark", "pyspark", fit_spark),
    ):
        fits |= {name: fit} if find_spec(module) else {}
    in_r = ("e1071", "kernlab") if shutil.which("Rscript") else ()
    return fits | {name: partial(fit_in_r, library=name) for name in in_r}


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
    print(f"| Library | Fits | {' | '.join(VERDICTS)} |\n|---|{'---:|' * (1 + len(VERDICTS))}")
    misses = []
    for library, fit in libraries().items():
        if only and not library.startswith(tuple(only)):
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
    parser.add_argument(
        "--only", nargs="+", help="the libraries whose name starts with one of these"
    )
    args = parser.parse_args()
    threadpool_limits(1)
    if args.table == "catalogue":
        tabulate(cvxsvm.testing.catalogue(everything=True), args.only, converged_only=False)
    else:
        tabulate(dict(healthy_problems()), args.only, converged_only=True)


if __name__ == "__main__":
    main()
