"""`solve` proves f and w, not only the objective, and uses more bits where floats fall short."""

import json
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import oracle
import pytest
import scipy.sparse as sp
from cases import MODELS, blobs, random_problem
from numpy.testing import assert_allclose
from sklearn import datasets
from sklearn.metrics.pairwise import additive_chi2_kernel, euclidean_distances
from sklearn.preprocessing import KernelCenterer

import cvxsvm
from cvxsvm import (
    Answer,
    NuSVCProblem,
    OneClassProblem,
    SVCProblem,
    SVRProblem,
    certify,
    kernels,
    solve,
    verify,
)
from cvxsvm.arithmetic.rational import fraction, rational, rationals, solve_system
from cvxsvm.estimators import ReferenceOneClassSVM, ReferenceSVC
from cvxsvm.kernels import RBF, Polynomial
from cvxsvm.variants import SVDDProblem


def solved_rightly(problem, **options):
    solution = solve(problem, **options)
    assert list(oracle.faults(solution, oracle.optimum_of(problem))) == []
    return solution


@pytest.mark.parametrize("fill", [9999999, 1e20, -1e36])
def test_one_fill_value_among_the_targets_does_not_hide_the_model(fill):
    solution = solve(
        SVRProblem([[-2], [-1], [0], [1], [2], [0]], [-2, -1, 0, 1, 2, fill], epsilon=0)
    )
    assert [*solution.w, solution.b] == pytest.approx([1, 0], abs=1e-6)
    assert cvxsvm.check(solution.problem, solution).ok


def test_a_fill_value_among_many_targets_counts_as_any_other_outlier():
    X, z = blobs(0, 400, 5)[0], np.random.RandomState(1).randn(400)
    far, near = (solve(SVRProblem(X, np.append(z[1:], it), kernel="rbf")) for it in (1e20, 1e3))
    assert_allclose(far.decision_function(X), near.decision_function(X), atol=1e-6)


@pytest.mark.parametrize(("size", "C"), [(1e-9, 1.0), (1.0, 1e-18)])
def test_tiny_features_or_a_tiny_c_keep_their_w(size, C):
    y = np.where(np.arange(40) % 3 == 0, 1.0, -1.0)
    solved_rightly(
        SVCProblem(size * (np.random.RandomState(1).randn(40, 3) + y[:, None] / 2), y, C=C)
    )


def test_a_gaussian_that_is_flat_to_fourteen_digits_labels_every_row_rightly():
    problem = OneClassProblem(1e-7 * np.random.RandomState(0).randn(24, 3), kernel=RBF(0.5), nu=0.3)
    inliers = [f > -1e-60 for f in oracle.optimum_of(problem).f]
    assert list(solved_rightly(problem).predict(problem.X) == 1) == inliers


def test_rows_on_the_boundary_are_inliers_in_solutions_and_estimators():
    X = np.repeat([[0, 0], [1, 0], [0, 1], [3, 3]], [100, 60, 38, 2], axis=0)
    solution = solve(OneClassProblem(X, kernel=RBF(0.5), nu=0.2))
    expected = [1] * 198 + [-1] * 2
    assert solution.predict(X).tolist() == expected
    assert ReferenceOneClassSVM(gamma=0.5, nu=0.2).fit(X).predict(X).tolist() == expected
    assert not solution.decision_function(X[100:198]).any()


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
@pytest.mark.parametrize("seed", range(4))
def test_a_point_on_the_boundary_of_two_classes_gets_the_first(kernel, seed):
    half = np.random.RandomState(seed).randn(20, 2) + 0.6
    X, y, Z = np.vstack([half, -half]), ["b"] * 20 + ["a"] * 20, np.zeros((1, 2))
    if kernel == "precomputed":
        X, Z = RBF(0.5)(X, X), RBF(0.5)(Z, X)
    assert solve(SVCProblem(X, y, kernel=kernel)).predict(Z).tolist() == ["a"]
    assert ReferenceSVC(kernel=kernel).fit(X, y).predict(Z).tolist() == ["a"]


