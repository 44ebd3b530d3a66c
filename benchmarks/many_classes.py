"""Many classes, beside scikit-learn in one run: python benchmarks/many_classes.py [--quick]

Each ratio is ours over scikit-learn's, so less is better. Times are CPU times on one thread.
"""

import argparse
import pickle
import resource
import subprocess
import sys
import time

import numpy as np
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import cvxsvm

# Classes, rows, columns, how far apart the classes lie, and the kernel.
SETS = [
    (25, 500, 10, 1.0, "rbf"),
    (25, 2500, 16, 1.0, "rbf"),
    (25, 2500, 16, 1.0, "linear"),
    (25, 2500, 16, 1.0, "poly"),
    (25, 2500, 200, 0.3, "rbf"),
    (25, 5000, 50, 2.0, "rbf"),
    (25, 10_000, 16, 1.0, "rbf"),
]
LARGE_MODEL = 100, 2000, 784, 0.3


def blobs(classes, rows, columns, distance):
    """Training rows, their labels, and as many new rows."""
    generator = np.random.default_rng(0)
    y = np.arange(rows) % classes
    centres = distance * generator.normal(size=(classes, columns))
    X, Z = centres[y] + generator.normal(size=(2, rows, columns))
    return X, y, Z


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def measured(model, X, y, Z):
    """Predicting is timed on a copy fresh from its pickle, so that nothing is left from the fit."""
    fit, _ = timed(model.fit, X, y)
    stored = pickle.dumps(model)
    predict, labels = timed(pickle.loads(stored).predict, Z)
    return np.array([len(stored), predict, fit]), labels


def beside_scikit_learn(sets):
    from cvxsvm.estimators import ReferenceSVC

    ReferenceSVC().fit(*blobs(3, 60, 2, 1.0)[:2])  # Imports are not timed.
    print("| Classes | Rows | Kernel | Support vectors | Pickle | Predict | Fit | Same labels |")
    print("|---:|---:|---|---:|---:|---:|---:|---:|")
    for *shape, kernel in sets:
        data, model = blobs(*shape), SVC(kernel=kernel)
        theirs, expected = measured(model, *data)
        ours, labels = measured(ReferenceSVC(kernel=kernel), *data)
        cells = [
            *(shape[0], f"{shape[1]:,} × {shape[2]}", kernel),
            f"{model.support_.size / shape[1]:.0%}",
            *(f"{ratio:.2g}" if ratio < 10 else f"{ratio:.0f}" for ratio in ours / theirs),
            f"{np.mean(labels == expected):.2%}",
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def memory_of_check_model():
    X, y, _ = blobs(*LARGE_MODEL)
    seconds, report = timed(cvxsvm.check_model, SVC().fit(X, y), X, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (sys.platform == "darwin" or 1024)
    print(
        "\ncheck_model on {} classes of {:,} × {}:".format(*LARGE_MODEL),
        f"{report.verdict} in {seconds:.0f} s, and the process peaked at {peak / 2**30:.2f} GiB.",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the two smallest sets")
    parser.add_argument("--memory", action="store_true", help="only the memory of check_model")
    args = parser.parse_args()
    with threadpool_limits(1):
        if args.memory:
            return memory_of_check_model()
        if not args.quick:  # First, and apart: a process inherits its parent's peak.
            memory = subprocess.check_output([sys.executable, __file__, "--memory"], text=True)
        beside_scikit_learn(SETS[:2] if args.quick else SETS)
        print("" if args.quick else memory, end="")


if __name__ == "__main__":
    main()
