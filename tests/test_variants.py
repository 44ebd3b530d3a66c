"""Each variant against its paper's formula, written once more and solved by Clarabel or SCS."""

import json
import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from cases import blobs
from liblinear import liblinearutil
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

import cvxsvm
from cvxsvm import Answer, check, solve, variants
from cvxsvm.cli import main
from cvxsvm.kernels import RBF, Linear, Polynomial

X, Y = blobs(1, 36, 3)
NEW = blobs(2, 8, 3)[0]
GENERATOR = np.random.default_rng(0)
TARGETS = np.sin(X[:, 0]) + X[:, 1] + 0.3 * GENERATOR.normal(size=36)
CLASSES = np.digitize(TARGETS, np.quantile(TARGETS, [0.3, 0.65]))
GROUPS, WEIGHTS = np.arange(36) % 6, GENERATOR.uniform(0.5, 2, 36)
C = 0.7


def features(kernel):
    """Of the rows and the new points together, from the eigenvectors of their Gram matrix."""
    if kernel == Linear():
        return X, NEW
    values, vectors = np.linalg.eigh(kernel(*[np.vstack([X, NEW])] * 2))
    return np.split((vectors * np.sqrt(values.clip(0)))[:, values > 1e-12], [len(X)])


def hinge(f):
    return cp.pos(1 - cp.multiply(Y, f))


def one_function(term, *, penalty=lambda w: cp.sum_squares(w) / 2, intercept=True):
    def paper(F, new):
        w, b = cp.Variable(F.shape[1]), cp.Variable() if intercept else 0
        return penalty(w) + C * term(F @ w + b), [], new @ w + b

    return paper


def ranking_loss(f):
    rows = range(len(X))
    pairs = [
        (i, j) for i in rows for j in rows if GROUPS[i] == GROUPS[j] and CLASSES[i] > CLASSES[j]
    ]
    return sum(cp.pos(1 - f[i] + f[j]) for i, j in pairs)


def smallest_ball(F, new):
    centre, square, xi = cp.Variable(F.shape[1]), cp.Variable(), cp.Variable(len(F), nonneg=True)
    inside = [cp.sum_squares(row - centre) <= square + xi[i] for i, row in enumerate(F)]
    f = cp.hstack([square - cp.sum_squares(row - centre) for row in new]) / 2
    return (square + 0.1 * WEIGHTS @ xi) / 2, inside, f


def joint(loss, intercept):
    def paper(F, new):
        w, b = (
            [cp.Variable(F.shape[1]) for _ in range(3)],
            cp.Variable(3) if intercept else np.zeros(3),
        )
        leads = [
            cp.hstack([x @ (w[own] - w[m]) + b[own] - b[m] for m in range(3) if m != own])
            for x, own in zip(F, CLASSES, strict=True)
        ]
        objective = sum(map(cp.sum_squares, w)) / 2 + C * WEIGHTS @ cp.hstack(
            list(map(loss, leads))
        )
        return objective, [], cp.vstack([new @ w[m] + b[m] - cp.sum(b) / 3 for m in range(3)]).T

    return paper


SHARED = {"C": C, "sample_weight": WEIGHTS}
VARIANTS = {
    "l1": (
        lambda kernel: variants.l1_svm(X, Y, **SHARED),
        one_function(lambda f: WEIGHTS @ hinge(f), penalty=cp.norm1),
    ),
    "elastic net": (
        lambda kernel: variants.elastic_net_svm(X, Y, l1=2, l2=0.3, **SHARED),
        one_function(
            lambda f: WEIGHTS @ hinge(f),
            penalty=lambda w: 2 * cp.norm1(w) + 0.15 * cp.sum_squares(w),
        ),
    ),
    "least squares": (
        lambda kernel: variants.LeastSquaresProblem(X, Y, kernel=kernel, **SHARED),
        one_function(lambda f: WEIGHTS @ cp.square(1 - cp.multiply(Y, f)) / 2),
    ),
    "huber": (
        lambda kernel: variants.HuberProblem(X, Y, delta=0.3, kernel=kernel, **SHARED),
        one_function(lambda f: WEIGHTS @ cp.huber(hinge(f), 0.3) / 0.6),
    ),
    "quantile": (
        lambda kernel: variants.QuantileProblem(X, TARGETS, tau=0.8, kernel=kernel, **SHARED),
        one_function(lambda f: WEIGHTS @ cp.maximum(0.8 * (TARGETS - f), 0.2 * (f - TARGETS))),
    ),
    "svdd": (
        lambda kernel: variants.SVDDProblem(X, C=0.1, kernel=kernel, sample_weight=WEIGHTS),
        smallest_ball,
    ),
    "ranking": (
        lambda kernel: variants.ranking_svm(X, CLASSES, groups=GROUPS, C=C, kernel=kernel),
        one_function(ranking_loss, intercept=False),
    ),
    "crammer-singer": (
        lambda kernel: variants.crammer_singer(X, CLASSES, kernel=kernel, **SHARED),
        joint(lambda leads: cp.pos(cp.max(1 - leads)), intercept=False),
    ),
    "weston-watkins": (
        lambda kernel: variants.weston_watkins(X, CLASSES, kernel=kernel, **SHARED),
        joint(lambda leads: cp.sum(cp.pos(2 - leads)), intercept=True),
    ),
}
CASES = [
    pytest.param(name, kernel, id=f"{name}-{type(kernel).__name__}")
    for name in VARIANTS
    for kernel in [Linear(), RBF(0.4), Polynomial(2, 0.5, 1.0)][
        : 1 if name in ("l1", "elastic net") else 3
    ]
]


