"""cvxsvm beside its peers: the tables of docs/performance.md.

    python benchmarks/speed.py [FOLDER] [--only rbf linear small models tools memory]

FOLDER holds svmlight files; without it the data are generated. Everything runs on one thread, from
arrays to answer, and every answer's gap is measured by `certify`. It needs the `bench` extra.
"""

import argparse
import subprocess
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import contestants
import numpy as np
import scipy.sparse as sp
from data import generated, two_class_sets
from sklearn import svm
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import cvxsvm

STAGES = ("OSQP", "refinement", "certificate")


def timed(function, *args):
    """The result, and the best time of up to 30 runs, or of as many as fit in three seconds."""
    times = []
    while len(times) < 30 and sum(times) < 3:
        start = time.perf_counter()
        result = function(*args)
        times.append(time.perf_counter() - start)
    return result, min(times)


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def race(title, sets, kernel, peers, means_from=()):
    """`peers` maps a name to a contestant and the most rows that it is given."""
    own = ("Set", "Size", "Seconds", "Gap", "OSQP's gap", "OSQP / refine / certify, %")
    heading(title, *own, *(f"{name} ÷ cvxsvm (its gap)" for name in peers))
    ratios = {name: [] for name in peers}
    for name, (X, y) in sets.items():
        solution, seconds = timed(contestants.ours, X, y, kernel)
        stages = dict(solution.stats.seconds)
        stages["refinement"] += stages.pop("more bits", 0.0)
        shares = " / ".join(f"{100 * stages[stage] / sum(stages.values()):.0f}" for stage in STAGES)
        gaps = (f"{s.certificate.relative_gap:.0e}" for s in (solution, solution.raw))
        cells = [name, "{:,} × {}".format(*X.shape), f"{seconds:.3g}", *gaps, shares]
        for peer, (contestant, most_rows) in peers.items():
            if len(y) > most_rows:
                cells.append("")
                continue
            answer, theirs = timed(contestant, X, y, kernel)
            gap = cvxsvm.certify(solution.problem, answer).relative_gap
            ratios[peer].append((len(y), theirs / seconds))
            cells.append(f"{float(f'{theirs / seconds:.3g}'):g} ({gap:.0e})")
        row(*cells)
    for least in means_from:
        chosen = ([ratio for n, ratio in found if n >= least] for found in ratios.values())
        means = (f"{geometric_mean(found):.3g}" if found else "" for found in chosen)
        row("geometric mean", f"from {least:,} rows", *[""] * 4, *means)


def from_rows(sets, least):
    return {name: (X, y) for name, (X, y) in sets.items() if len(y) >= least}


def rbf(sets, args):
    peers = {"PIQP": (contestants.piqp_dual, args.piqp_rows), "SVC": (contestants.libsvm, np.inf)}
    race("RBF", from_rows(sets, 1500), "rbf", peers, (3000, 15_000))


def linear(sets, args):
    peers = {"Clarabel": (contestants.clarabel_primal, np.inf)}
    race("Linear", from_rows(sets, 4000), "linear", peers, (4000,))


def small(sets, args):
    sets = {f"clusters-{n}": generated(n, 5) for n in (20, 100, 300)}
    for kernel in ("linear", "rbf"):
        race(f"Small, {kernel}", sets, kernel, {"CVXPY dual": (contestants.handwritten_dual, 300)})


def one_by_one(X, y, Cs):
    return [cvxsvm.solve(cvxsvm.SVCProblem(X, y, C=C, kernel="rbf")) for C in Cs]


