"""cvxsvm beside its peers: the tables of docs/performance.md.

    python benchmarks/speed.py [FOLDER] [--only rbf linear ...]

FOLDER holds svmlight files, which join some generated sets. All runs on one thread unless its
table says otherwise, from arrays to answer. It needs the `bench` extra.
"""

import argparse
import json
import subprocess
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import contestants
import numpy as np
import scipy.sparse as sp
from data import by_size, generated, generated_sets, standardised, stored_sets
from sklearn import svm
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import cvxsvm

STAGES = ("OSQP", "refinement", "certificate")


def timed(function, *args):
    """The result, and the best time of up to 30 runs, or of as many as fit in two seconds."""
    times = []
    while len(times) < 30 and sum(times) < 2:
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


def figure(ratio):
    return f"{float(f'{ratio:.3g}' if ratio >= 1 else f'{ratio:.2g}'):g}"


def own_cells(solution, seconds):
    """The time, how far OSQP's own objective was from the optimum, and the stages' shares."""
    stages = dict(solution.stats.seconds)
    stages["refinement"] += stages.pop("more bits", 0.0)
    shares = " / ".join(f"{100 * stages[stage] / sum(stages.values()):.0f}" for stage in STAGES)
    reached = getattr(solution.raw.certificate, solution.stats.statement)
    assert solution.certificate.relative_gap <= 1e-10
    bits = "†" * bool(solution.certificate.bits)
    return f"{seconds:.3g}{bits}", f"{abs(reached / solution.objective - 1):.2%}", shares


def error_of(peer, answer, solution):
    """How far the peer's primal objective is above the optimum of the problem that it solves."""
    if peer is contestants.liblinear:
        solution = cvxsvm.solve(solution.problem.replace(intercept="penalized"), f_tol=None)
    return abs(cvxsvm.certify(solution.problem, answer).primal / solution.objective - 1)


def race(title, sets, kernel, peers, C=1, ceiling=False):
    """Returns each peer's ratios. The ceiling is the first one's, if we made only the proof."""
    own = ("Set", "Size", "Seconds", "OSQP's error", "OSQP / refine / certify, %")
    others = [f"{name} ÷ cvxsvm (its error)" for name in peers] + ["Ceiling"] * ceiling
    heading(title, *own, *others)
    ratios = []
    for name, (X, y) in sets.items():
        solution, seconds = timed(contestants.ours, X, y, kernel, C)
        cells, found = [name, "{:,} × {}".format(*X.shape), *own_cells(solution, seconds)], []
        for peer in peers.values():
            answer, theirs = timed(peer, X, y, kernel, C)
            found.append(theirs / seconds)
            cells.append(f"{figure(found[-1])} ({error_of(peer, answer, solution):.0e})")
        if ceiling:
            found.append(found[0] * seconds / timed(prove, solution)[1])
            cells.append(figure(found[-1]))
        row(*cells)
        ratios.append(found)
    row("geometric mean", *[""] * 4, *(figure(geometric_mean(it)) for it in np.transpose(ratios)))
    return ratios


def prove(solution):
    return cvxsvm.certify(solution.problem, solution).meets(solution.tol, solution.f_tol)


def with_rows(sets, least, most=np.inf):
    return {name: (X, y) for name, (X, y) in sets.items() if least <= len(y) <= most}


def rbf(sets):
    sets, peers = standardised(with_rows(sets, 3000, 10_000)), {"SVC": contestants.libsvm}
    ratios = [race(f"RBF, C = {C:g}", sets, "rbf", peers, C, ceiling=True) for C in (0.1, 1, 100)]
    mean, ceiling = (figure(geometric_mean(it)) for it in np.vstack(ratios).T)
    print(f"\nOver the three values of C the mean is {mean}, and its ceiling {ceiling}.")


def accurate(sets):
    sets = standardised(with_rows(sets, 3000, 5500))  # PIQP's time grows as the cube.
    race("RBF, beside an accurate solver", sets, "rbf", {"PIQP": contestants.piqp_dual})


def large(sets):
    peers = {"SVC": contestants.libsvm, "intelex": contestants.intelex}
    race("RBF, from 15,000 rows", standardised(with_rows(sets, 15_000)), "rbf", peers)


def threads(sets):
    heading("Two threads", "Set", "Seconds", "One thread ÷ two", "Same bits")
    for name, (X, y) in standardised(with_rows(sets, 15_000)).items():
        one, alone = timed(contestants.ours, X, y, "rbf")
        with threadpool_limits(2):
            two, together = timed(contestants.ours, X, y, "rbf")
        same = np.array_equal(one.coef, two.coef) and one.certificate.upper == two.certificate.upper
        row(name, f"{together:.3g}", figure(alone / together), same)


def linear(sets):
    peers = {"Clarabel": contestants.clarabel_primal, "LIBLINEAR": contestants.liblinear}
    race("Linear", with_rows(sets, 3000), "linear", peers)