@pytest.mark.filterwarnings("ignore:.*too many subexpressions")
@pytest.mark.parametrize(("name", "kernel"), CASES)
def test_the_optimum_and_f_are_the_papers(name, kernel):
    make, paper = VARIANTS[name]
    objective, constraints, f = paper(*features(kernel))
    stated = cp.Problem(cp.Minimize(objective), constraints)
    if stated.is_qp():
        stated.solve(cp.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12)
    else:
        stated.solve(cp.SCS, eps=1e-11)
    solution = solve(make(kernel))
    assert solution.certified
    assert solution.objective == pytest.approx(stated.value, rel=1e-8)
    assert_allclose(solution.decision_function(NEW), f.value, atol=1e-5)
    if f.ndim == 2:
        assert (solution.predict(NEW) == f.value.argmax(axis=1)).all()
    else:
        expected = f.value if name in ("quantile", "ranking") else np.sign(f.value)
        assert_allclose(pickle.loads(pickle.dumps(solution)).predict(NEW), expected, atol=1e-5)
    assert solution.problem.name in str(solution) or name in ("l1", "elastic net")
    json.dumps([solution.to_dict(), cvxsvm.analyze_uniqueness(solution).to_dict()], allow_nan=False)


def answers_of(solution, factor=1.0, shift=0.0):
    if isinstance(solution, cvxsvm.Solution):
        return Answer(coef=factor * solution.coef, b=factor * solution.b + shift)
    if not np.ndim(solution.b):
        return Answer(w=factor * solution.w, b=factor * solution.b + shift)
    b = factor * solution.b + [shift, 0, 0]
    if solution.w is not None:
        return [Answer(w=factor * w, b=it) for w, it in zip(solution.w.T, b, strict=True)]
    K = solution.problem.kernel(X, X)
    coef = np.linalg.solve(K, solution.decision_function(X) - solution.b)
    return [Answer(coef=factor * it, b=b[m]) for m, it in enumerate(coef.T)]


@pytest.mark.parametrize(("name", "kernel"), CASES)
def test_a_planted_fault_fails(name, kernel):
    solution = solve(stated := VARIANTS[name][0](kernel))
    assert check(stated, solution).ok
    assert check(stated, answers_of(solution), strict=True).ok
    assert check(stated, answers_of(solution, 1 + 1e-5)).ok
    assert not check(stated, answers_of(solution, 1 + 1e-5), strict=True).ok
    for wrong in (
        answers_of(solution, 1.1),
        answers_of(solution, -1),
        answers_of(solution, shift=0.1),
    ):
        report = check(stated, wrong)
        assert (report.verdict, bool(report.causes)) == ("fail", True)
        json.dumps(report.to_dict(), allow_nan=False)


@pytest.mark.parametrize(("name", "kernel"), CASES)
def test_a_variant_in_the_standard_form_has_every_tool(name, kernel, tmp_path):
    if not isinstance(problem := VARIANTS[name][0](kernel), cvxsvm.Problem):
        assert solve(problem.subject_to(cp.sum(problem.decision(NEW)) >= -1e3)).certified
        return
    solution = solve(problem, tol=1e-15, f_tol=1e-12)  # That takes more bits.
    assert cvxsvm.compare(problem).agree
    f, (low, high) = solve(problem).decision_function(NEW), solution.decision_bounds(NEW).T
    assert_allclose([low, high], [f, f], atol=1e-7)
    for side in (cvxsvm.primal, cvxsvm.dual):
        changed = solve((stated := side(problem)).plus(0))
        assert_allclose(changed.decision_function(NEW), f, atol=1e-7)
        assert_allclose(
            changed.value(stated.decision(NEW)) + (side is cvxsvm.dual) * changed.b, f, atol=1e-7
        )
    if kernel != RBF(0.4):
        assert_allclose(
            np.array(cvxsvm.solve_exact(problem).decision_function(NEW), float), f, atol=1e-7
        )
    report = check(problem, solve(problem.replace(C=problem.C / 2)))
    assert report.causes[0].code == "wrong_C"
    with pytest.raises(cvxsvm.InvalidProblemError, match="file format has no"):
        solution.save(tmp_path / "saved.json")