@pytest.mark.parametrize("n", [5, 1500])
def test_an_f_that_is_zero_on_every_row_is_proved_so(n):
    X = np.random.RandomState(0).randn(n, 20)
    solution = solve(OneClassProblem(X, kernel=RBF(0.5)))
    assert (solution.certificate.bits, solution.certificate.absolute) == (0, {})
    assert not solution.decision_function(X).any()


def test_a_spread_that_no_precision_tells_from_zero_gets_an_absolute_bound():
    # By symmetry α = (1, 1, 1) and f = 0, and the first multiplier is just at its bound.
    solution = solve(
        OneClassProblem(np.eye(3), kernel=RBF(0.5), nu=0.75, sample_weight=[1, 1.5, 1.5])
    )
    assert solution.certificate.f_error <= 1e-20
    assert "cannot tell the spread of f from 0" in str(solution)


def test_wide_data_have_their_hard_margin():
    X, y = np.random.RandomState(0).randn(60, 22_283), np.arange(60) % 2
    soft, hard = (solve(SVCProblem(X, y, C=C)) for C in (1, math.inf))
    assert soft.objective == pytest.approx(hard.objective, rel=1e-8)
    assert np.linalg.norm(soft.w - hard.w) <= 1e-6 * np.linalg.norm(hard.w)


def test_raw_wine_under_a_cubic_kernel():
    X, y = datasets.load_wine(return_X_y=True)
    solution = solve(SVCProblem(X[y < 2], y[y < 2], kernel=Polynomial(3, 1 / 13, 0.0)))
    assert solution.objective == pytest.approx(2.88335210477e-9, rel=1e-10, abs=0)
    assert solution.b == pytest.approx(7.071744772, abs=1e-8)


@pytest.mark.parametrize("C", [2.0**-5, 2.0**15])
@pytest.mark.parametrize("gamma", [2.0**-15, 2.0**3])
@pytest.mark.parametrize("kernel", [RBF, lambda gamma: Polynomial(3, gamma, 0.0)])
def test_the_corners_of_libsvms_grid(C, gamma, kernel):
    X, y = blobs(0, 24, 3)
    for rows in (X / 3, 100 + X * [1, 30, 0.1]):
        solved_rightly(SVCProblem(rows, y, C=C, kernel=kernel(gamma)))
        solved_rightly(
            SVRProblem(rows[:14], (20 + 9 * X[:, 0] + y)[:14], C=C, kernel=kernel(gamma))
        )


def test_a_strictly_definite_kernel_always_leaves_a_margin():
    X, y = datasets.make_moons(200, noise=0.3, random_state=0)
    solution = solve(NuSVCProblem(X, y, nu=0.15, kernel=RBF(0.01)))
    margins = (2 * y - 1) * solution.decision_function(X)
    assert not solution.degenerate
    assert solution.certificate.upper < 0
    assert np.mean(margins < 1 - 1e-5) <= 0.15 <= np.mean(margins <= 1 + 1e-5)


def test_a_large_nu_svc_with_all_but_no_margin_is_refused_with_a_nu_that_works():
    X, y = datasets.make_moons(1500, noise=0.4, random_state=0)
    with pytest.raises(cvxsvm.NotCertifiedError, match=r"Past 1,000 rows.*from nu = ") as caught:
        solve(NuSVCProblem(X, y, nu=0.1, kernel="rbf"))
    nu = float(str(caught.value).rsplit("= ", 1)[1].rstrip("."))
    assert nu < 0.45
    assert solve(NuSVCProblem(X, y, nu=nu, kernel="rbf")).certified


def test_a_nu_svcs_bounds_are_in_the_units_of_its_answer():
    problem = NuSVCProblem([[-0.01], [0.01]], [-1, 1], nu=0.5)  # w = 100, and f = ±1.
    certificate = certify(problem, Answer(alpha=[5000, 5000], w=[150], b=0))
    assert certificate.w_error >= 50
    assert certificate.f_error >= 0.5