def small(sets):
    sets = {f"clusters-{n}": generated(n, 5) for n in (20, 100, 300)}
    for kernel in ("linear", "rbf"):
        peers = {"CVXPY dual": contestants.handwritten_dual}
        race(f"Small, {kernel}", sets, kernel, peers, ceiling=True)


def one_by_one(X, y, Cs):
    return [cvxsvm.solve(cvxsvm.SVCProblem(X, y, C=C, kernel="rbf")) for C in Cs]


def tools(sets):
    columns = ("check_model ÷ SVC's fit", "uniqueness ÷ solve", "20 solves ÷ path", "compare, s")
    heading("The other tools, RBF", "First 3,000 shuffled rows of", *columns)
    for name, (X, y) in list(standardised(with_rows(sets, 3000)).items())[:4]:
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


def models(sets):
    """Other models and settings, through the estimators."""
    heading("Other models", "Estimator", "Seconds", "scikit-learn ÷ cvxsvm")
    X, labels = generated(5000, 20, seed=1)
    X, ratios = scale(X), []
    for kind, settings in (
        ("SVR", {}),
        ("NuSVR", {}),
        ("NuSVC", {}),
        ("OneClassSVM", {}),
        ("SVC", {"kernel": "poly"}),
        ("SVC", {"kernel": "linear"}),
        ("SVC", {"gamma": 0.005}),
        ("SVC", {"gamma": 0.5}),
    ):
        y = labels + np.sin(X[:, 0]) if "SVR" in kind else labels
        ours = timed(getattr(cvxsvm.estimators, f"Reference{kind}")(**settings).fit, X, y)[1]
        ratios.append(timed((model := getattr(svm, kind)(**settings)).fit, X, y)[1] / ours)
        row(f"`{model}`", f"{ours:.3g}", figure(ratios[-1]))
    row("geometric mean of the first five", "", figure(geometric_mean(ratios[:5])))


def commands(sets):
    heading("Commands, from start to exit", "Command", "Seconds", "÷ `import numpy`")
    X, y = generated(5000, 20, seed=1)
    floor = timed(subprocess.check_output, [sys.executable, "-c", "import numpy"])[1]
    with TemporaryDirectory() as folder:
        cvxsvm.io.write_svmlight(f"{folder}/large", scale(X), y)
        cvxsvm.io.write_svmlight(f"{folder}/small", X[:40], y[:40])
        answer = contestants.ours(X[:40], y[:40], "linear")
        Path(folder, "answer.json").write_text(json.dumps({"coef": [*answer.coef], "b": answer.b}))
        for title, *arguments in (
            ("`check`, 40 rows, passing", "check", f"{folder}/small", f"{folder}/answer.json"),
            ("`solve`, 5,000 rows, RBF", "solve", f"{folder}/large", "--kernel", "rbf"),
        ):
            command = [sys.executable, "-m", "cvxsvm", *arguments]
            seconds = timed(subprocess.check_output, command)[1]
            row(title, f"{seconds:.2g}", figure(seconds / floor))


def tall():
    X = np.random.default_rng(0).standard_normal((1_000_000, 20))
    return X, X[:, :3].sum(axis=1) + np.random.default_rng(1).standard_normal(len(X)) > 0


def wide():
    generator = np.random.default_rng(0)
    X = sp.random_array((20_000, 1_000_000), density=5e-5, format="csr", random_state=generator)
    return X, X @ np.random.default_rng(1).standard_normal(X.shape[1]) > 0


def peak_memory(make, kernel, job):
    X, y = make()
    start = time.perf_counter()
    with threadpool_limits(1):
        getattr(cvxsvm, job)(cvxsvm.SVCProblem(X, y, kernel=kernel), progress=False)
    seconds = time.perf_counter() - start
    with open("/proc/self/status") as status:  # Linux's own figure; getrusage counts the parent's.
        kibibytes = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return "{:,} × {:,}".format(*X.shape), f"{seconds:.3g}", f"{kibibytes / 2**20:.2f}"


def memory(sets):
    heading("Memory", "Job", "Size", "Seconds", "Peak of the process, GiB")
    name, largest = standardised(sets).popitem()
    for title, make, kernel, job in (
        (f"RBF, {name}", partial(tuple, largest), "rbf", "solve"),
        ("RBF", partial(generated, 20_000, 20), "rbf", "compare"),
        ("linear, dense", tall, "linear", "solve"),
        ("linear, 50 entries a row", wide, "linear", "solve"),
    ):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            row(f"`{job}`, {title}", *fresh.submit(peak_memory, make, kernel, job).result())


PARTS = {
    part.__name__: part
    for part in (rbf, large, threads, accurate, models, linear, small, commands, tools, memory)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "Solution may be inaccurate|Liblinear failed to converge")
    with threadpool_limits(1):
        sets = by_size(generated_sets() | (stored_sets(args.folder) if args.folder else {}))
        for name in args.only:
            PARTS[name](sets)