def test_the_smallest_ball_of_a_right_triangle_far_from_the_origin():
    problem = variants.SVDDProblem(np.array([[0, 0], [6, 0], [0, 8], [1, 1]]) + 1000.0)
    solution = solve(problem)
    assert_allclose([*solution.w, problem.radius(solution)], [1003, 1004, 5], rtol=1e-8)
    assert list(solution.predict([[1000, 1000], [1006, 1008.01], [1003, 1004]])) == [1, -1, 1]
    assert not check(problem, Answer(w=solution.w, b=solution.b + 1)).ok  # R is 4% off.


def test_a_quantile_has_its_share_of_rows_below():
    f = solve(variants.QuantileProblem(X, TARGETS, tau=0.8)).predict(X)
    assert (f > TARGETS + 1e-9).mean() <= 0.8 <= (f >= TARGETS - 1e-9).mean()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_ranking_takes_sparse_rows_and_tables(kernel):
    scores = solve(variants.ranking_svm(X[:12], TARGETS[:12], kernel=kernel)).predict(NEW)
    sparse = solve(variants.ranking_svm(sp.csr_array(X[:12]), TARGETS[:12], kernel=kernel))
    assert_allclose(sparse.predict(sp.csr_array(NEW)), scores, atol=1e-6)
    table = pd.DataFrame(X[:12], columns=list("abc"))
    solution = solve(variants.ranking_svm(table, TARGETS[:12], kernel=kernel))
    with pytest.raises(cvxsvm.InvalidProblemError, match="same order"):
        solution.predict(table[list("bac")])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: variants.l1_svm(X, Y, kernel="rbf"), "no kernel"),
        (lambda: variants.elastic_net_svm(X, Y, l1=-1), "l1"),
        (lambda: variants.HuberProblem(X, Y, delta=0), "delta"),
        (lambda: variants.QuantileProblem(X, TARGETS, tau=1), "tau"),
        (lambda: variants.SVDDProblem(X, C=0.01), "at least 1/36"),
        (lambda: variants.SVDDProblem(X @ X.T, kernel="precomputed"), "new points"),
        (lambda: variants.ranking_svm(X, np.ones(36)), "preferred"),
        (lambda: variants.crammer_singer(X, np.ones(36)), "two classes"),
        (lambda: check(variants.crammer_singer(X, CLASSES), Answer(w=X[0])), "list of 3"),
    ],
)
def test_bad_input_is_named(make, words):
    with pytest.raises(cvxsvm.InvalidProblemError, match=words):
        make()


IRIS, SPECIES = scale(load_iris().data)[::3], load_iris().target[::3]


@pytest.mark.parametrize("labels", [SPECIES, SPECIES == 1], ids=["three", "two"])
@pytest.mark.parametrize("options", [{"penalty": "l1"}, {"multi_class": "crammer_singer"}])
@pytest.mark.parametrize(
    "more", [{"fit_intercept": False}, {"intercept_scaling": 3, "class_weight": "balanced"}]
)
def test_linear_svc_solves_these_problems(labels, options, more):
    weights = np.linspace(0.5, 2, len(IRIS))
    model = LinearSVC(C=0.5, tol=1e-10, max_iter=10**6, random_state=0, **options, **more)
    model.fit(IRIS, labels, weights)
    report = cvxsvm.check_model(model, IRIS, labels, sample_weight=weights, f_tol=1e-6)
    assert report.ok, str(report)
    assert not cvxsvm.check_model(model.set_params(C=1), IRIS, labels, sample_weight=weights).ok


@pytest.mark.parametrize("labels", [2 - SPECIES, 1 * (SPECIES != 1)], ids=["three", "two"])
@pytest.mark.parametrize("solver", [4, 5])
def test_liblinear_reaches_the_same_optimum(labels, solver, tmp_path):
    model = liblinearutil.train(1.0 * labels, IRIS, f"-s {solver} -c 0.5 -B 2 -w1 3 -e 1e-11 -q")
    settings = {"C": 0.5, "class_weight": {1: 3}}
    assert cvxsvm.check_model(model, IRIS, labels, gap_tol=1e-8, **settings).ok
    assert cvxsvm.check_model(model, IRIS, labels, f_tol=1e-6, **settings).ok
    liblinearutil.save_model(str(tmp_path / "model"), model)
    cvxsvm.io.write_svmlight(tmp_path / "data", IRIS, labels)
    command = ["check", str(tmp_path / "data"), str(tmp_path / "model"), "--class-weight", "1=3"]
    assert main([*command, "-C", "0.5", "--intercept", "penalized"]) == 0
    assert main([*command, "-C", "1"]) == 1