def test_a_nu_svc_with_many_margins_returns_many_w():
    found = cvxsvm.analyze_uniqueness(NuSVCProblem([[-2], [-1], [1], [4]], [-1, -1, 1, 1], nu=0.5))
    assert (found.w_unique, found.b_unique) == (False, False)
    assert_allclose(found.solution.w[0] * np.array(found.w_factors), [1 / 3, 1])
    assert_allclose(found.b_interval, [-3 / 5, 1 / 3])
    assert "unique and not zero" not in str(found)


@pytest.mark.parametrize("seed", range(12))
def test_empty_columns_change_no_verdict(seed):
    generator = np.random.default_rng(seed)
    X, y = generator.integers(-2, 3, (9, 3)) * [256, 2.0**-12, 2], np.resize([1, -1, 1], 9)
    plain, padded = (
        cvxsvm.analyze_uniqueness(SVCProblem(it, y)) for it in (X, np.pad(X, ((0, 0), (0, 600))))
    )
    exact = cvxsvm.solve_exact(SVCProblem(X, y))
    unique = all(low == high for low, high in exact.alpha_ranges)
    assert plain.dual_unique is padded.dual_unique is unique
    assert plain.b_unique is padded.b_unique is (exact.b_interval[0] == exact.b_interval[1])


def test_the_report_says_when_b_is_an_interval():
    X, y = blobs(0, 240, 13)
    solution = solve(SVCProblem(X, y, C=0.01, kernel="rbf"))
    g = RBF(solution.problem.kernel.gamma)(X, X) @ (0.01 * y)  # Every α is at C.
    interval = f"[{(-1 - g[y < 0]).max():.7g}, {(1 - g[y > 0]).min():.7g}]"
    assert f"any value in the interval {interval} is optimal" in " ".join(str(solution).split())
    assert "interval" not in str(solve(solution.problem.replace(C=1)))


HISTOGRAMS = np.random.RandomState(0).dirichlet(np.ones(6), 70)
LABELS = HISTOGRAMS[:, 0] + np.random.RandomState(1).randn(70) / 20 > 0.15


@pytest.mark.parametrize("model", [SVCProblem, SVRProblem, NuSVCProblem, cvxsvm.NuSVRProblem])
def test_a_conditionally_definite_kernel_has_the_optimum_of_its_definite_twin(model):
    K, y = additive_chi2_kernel(HISTOGRAMS), 1.0 * LABELS[:60]
    given, twin = (solve(model(it[:60, :60], y, kernel="precomputed")) for it in (K, K + 2))
    assert given.objective == pytest.approx(twin.objective, rel=1e-9)
    assert given.b == pytest.approx(twin.b, abs=1e-7)
    expected = (K + 2)[:, :60] @ twin.coef + twin.b
    assert_allclose(given.decision_function(K[:, :60]), expected, atol=1e-7)
    assert_allclose(K[:, :60] @ given.coef + given.b, expected, atol=1e-7)
    assert np.array_equal(given.problem.gram(), K[:60, :60])
    assert cvxsvm.check(
        given.problem, Answer(coef=twin.coef, b=twin.b, epsilon=twin.answer.epsilon)
    )
    assert cvxsvm.compare(given.problem).agree


def test_a_negative_squared_distance_is_the_linear_kernel():
    X, y = blobs(0, 40, 3)
    given = solve(
        SVCProblem(X, y, kernel=lambda A, B: -euclidean_distances(A, B, squared=True) / 2)
    )
    assert_allclose(
        given.decision_function(X + 1), solve(SVCProblem(X, y)).decision_function(X + 1), atol=1e-7
    )


def test_a_conditionally_definite_kernel_needs_a_free_intercept():
    with pytest.raises(cvxsvm.InvalidProblemError, match="conditionally positive definite"):
        SVCProblem(additive_chi2_kernel(HISTOGRAMS), LABELS, kernel="precomputed", intercept="none")