def tools(sets, args):
    columns = ("check_model ÷ SVC's fit", "uniqueness ÷ solve", "20 solves ÷ path", "compare, s")
    heading("The other tools, RBF", "First 3,000 shuffled rows of", *columns)
    for name, (X, y) in list(from_rows(sets, 3000).items())[:6]:
        rows = np.random.default_rng(0).permutation(len(y))[:3000]
        X, y, Cs = X[rows], y[rows], np.geomspace(0.01, 100, 20)
        problem = cvxsvm.SVCProblem(X, y, kernel="rbf")
        (model, fit), (solution, solve) = timed(svm.SVC().fit, X, y), timed(cvxsvm.solve, problem)
        separate = timed(one_by_one, X, y, Cs)[1]
        figures = (
            timed(cvxsvm.check_model, model, X, y)[1] / fit,
            timed(cvxsvm.analyze_uniqueness, solution)[1] / solve,
            separate / timed(cvxsvm.solve_path, problem, Cs)[1],
            timed(cvxsvm.compare, problem)[1],
        )
        row(name, *(f"{figure:.2g}" for figure in figures))
    X, y = list(sets.values())[-1]
    seconds = timed(cvxsvm.compare, cvxsvm.SVCProblem(X, y))[1]
    print(f"\n`compare` with the linear kernel on {len(y):,} rows takes {seconds:.2g} s.")


def models(sets, args):
    """Other models and settings, through the estimators and the command line."""
    heading("Other settings", "Estimator", "Rows", "Seconds", "scikit-learn ÷ cvxsvm")
    for kind, n, settings in (
        ("SVC", 5000, {}),
        ("SVC", 5000, {"C": 0.01}),
        ("SVC", 5000, {"C": 100}),
        ("SVC", 5000, {"gamma": 0.005}),
        ("SVC", 5000, {"gamma": 0.5}),
        ("SVC", 5000, {"kernel": "poly"}),
        ("SVC", 5000, {"kernel": "linear"}),
        ("NuSVC", 5000, {}),
        ("OneClassSVM", 5000, {}),
        ("SVR", 5000, {}),
        ("NuSVR", 5000, {}),
        ("SVC", 50_000, {}),
    ):
        X, y = generated(n, 20, seed=1)
        X, y = scale(X), y + np.sin(X[:, 0]) if "SVR" in kind else y
        ours = timed(getattr(cvxsvm.estimators, f"Reference{kind}")(**settings).fit, X, y)[1]
        theirs = timed((model := getattr(svm, kind)(**settings)).fit, X, y)[1]
        row(f"`{model}`", f"{n:,}", f"{ours:.3g}", f"{theirs / ours:.2g}")
    X, y = generated(5000, 20, seed=1)
    with TemporaryDirectory() as folder:
        cvxsvm.io.write_svmlight(f"{folder}/data", scale(X), y)
        command = [sys.executable, "-m", "cvxsvm", "solve", f"{folder}/data", "--kernel", "rbf"]
        seconds = timed(subprocess.check_output, command)[1]
    print(f"\nThe first of these takes {seconds:.2g} s as `cvxsvm solve`, from start to exit.")


def tall():
    X = np.random.default_rng(0).standard_normal((1_000_000, 20))
    return X, X[:, :3].sum(axis=1) + np.random.default_rng(1).standard_normal(len(X)) > 0


def wide():
    generator = np.random.default_rng(0)
    X = sp.random_array((20_000, 1_000_000), density=5e-5, format="csr", random_state=generator)
    return X, X @ np.random.default_rng(1).standard_normal(X.shape[1]) > 0


def peak_memory(make, kernel):
    X, y = make()
    start = time.perf_counter()
    contestants.ours(X, y, kernel)
    seconds = time.perf_counter() - start
    with open("/proc/self/status") as status:  # Linux's own figure; getrusage counts the parent's.
        kibibytes = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return "{:,} × {:,}".format(*X.shape), f"{seconds:.3g}", f"{kibibytes / 2**20:.2f}"


def memory(sets, args):
    heading("Memory", "Problem", "Size", "Seconds", "Peak of the process, GiB")
    name, largest = list(sets.items())[-1]
    for title, make, kernel in (
        (f"RBF, {name}", partial(tuple, largest), "rbf"),
        ("linear, dense", tall, "linear"),
        ("linear, 50 entries a row", wide, "linear"),
    ):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            row(title, *fresh.submit(peak_memory, make, kernel).result())


PARTS = {part.__name__: part for part in (rbf, linear, small, models, tools, memory)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--piqp-rows", type=int, default=6000, help="PIQP's time grows as n³")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "Solution may be inaccurate")
    with threadpool_limits(1):
        sets = two_class_sets(args.folder)
        for name in args.only:
            PARTS[name](sets, args)
