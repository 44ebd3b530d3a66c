"""Saved solutions, and the second opinion on them."""

import ast
import json
import math
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from cases import MODELS, blobs, random_problem
from sklearn.metrics.pairwise import additive_chi2_kernel

import cvxsvm
from cvxsvm import SVCProblem, solve, testing, verify
from cvxsvm.cli import main
from cvxsvm.kernels import RBF

X, Y = blobs(0, 30, 3)
PROBLEMS = {
    **{
        f"{model}-{seed}": random_problem(seed, model, n=20)
        for model in MODELS
        for seed in range(4)
    },
    "text labels": SVCProblem(X, np.where(Y > 0, "spam", "ham"), class_weight={"ham": 0.1}),
    "balanced": SVCProblem(X[:29], Y[:29] > 0, C=0.01, class_weight="balanced"),
    "fractions": SVCProblem(X, Y.astype(int), class_weight={1: Fraction(1, 3)}),
    "sparse": SVCProblem(sp.csr_array(X * (X > 0.3)), Y, kernel="rbf"),
    "frame": SVCProblem(pd.DataFrame(X, columns=list("abc")), Y),
    "float32": SVCProblem((X @ X.T).astype(np.float32), Y, kernel="precomputed"),
    "centred": SVCProblem(additive_chi2_kernel(np.abs(X)), Y, kernel="precomputed"),
    "more bits": SVCProblem(X, Y, kernel=RBF(1e-6), C=1e12),
    "hard": SVCProblem(X, Y, kernel="rbf", C=math.inf),
    "nu at its limit": cvxsvm.NuSVCProblem(X[:21], np.arange(21) % 3 == 0, nu=2 / 3, kernel="rbf"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.json"


def status_after(path, section, key, change):
    saved = json.loads(path.read_text("utf-8"))
    saved[section][key] = change(saved[section][key])
    (changed := path.with_name("changed.json")).write_text(json.dumps(saved))
    return verify.main(changed)


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("options", [{}, {"tol": 1e-15}, {"refine": False}], ids=str)
def test_a_solution_comes_back_whole_and_is_verified(name, options, path):
    solution = solve(problem := PROBLEMS[name], **options)
    solution.save(path)
    loaded = cvxsvm.load(path)
    assert loaded.to_dict() == solution.to_dict()
    assert loaded.problem.form.gram.names == problem.form.gram.names
    assert np.array_equal(loaded.predict(problem.X), solution.predict(problem.X))
    assert verify.main(path) == 0


@testing.parametrize(everything=True, exclude=["tall-rbf", "slow-rbf", "many-rows"])
def test_every_catalogue_solution_is_verified_and_every_false_bound_refuted(problem, path):
    solution = solve(problem)
    solution.save(path)
    assert verify.main(path) == 0
    certificate = solution.certificate
    assert (
        status_after(path, "proof", "lower", lambda _: math.nextafter(certificate.upper, math.inf))
        == 1
    )
    assert (
        status_after(path, "proof", "upper", lambda _: math.nextafter(certificate.lower, -math.inf))
        == 1
    )
    assert status_after(path, "proof", "w_error", lambda _: -1e-300) == 1
    assert status_after(path, "proof", "coef", lambda coef: ["1000000000", *coef[1:]]) == 1
    assert status_after(path, "answer", "b", lambda b: b + 1e6 * (1 + abs(b))) == 1
    if solution.coef.any():
        moved = "w" if solution.answer.w is not None else "coef"
        assert status_after(path, "answer", moved, lambda it: [2 * x + 1 for x in it]) == 1


def test_a_w_error_below_the_true_distance_is_refuted(path):
    rough = solve(SVCProblem(X, Y, C=10), refine=False)
    rough.save(path)
    distance = np.linalg.norm(rough.w - np.array(cvxsvm.solve_exact(rough.problem).w, float))
    assert status_after(path, "proof", "w_error", lambda _: 0.99 * distance) == 1


def test_a_matrix_that_is_not_semidefinite_is_refuted(path):
    solve(PROBLEMS["float32"]).save(path)
    assert status_after(path, "proof", "shift", lambda _: 0.0) == 1


def test_a_changed_problem_is_refuted_and_does_not_load(path):
    solve(SVCProblem(X, Y)).save(path)
    assert status_after(path, "problem", "C", lambda C: 2 * C) == 1
    with pytest.raises(cvxsvm.NotCertifiedError, match="does not solve the problem"):
        cvxsvm.load(path.with_name("changed.json"))


DAMAGE = {
    "cut short": lambda text: text[:200],
    "a list": lambda text: "[]",
    "a later version": lambda text: text.replace('"version": 1', '"version": 2'),
    "code for a kernel": lambda text: text.replace('"linear"', '"os.system"'),
    "no answer": lambda text: text.replace('"answer"', '"other"'),
    "no b": lambda text: text.replace('"b"', '"c"'),
    "text for C": lambda text: text.replace('"C": 1.0', '"C": "one"'),
    "a row missing": lambda text: text.replace('"y": [1.0, ', '"y": ['),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_refused(damage, path):
    solve(SVCProblem(X, Y)).save(path)
    path.write_text(DAMAGE[damage](path.read_text("utf-8")))
    assert verify.main(path) == 2
    with pytest.raises(cvxsvm.io.FileError, match=r"saved\.json"):
        cvxsvm.load(path)


def test_a_failed_save_leaves_the_old_file_whole(path):
    path.write_text("mine")
    with pytest.raises(cvxsvm.InvalidProblemError, match="holds no code"):
        solve(SVCProblem(X, Y, kernel=lambda A, B: RBF(1.0)(A, B))).save(path)
    assert path.read_text() == "mine"


def test_the_second_opinion_stands_alone(path, tmp_path):
    source = Path(verify.__file__).read_text("utf-8")
    nodes = [
        node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    modules = {getattr(node, "module", node.names[0].name) for node in nodes}
    assert modules - sys.stdlib_module_names == {"flint"}
    (tmp_path / "verify.py").write_text(source, "utf-8")
    cvxsvm.io.write_svmlight(tmp_path / "data", X, Y)
    assert main(["solve", str(tmp_path / "data"), "--kernel", "rbf", "--save", str(path)]) == 0
    assert main(["verify", str(path)]) == 0
    assert subprocess.run([sys.executable, "verify.py", path], cwd=tmp_path).returncode == 0
    assert json.loads(path.read_text("utf-8"))["cvxsvm"] == cvxsvm.__version__


def test_a_gap_of_zero_under_an_irrational_kernel_is_verified(path):
    solve(SVCProblem([[0], [1]], [0, 1], C=0.01, kernel=RBF(1.0)), tol=1e-15).save(path)
    assert verify.main(path) == 0


@pytest.mark.parametrize(
    ("intercept", "key", "value"),
    [("free", "centre", [-(2.0**80)] * 2), ("none", "centre", [-1, -1]), ("free", "shift", 9)],
)
def test_a_proof_cannot_change_the_matrix(intercept, key, value, path):
    # The optimum is 1 for K = I. The bounds are true of the matrix that the proof asks for.
    other = np.eye(2) + 9 * np.eye(2) if key == "shift" else np.eye(2) - 2.0 * value[0]
    solve(SVCProblem(other, [0, 1], C=2, kernel="precomputed", intercept=intercept)).save(path)
    saved = json.loads(path.read_text("utf-8"))
    saved["problem"]["X"], saved["proof"][key] = np.eye(2).tolist(), value
    path.write_text(json.dumps(saved))
    assert verify.main(path) == 1


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("intercept", "none"),
        ("kernel", {"name": "constant", "value": -1}),
        ("X", {"columns": 1, "rows": [[[0, 1], [0, 2]], [[0, 1]]]}),
    ],
)
def test_the_second_opinion_reads_no_problem_that_cvxsvm_would_not(key, value, path):
    solve(cvxsvm.OneClassProblem([[1], [2]], kernel=RBF(1.0))).save(path)
    saved = json.loads(path.read_text("utf-8"))
    saved["problem"][key] = value
    path.write_text(json.dumps(saved))
    assert verify.main(path) == 2