@pytest.mark.parametrize("style", ["%g", "%.10f", "%.4e", "centred"])
def test_a_matrix_that_is_semidefinite_but_for_its_digits(style):
    X, y = blobs(4, 100, 2)
    K = RBF(0.5)(X, X)
    K = (
        KernelCenterer().fit_transform(K)
        if style == "centred"
        else np.char.mod(style, K).astype(float)
    )
    solution = solve(SVCProblem(K, y, kernel="precomputed"))
    assert 0 < solution.certificate.shift < 2 * max(-np.linalg.eigvalsh(K)[0], 1e-11)
    assert "the bounds concern K +" in str(solution)
    assert solution.objective == pytest.approx(
        solve(SVCProblem(X, y, kernel=RBF(0.5))).objective, 1e-4
    )


@pytest.mark.parametrize("n", [30, 400])
def test_a_matrix_of_counts_is_solved_without_a_shift(n):
    counts, y = np.random.RandomState(0).poisson(2, (n, 7)), np.arange(n) % 2
    K = counts @ counts.T
    given, linear = solve(SVCProblem(K, y, kernel="precomputed")), solve(SVCProblem(counts, y))
    assert given.certificate.shift == 0
    assert max(given.certificate.lower, linear.certificate.lower) <= min(
        given.certificate.upper, linear.certificate.upper
    )
    K[1, 1] -= 1  # Now it is indefinite, by too little for floats to see.
    assert SVCProblem(K + 2.0**51, y, kernel="precomputed").form.gram.shift > 0


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(0, 12, 2))
def test_any_tolerance_down_to_the_last_digit(model, seed):
    solution = solved_rightly(random_problem(seed, model, n=12), tol=1e-15, f_tol=1e-14)
    certificate = solution.certificate
    assert certificate.upper - certificate.lower <= 1e-15 * abs(solution.objective)


BUILT_IN = [
    *(kernels.Laplacian(1e-9), kernels.Exponential(), kernels.Vovk(1.5), Polynomial(7, 0.5, 1.0)),
    *(kernels.StrongFourier(0.3), kernels.WeakFourier(2.0), kernels.Linear() + RBF(0.1)),
    *(2 * Polynomial(2, 0.5, 1.0) * kernels.Linear() + 1, kernels.Sigmoid(0.01, 1.0)),
]


@pytest.mark.parametrize("kernel", BUILT_IN, ids=repr)
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_every_built_in_kernel_has_more_bits(kernel, container, tmp_path):
    X = np.random.RandomState(0).rand(4 if isinstance(kernel, kernels.Sigmoid) else 15, 5) / 30
    solution = solve(
        SVCProblem(container(X), np.arange(len(X)) % 2, C=1e12, kernel=kernel), tol=1e-15
    )
    assert solution.certificate.bits
    solution.save(tmp_path / "saved.json")
    assert (
        cvxsvm.load(tmp_path / "saved.json").certificate.to_dict() == solution.certificate.to_dict()
    )
    expected = (
        2 if isinstance(kernel, kernels.Sigmoid) else 0
    )  # No theorem makes that semidefinite.
    assert verify.main(tmp_path / "saved.json") == expected


def test_ordinary_problems_stay_in_floats():
    for kernel in ("linear", "rbf"):
        certificate = solve(SVCProblem(*blobs(0, 1000, 8), kernel=kernel)).certificate
        assert certificate.bits == 0
        assert certificate.f_error <= 1e-8


def test_the_value_alone_can_be_asked_for():
    problem = SVRProblem([[-2], [-1], [0], [1], [2], [0]], [-2, -1, 0, 1, 2, 1e20], epsilon=0)
    solution = solve(problem, f_tol=None)
    assert solution.certified
    assert "optimal value alone" in str(solution)
    assert not solution.certificate.meets(1e-8, 1e-6)


def test_the_fractions_travel_with_the_answer(tmp_path):
    solution = solve(SVCProblem(*blobs(0, 60, 2), kernel=RBF(1e-6), C=1e12))
    cvxsvm.io.write_answer(tmp_path / "answer.json", solution)
    (tmp_path / "solve.json").write_text(json.dumps(solution.to_dict()))
    for name in ("answer.json", "solve.json"):
        again = certify(solution.problem, cvxsvm.io.read_answer(tmp_path / name))
        assert again.to_dict() == solution.certificate.to_dict()


@pytest.mark.parametrize("part", ["coef", "w", "b", "rho", "epsilon"])
def test_the_fractions_vouch_for_no_other_floats(part):
    model = "nu-svr" if part == "epsilon" else "nu-svc"
    solution = solve(random_problem(0, model, kernel="linear"), tol=1e-15)
    changed = replace(solution.answer, **{part: 1.01 * getattr(solution.answer, part)})
    assert solution.answer.exact is changed.exact is not None
    assert not certify(solution.problem, changed).meets(1e-8)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_zero_w_is_proved_by_an_exact_zero_gap(kernel):
    X = np.random.RandomState(0).randn(30, 2)
    twice = NuSVCProblem(np.vstack([X, X]), [0] * 30 + [1] * 30, nu=0.3, kernel=kernel)
    for problem in (
        twice,
        SVRProblem(X, X[:, 0] / 100, kernel=kernel),
        SVRProblem(X, [1 / 3] * 30, epsilon=0, kernel=kernel),
    ):
        certificate = solve(problem).certificate
        assert (certificate.lower, certificate.upper, certificate.w_error) == (0, 0, 0)
    assert solve(twice).degenerate
    assert not solve(twice, refine=False).degenerate


def test_a_nu_svc_on_all_but_the_identity_prints_nothing(capfd):
    generator = np.random.default_rng(0)
    X, y = 30 * generator.normal(size=(700, 8)), generator.random(700) < 0.35
    solution = solve(cvxsvm.NuSVCProblem(X, y, nu=0.2, kernel=RBF(0.4)))
    assert solution.alpha[y] == pytest.approx(solution.alpha[~y].sum() / y.sum())
    assert capfd.readouterr() == ("", "")


def exact_hard_margin(K, y):
    """Of a problem whose every row is a free support vector: the optimum, from Kβ + b = y."""
    system = np.block([[K, np.ones((len(y), 1))], [np.ones((1, len(y))), np.zeros((1, 1))]])
    entries = np.vectorize(lambda it: rational(Fraction(it)), [object])(system)
    beta = solve_system(entries, rationals([*y.tolist(), 0]))[:-1]
    assert all(beta * y.astype(object) > 0)
    return fraction(beta @ y.astype(object) / 2)


GIVEN = {
    "centred": -np.abs(np.subtract.outer([1e9, 0.1, 0.2], [1e9, 0.1, 0.2])),
    "symmetrised": np.outer([1, 7, 3], [1, 7, 3]) / 99 + 1e-9 * np.eye(3) + 3e-16 * np.tri(3),
    "shifted": np.outer([1, 7, 3], [1, 7, 3]) / 99 - 1e-13 * np.eye(3),
}


@pytest.mark.parametrize("K", GIVEN.values(), ids=GIVEN)
def test_the_bounds_concern_a_given_matrix_with_no_rounding(K, tmp_path):
    y = np.array([1, 1, -1])
    solution = solve(SVCProblem(K, y, C=1e30, kernel="precomputed"), tol=1e-14)
    exact = np.vectorize(Fraction, [object])(K)
    M = (exact + exact.T) / 2 + Fraction(solution.certificate.shift) * np.eye(3, dtype=int)
    assert solution.certificate.lower <= exact_hard_margin(M, y) <= solution.certificate.upper
    solution.save(tmp_path / "saved.json")
    assert verify.main(tmp_path / "saved.json") == 0


@pytest.mark.parametrize("columns", [2, 6])
@pytest.mark.parametrize("seed", range(3))
def test_a_float32_matrix_keeps_free_support_vectors_on_the_boundary(columns, seed):
    X = np.random.default_rng(seed).normal(size=(40, columns)).astype(np.float32)
    K = np.exp(-0.1 * ((squares := np.square(X).sum(axis=1))[:, None] - 2 * X @ X.T + squares))
    solution = solve(OneClassProblem(K, nu=0.2, kernel="precomputed"))
    free = (solution.coef > 0) & (solution.coef < 1)
    assert np.array_equal(solution.decision_function(K) == 0, free)
    low, high = solution.decision_bounds(K)[free].T
    assert np.all((low <= 0) & (high >= 0))


def test_b_is_not_called_unique_where_it_varies_with_alpha():
    # With α on the middle row of the first three b is 0, and on the outer two it is ¼.
    X = np.array([[1, -1], [1, 0], [1, 1], [-1, 0], [-3, 0]])
    K = -np.square(X[:, None] - X).sum(axis=2)
    problem = SVCProblem(K, [1, 1, 1, -1, -1], C=10, kernel="precomputed")
    found = cvxsvm.analyze_uniqueness(problem)
    assert (found.b_unique, found.dual_unique) == (None, False)
    assert cvxsvm.certify(problem, found.witness).meets(1e-8)


def test_a_nu_svc_answer_without_b_keeps_its_own_scale():
    problem = cvxsvm.NuSVCProblem([[-2], [-1], [1], [2]], [0, 0, 1, 1], nu=0.25)  # w* = 1.
    right, scaled = (cvxsvm.Answer(coef=[0, -w / 2, w / 2, 0], w=[w]) for w in (1, 100))
    assert cvxsvm.certify(problem, scaled).w_error >= 99
    assert [cvxsvm.check(problem, it).verdict for it in (right, scaled)] == ["pass", "fail"]


def test_a_tiny_matrix_gets_the_shift_of_a_large_one():
    v = np.resize([1.0, -1.0], 12)
    K = 2.0**-540 * (1 - 2.0**-49 * np.outer(v, v))
    assert OneClassProblem(K, kernel="precomputed").form.gram.shift >= 12 * 2.0**-589


def test_edges_of_more_bits():
    assert solve(
        SVCProblem([[0], [1], [2]], [1, 0, 0], C=0.25, intercept="none", kernel=RBF(3e4)), tol=1e-15
    ).objective == pytest.approx(21 / 32, rel=1e-15)
    far = solve(SVCProblem([[1e25], [-1e25], [3.3e24]], [1, 0, 0], C=9, kernel=RBF(0.7)), tol=1e-15)
    assert far.objective == pytest.approx(4 / 3, rel=1e-15)
    zero = solve(OneClassProblem([[0], [1]], kernel=cvxsvm.kernels.Linear() * RBF(1.0)))
    assert zero.coef.tolist() == [1, 0]
    with pytest.raises(cvxsvm.NotCertifiedError, match="need a kernel value of 1e-130"):
        solve(SVCProblem([[0], [1e-200]], [0, 1]))


def test_a_small_multiplier_beside_huge_ones_is_not_taken_for_zero():
    problem = SVRProblem([[0], [1], [5], [5]], [1, -1, 3, -3], C=1e10, epsilon=0, kernel=RBF(1.0))
    found = cvxsvm.analyze_uniqueness(problem)
    assert set(found.support_kinds) <= {"essential", "undecided"}
    assert found.alpha_ranges[0] == pytest.approx(1 / (1 - np.exp(-1)))


def test_the_spread_of_a_balls_f_does_not_grow_with_its_distance_from_the_origin():
    # The ball has centre 1001 and radius 1, so f is 0, ½ and 0.
    solution = cvxsvm.solve(SVDDProblem([[1000], [1001], [1002]]))
    assert solution.certificate.spread == pytest.approx(0.5, abs=1e-6)
