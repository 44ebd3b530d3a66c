"""Each step of the certificate's argument, held against fractions where its bound is nearly
attained.

Real rounding errors are hundreds of times smaller than their bounds, so a missing term would hide.
These tests therefore use kernels that err by all that they declare, and hold the rounding terms to
their formulas.
"""

import operator
from dataclasses import dataclass, replace
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import scipy.sparse as sp
from cases import MODELS, blobs, random_problem, tied_problem

import cvxsvm
from cvxsvm import Answer, SVCProblem, SVRProblem, certify, solve, solve_exact
from cvxsvm.arithmetic import ball, eigenvalues, precise
from cvxsvm.arithmetic.ball import Ball, matrix_product
from cvxsvm.arithmetic.rational import ZERO, fraction, nearest_floats, rationals
from cvxsvm.certificate import evaluation, gap, guesses, kernel_bounds
from cvxsvm.certificate.evaluation import Function
from cvxsvm.certificate.feasibility import feasible_point
from cvxsvm.certificate.local_bound import least_eigenvalue, least_eigenvalue_precisely, local_bound
from cvxsvm.certificate.model_error import OptimalSet
from cvxsvm.kernels import RBF, Kernel, Linear, Polynomial
from cvxsvm.problems.answer import Exact
from cvxsvm.problems.given_matrix import centred
from cvxsvm.problems.gram import Gram

U = Fraction(1, 2**53)
exactly = np.frompyfunc(Fraction, 1, 1)


def holds(enclosure, value):
    """By the radius itself: the ends are rounded outward, which would cover for a missing term."""
    radius = np.broadcast_to(enclosure.radius, np.shape(enclosure.mid))
    return np.all(
        abs(exactly(np.array(enclosure.mid, float)) - value) <= exactly(radius.astype(float))
    )


def wild(generator, size, decades=12):
    return generator.standard_normal(size) * 10.0 ** generator.integers(-decades, decades, size)


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
@pytest.mark.parametrize("scales", [(1, 1), (1e-170, 1e-150), (1e-200, 1e130)])
@pytest.mark.parametrize("share", [0, 0.3])
def test_an_operation_covers_its_rounding_and_its_operands(operation, scales, share):
    x, z = wild(np.random.default_rng(0), (2, 100), 3) * np.array(scales)[:, None]
    with np.errstate(under="ignore"):
        result = operation(Ball(x, share * abs(x)), Ball(z, share * abs(z)))
    for one, other in [(1, 1), (1, -1), (-1, 1), (-1, -1)]:
        corner = exactly(x) + one * exactly(share * x), exactly(z) + other * exactly(share * z)
        assert holds(result, operation(*corner))


def test_ends_roots_and_parts_are_rounded_outward():
    x = Ball(np.array([1.0, -1.0, 2.0, -3.0]), np.array([1e-20, 1e-20, 0.0, 4.0]))
    assert np.all(exactly(x.upper) >= exactly(x.mid) + exactly(x.radius))
    assert np.all(exactly(x.lower) <= exactly(x.mid) - exactly(x.radius))
    assert np.all(exactly(Ball(np.arange(2.0, 40)).sqrt_upper()) ** 2 >= np.arange(2, 40))
    assert holds(x.positive_part()[3], 1)
    assert holds(Ball.of(Fraction(1, 3)), Fraction(1, 3))
    assert holds(Ball(np.array([1.0, 1e-17, -1.0])).sum(), Fraction(1e-17))
    assert holds(Ball(np.zeros(3), 1.0).sum(), 3)
    assert holds(ball.accurate_dot(np.array([1.0, 1e-17]), np.ones(2)), 1 + Fraction(1e-17))
    assert holds(Ball(1.0).widened(0.5), Fraction(3, 2))


def test_a_subnormal_w_beside_huge_values_keeps_its_error():
    A, x = 1e48 * np.random.default_rng(0).normal(size=(50, 9)), 1e-310 * np.arange(1.0, 10)
    assert holds(matrix_product(A, Ball(x), 9), exactly(A) @ exactly(x))
    assert holds(matrix_product(A, Ball(0 * x, 1.0), 9), abs(exactly(A)).sum(axis=1))


def test_sums_of_kernel_values_allow_for_the_worst_order_of_summation():
    generator = np.random.default_rng(0)
    X, coef = generator.normal(size=(200, 3)), wild(generator, 200, 2)
    for kernel, rows in (
        (cvxsvm.kernels.Constant(3.0), X),
        (RBF(0.5), 0 * X),
        (cvxsvm.kernels.Precomputed(), np.ones((200, 200))),
    ):
        gram = Gram.of(kernel, rows)
        terms = np.abs(gram.block(np.arange(200), np.arange(200))) @ np.abs(coef)
        assert np.all(kernel_bounds.expand(gram, coef).radius >= 200 * float(U) * terms)
        assert np.all(kernel_bounds.expand(gram, coef, None, 1e-3).radius >= 1e-3 * terms)


def test_the_gaussians_error_grows_with_the_heights_of_both_points():
    X = np.array([[-5.0, 0], [5, 0], [5.1, 0.1], [-5.1, -0.1]])
    gram, heights = Gram.of(RBF(1.0), X), np.square(X).sum(axis=1)
    errors = RBF(1.0)(X, X) * (24 * float(U) * np.add.outer(heights, heights) + 8 * float(U))
    assert np.all(kernel_bounds.expand(gram, np.ones(4)).radius >= errors.sum(axis=1))
    assert kernel_bounds.enclose_block(gram, np.arange(4))[1] >= np.linalg.norm(errors, 2)


@dataclass(frozen=True)
class Noisy(Kernel):
    """x·z, with values or features that are off by all that is declared, in one direction."""

    noise: float
    explicit: bool

    def evaluate(self, A, B):
        return A @ B.T + self.noise * (abs(A) @ abs(B.T))

    def error(self, A, B, values):
        return 1.001 * abs(self.noise) * (abs(A) @ abs(B.T)) + 1e-300

    def feature_count(self, dimension):
        return dimension if self.explicit else None

    def _features(self, X):
        return X + self.noise * abs(X)

    @property
    def feature_error(self):
        return 1.01 * abs(self.noise)


def faults_of(certificate, exact, answer):
    """What a certificate says that is false of the exact optimum."""
    problem, pair = exact.problem, certificate.pair
    if not certificate.lower <= exact.objective <= certificate.upper:
        yield "objective"
    if exact.rho == 0 and problem.divides:
        return
    X, best = exactly(problem.X), np.array(exact.decision_function(problem.X))
    low, high = certificate.optimal_set.decisions(problem.X).T
    shifts = (
        [] if problem.divides else [it - exact.b for it in exact.b_interval if abs(it) < np.inf]
    )
    if any(np.any((low > best + it) | (high < best + it)) for it in [0, *shifts]):
        yield "decision_bounds"
    least, most = certificate.optimal_set.residuals()
    sides = exact.optimum.sides
    if np.any((least > 0) & (sides <= 0)) or np.any((most < 0) & (sides >= 0)):
        yield "residuals"
    if exact.w is None or (
        problem.form.rhs.size == 2 and exact.b_interval[0] != exact.b_interval[1]
    ):
        return
    w = exactly(answer.coef) @ X if answer.w is None else exactly(answer.w)
    if (
        certificate.w_error < np.inf
        and np.square(w - exact.w).sum() > Fraction(certificate.w_error) ** 2
    ):
        yield "w_error"
    b = Fraction(float(pair.b.mid) / certificate.divisor if answer.b is None else answer.b)
    nearest = min(max(b, exact.b_interval[0]), exact.b_interval[1])
    if abs(X @ w + b - (best - exact.b + nearest)).max() > certificate.f_error:
        yield "f_error"


def small_problem(seed, model):
    problem = random_problem(seed, model, n=8, d=1 + seed % 2, kernel="linear")
    X = np.round(16 * problem.X) / 16
    hard = model == "svc" and seed % 5 == 4
    return (
        problem.replace(X=X + 4 * problem.signs[:, None], C=np.inf)
        if hard
        else problem.replace(X=X)
    )


SMALL = [
    (seed, model) for model in MODELS for seed in range(0, 30 if model in ("svc", "svr") else 12, 2)
]


@pytest.mark.parametrize(("seed", "model"), SMALL)
def test_bounds_hold_for_a_kernel_that_errs_by_all_it_declares(seed, model):
    exact = solve_exact(problem := small_problem(seed, model))
    for noise in (1e-7, -1e-7):
        for explicit in (True, False):
            noisy = problem.replace(kernel=Noisy(noise, explicit))
            # Its own optimum has no computed gap at all, so only the error terms can cover it.
            values = noisy.kernel.features(problem.X) if explicit else None
            own = solve(problem.replace(X=values) if explicit else problem, f_tol=None).answer
            answer = replace(own, w=own.w if explicit else None, exact=None)
            assert list(faults_of(certify(noisy, answer), exact, answer)) == []


def moved(answer, generator, size):
    """The answer with some of its parts moved. Multipliers at zero or a bound may stay there."""
    parts = {"exact": None}
    for name in ("coef", "w", "b"):
        if (value := getattr(answer, name)) is not None and generator.random() < 0.6:
            parts[name] = value + size * generator.standard_normal(np.shape(value))
    if "coef" in parts and generator.random() < 0.7:
        sizes = np.abs(answer.coef)
        parts["coef"] = np.where((sizes == 0) | (sizes == sizes.max()), answer.coef, parts["coef"])
    if answer.rho is not None and answer.b == -answer.rho:
        parts["rho"] = None
    return replace(answer, **parts)


@pytest.mark.parametrize(("seed", "model"), SMALL)
def test_bounds_on_the_model_hold_for_answers_near_and_far(seed, model, monkeypatch):
    monkeypatch.setattr(guesses, "is_nearly_optimal", lambda _: True)
    exact, generator = (
        solve_exact(problem := small_problem(seed, model)),
        np.random.default_rng(seed),
    )
    for size in 2 * [1e-9, 1e-6, 1e-3, 0.03, 0.3]:
        answer = moved(exact.answer, generator, size)
        for kernel, given in ((Linear(), answer), (Noisy(1e-15, False), replace(answer, w=None))):
            assert (
                list(faults_of(certify(problem.replace(kernel=kernel), given), exact, given)) == []
            )


@pytest.mark.parametrize(("seed", "model"), SMALL)
def test_the_optimum_of_a_neighbouring_problem_is_not_taken_for_this_ones(seed, model, monkeypatch):
    monkeypatch.setattr(guesses, "is_nearly_optimal", lambda _: True)
    exact, generator = (
        solve_exact(problem := small_problem(seed, model)),
        np.random.default_rng(seed),
    )
    for size in (1e-6, 1e-3, 0.1):
        other = solve_exact(
            problem.replace(X=problem.X + size * generator.normal(size=problem.X.shape))
        )
        for answer in (
            other.answer,
            replace(other.answer, w=None),
            replace(other.answer, w=None, exact=None),
        ):
            assert list(faults_of(certify(problem, answer), exact, answer)) == []


@pytest.mark.parametrize(("seed", "model"), SMALL)
def test_the_optimal_set_holds_when_the_distance_to_w_is_known_exactly(seed, model):
    exact, generator = (
        solve_exact(problem := small_problem(seed, model)),
        np.random.default_rng(seed),
    )
    if problem.form.loss.smooth or problem.intercept == "penalized" or exact.rho == 0:
        return
    for _ in range(6):
        answer = moved(exact.answer, generator, 0.05)
        certificate = certify(problem, answer)
        distance = np.linalg.norm(problem.to_point(answer).w - problem.to_point(exact.answer).w)
        vars(certificate)["optimal_set"] = replace(
            certificate.by_gap, radius=1.0001 * distance + 1e-14
        )
        assert list(faults_of(certificate, exact, answer)) == []


def test_bounds_that_are_attained():
    # With a = 0 and no slack, the gap is ½‖w‖², and w* = 0.
    inside = SVRProblem([[1.0], [-1.0]], [0, 0], epsilon=9, intercept="none")
    assert certify(inside, Answer(coef=[0, 0], w=[2], b=0)).f_error >= 2
    penalised = inside.replace(X=np.zeros((2, 1)), intercept="penalized", intercept_scaling=3)
    assert certify(penalised, Answer(coef=[0, 0], w=[0], b=2)).f_error >= 2
    # Stretched until it is feasible, this w is the optimum, 1.
    hard = SVCProblem([[-1], [1]], [0, 1], C=np.inf)
    assert certify(hard, Answer(alpha=[0.5, 0.5], w=[0.5], b=0)).w_error >= 0.5
    assert certify(hard, Answer(alpha=[0.5, 0.5], w=[-1], b=0)).upper == np.inf
    for residual in np.linspace(0.01, 0.99, 50):
        assert (1 + Fraction(gap.stretch_for(residual))) * (1 - Fraction(residual)) >= 1
    # With w = 0 the gap is all in b, whose error the multipliers must bound.
    squared = SVRProblem(np.zeros((2, 1)), [-1, 1], epsilon=0, loss="squared_hinge")
    assert certify(squared, Answer(coef=[-1, 1], w=[0], b=0.5)).f_error >= 0.5
    assert certify(squared, Answer(coef=[-3, 3], w=[0], b=0.5)).f_error >= 0.5
    # A weight on an empty column costs ½w².
    wide = SVCProblem(sp.csr_array(([-1.0, 1], ([0, 1], [0, 0])), (2, 2000)), [0, 1])
    assert (
        certify(wide, Answer(alpha=[0.5, 0.5], w=np.eye(1, 2000) + np.eye(1, 2000, 7), b=0)).w_error
        >= 1
    )


def test_a_w_that_is_formed_from_multipliers_carries_its_rounding():
    problem = SVCProblem([[1e16], [1.0], [1e16]], [1, 1, 0])
    certificate = certify(
        problem, Answer(coef=[1, 1e-3, -1])
    )  # In floats, Σ coef·x loses the 1e-3.
    assert certificate.pair.w_rounding >= abs(certificate.pair.function.w[0] - 1e-3)
    assert certificate.w_error >= certificate.pair.w_rounding


@pytest.mark.parametrize("seed", range(40))
def test_the_balls_of_the_dual_point_hold_an_exactly_feasible_one(seed):
    generator = np.random.default_rng(seed)
    form = random_problem(
        seed, MODELS[seed % 5], n=10, sample_weight=generator.uniform(0.1, 1, 10)
    ).form
    C = np.array([fraction(it) for it in form.exact_C()])
    given = np.where(
        generator.random(form.size) < seed % 4 / 3, form.C, form.C * generator.random(form.size) / 2
    )
    a, room = feasible_point(
        form, guesses.nearly_feasible(form, given) if seed % 3 else 3 * given - form.C / 2
    )
    low, high = (exactly(a.mid) + sign * exactly(a.radius) for sign in (-1, 1))
    if form.loss.bounded:
        assert holds(form.C_enclosure, C)
        low = np.maximum(low, C - exactly(room.mid) - exactly(room.radius))
        high = np.minimum(np.minimum(high, C), C - exactly(room.mid) + exactly(room.radius))
    low, positive = np.maximum(low, 0), form.signs > 0
    assert np.all(low <= high)
    for members, rhs in zip(form.groups, form.exact_rhs, strict=True):
        assert np.where(positive, low, -high)[members].sum() <= rhs
        assert np.where(positive, high, -low)[members].sum() >= rhs
    assert holds(form.target_enclosure, exactly(form.levels) - Fraction(form.epsilon))


@pytest.mark.parametrize("seed", range(60))
def test_what_the_local_bound_says_of_the_multipliers_is_true(seed):
    problem, generator = tied_problem(seed), np.random.default_rng(seed)
    if problem.form.hard or problem.form.gram.shift or (exact := solve_exact(problem)).rho == 0:
        return
    for size in (0, 1e-9, 1e-4, 0.05):
        if (
            bound := local_bound(certify(problem, moved(exact.answer, generator, size)).pair)
        ) is not None:
            assert not exact.optimum.sides[bound.free].any()


def test_a_multiplier_just_off_its_bound_is_not_proved_free():
    # α = (C, C) is optimal, with both rows on the margin.
    problem = SVCProblem([[-1], [1]], [0, 1], C=0.5)
    assert not local_bound(certify(problem, Answer(alpha=[0.5 - 1e-9] * 2, b=0)).pair).free.any()
    assert local_bound(
        certify(problem.replace(C=1), Answer(alpha=[0.5 - 1e-9] * 2, b=0)).pair
    ).free.all()


@pytest.mark.parametrize("seed", range(10))
def test_least_eigenvalues_are_bounded_from_below(seed, monkeypatch):
    X, y = blobs(seed, 8, 2)
    form, every = SVCProblem(X, y, kernel=RBF(0.05), intercept="none").form, np.arange(8)
    with mpmath.workdps(50):
        K = mpmath.matrix(
            [
                [
                    mpmath.exp(-0.05 * mpmath.norm(mpmath.matrix(x) - mpmath.matrix(z)) ** 2)
                    for z in X
                ]
                for x in X
            ]
        )
        true = min(mpmath.eigsy(K, eigvals_only=True))
    assert true / 10 < least_eigenvalue(form, every) <= true
    assert true / 10 < least_eigenvalue_precisely(form, every, 128) <= true
    monkeypatch.setattr(guesses, "least_eigenvalue", lambda M: 1e-8)
    dependent = SVCProblem(X, y, kernel=Noisy(1e-3, False), intercept="none").form
    monkeypatch.setattr(
        Noisy, "evaluate", lambda self, A, B: A @ B.T + 1e-3 * np.diag(np.square(A).sum(axis=1))
    )
    assert least_eigenvalue(dependent, every) <= 0


@pytest.mark.parametrize("seed", range(30))
def test_no_floor_is_above_the_zero_eigenvalue_of_a_singular_matrix(seed):
    X = np.random.default_rng(seed).integers(-99, 99, (6, 5)) * 1.0
    K = X @ X.T
    assert (eigenvalues.eigenvalue_floor(K, 1e-30) or 0) <= 0
    assert eigenvalues.is_exactly_semidefinite(K)
    K[0, 0] = np.nextafter(K[0, 0], 0)
    assert not eigenvalues.is_exactly_semidefinite(K)
    given = SVCProblem(K, np.arange(6) % 2, kernel="precomputed").form.gram.given
    assert given.shift > 0
    assert eigenvalues.is_exactly_semidefinite(given.K)


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array, np.asfortranarray])
@pytest.mark.parametrize("decades", [1, 300])
def test_exact_products_are_exact(container, decades, monkeypatch):
    generator = np.random.default_rng(decades)
    A = wild(generator, (7, 9), decades) * (generator.random((7, 9)) < 0.7)
    A[0, 0], x = 5e-324, exactly(wild(generator, 9)) / 3 + Fraction(1, 7**40)
    for most in (2**21, 2):
        monkeypatch.setattr(precise, "_MOST_TERMS", most)
        assert [
            fraction(it) for it in precise.exact_product(container(A), rationals(list(x)))
        ] == list(exactly(A) @ x)
    assert nearest_floats(rationals(list(x))).tolist() == [float(it) for it in x]
    assert holds(precise.rounded(rationals(list(x))), x)
    with precise.working_precision(30):
        assert holds(precise.rounded(precise.balls(rationals(list(x)))), x)


FORGERIES = {
    "above its bound": (SVCProblem([[-1], [1]], [0, 1], C=0.25), {"C": 1}),
    "unbalanced": (SVCProblem([[1], [2]], [0, 1], C=9), {"intercept": "none"}),
    "negative": (SVCProblem([[-1], [1]], [0, 1]), {"y": [1, 0]}),
    "on a row of weight 0": (
        SVCProblem([[-1], [1], [-3]], [0, 1, 0], sample_weight=[0, 1, 1], intercept="none"),
        {"sample_weight": None, "X": [[-1], [9], [-3]]},
    ),
    "an intercept where there is none": (
        SVCProblem([[1], [2]], [0, 1], C=9, intercept="none"),
        {"intercept": "free"},
    ),
    "another penalty on b": (
        SVCProblem([[1], [2]], [0, 1], C=99, intercept="penalized"),
        {"intercept": "free"},
    ),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_fractions_that_are_not_a_point_of_the_problem_prove_nothing_false(name):
    problem, changes = FORGERIES[name]
    certificate = certify(problem, replace(solve_exact(problem.replace(**changes)).answer, w=None))
    assert certificate.lower <= solve_exact(problem).objective <= certificate.upper
    assert (certificate.bits, certificate.meets(1e-3)) == (0, False)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2, 0.5, 1.0)])
def test_fractions_that_are_mostly_evaluated_in_floats_are_enclosed(model, kernel):
    exact = solve_exact(problem := random_problem(2, model, n=30, kernel=kernel))
    answer = replace(exact.answer, exact=replace(exact.answer.exact, tol=np.inf, f_tol=None))
    certificate, f = certify(problem, answer), np.array(exact.decision_function(problem.X))
    assert certificate.lower <= exact.objective <= certificate.upper
    computed = exactly(certificate.pair.f_at(problem.X).mid / certificate.divisor)
    assert abs(computed - f).max() <= certificate.f_error


def test_an_answer_is_certified_only_by_its_proved_bounds():
    certificate = solve(SVCProblem(*blobs(0, 30, 2))).certificate
    optimum, spread, norm = certificate.primal, certificate.spread, certificate.w_norm
    assert replace(certificate, upper=optimum * (1 + 0.9e-8)).meets(1e-8)
    assert not replace(certificate, upper=optimum * (1 + 1.1e-8)).meets(1e-8)
    assert not replace(certificate, lower=-optimum).meets(0.99)
    assert not replace(certificate, gap_bound=np.inf).meets(0.99)
    misses = certificate.misses(1e-8, 1e-300)
    assert misses["f"] == pytest.approx(certificate.f_error / spread, rel=0.05, abs=0)
    assert misses["w"] == pytest.approx(certificate.w_error / norm, rel=0.05, abs=0)
    for name, error in misses.items():
        assert name in certificate.misses(1e-8, 0.9 * error)
        assert name not in certificate.misses(1e-8, 1.1 * error)
    w = np.array(solve_exact(SVCProblem(*blobs(0, 30, 2))).w, float)
    assert (spread, norm) == pytest.approx((np.ptp(blobs(0, 30, 2)[0] @ w), np.linalg.norm(w)))


def test_a_far_row_of_weight_zero_does_not_widen_the_spread():
    problem = SVCProblem([[-1], [1], [1e9]], [0, 1, 1], sample_weight=[1, 1, 0])
    assert solve(problem).certificate.spread == pytest.approx(2)


def test_an_absolute_bound_needs_the_highest_precision_and_a_tiny_error():
    solution = solve(
        cvxsvm.OneClassProblem(np.eye(3), kernel=RBF(0.5), nu=0.75, sample_weight=[1, 1.5, 1.5])
    )
    exact = solution.answer.exact
    assert not certify(
        solution.problem, replace(solution.answer, exact=replace(exact, bits=1024))
    ).meets(1e-8, 1e-6)
    off = replace(exact, b=exact.b + rationals([1e-30])[0], rho=exact.rho - rationals([1e-30])[0])
    assert not certify(solution.problem, replace(solution.answer, exact=off)).meets(1e-8, 1e-6)


def test_a_w_of_zero_is_not_proved_by_being_submitted():
    certificate = certify(
        SVCProblem([[-1], [1]], [0, 1], C=1e-30), Answer(alpha=[0, 0], w=[0], b=0)
    )
    assert not certificate.w_is_zero


def test_a_value_that_is_set_to_zero_is_still_within_its_bound():
    # Row 2 has f* = 2e-9, and a b that is off by 1e-9 puts it within its error of 0.
    problem = SVCProblem([[-1], [1], [1.9e-9]], [0, 1, 1], sample_weight=[1, 1, 0])
    solution = replace(solve(problem), answer=Answer(coef=[-0.5, 0.5, 0], w=[1], b=-1e-9), tol=1e-6)
    assert solution.decision_function(problem.X)[2] == 0
    assert solution.certificate.f_errors[2] >= 1.9e-9


def test_setting_a_value_to_zero_may_double_its_error():
    # f* is 1 at the last row. There a w that is half of w* gives ½, within its error of 0.
    problem = SVCProblem([[-1], [1], [1]], [0, 1, 1], C=9, intercept="none")
    certificate = certify(problem, Answer(alpha=[1, 0, 0], w=[0.5], b=0))
    vars(certificate)["optimal_set"] = replace(certificate.by_gap, radius=0.5)
    assert certificate.f_error >= 1


def test_a_one_class_f_that_is_nearly_zero_everywhere_is_not_called_zero():
    problem = cvxsvm.OneClassProblem([[1.0], [1 + 1e-15]], nu=0.75)  # f* is 0 and about 1e-15.
    exact = solve_exact(problem)
    assert certify(problem, replace(exact.answer, exact=None)).f_error > 0


def test_a_model_of_a_shifted_matrix_is_bounded_as_it_is_evaluated():
    K = np.array([[1.234567, 1.234568], [1.234568, 1.234567]])  # Indefinite within its digits.
    problem = SVRProblem(K, [-1e-5, 1e-5], epsilon=0, kernel="precomputed", intercept="none")
    best = solve(problem)
    certificate = certify(problem, Answer(coef=0.99 * best.coef, b=0))
    assert certificate.f_error >= np.abs(K @ (0.01 * best.coef)).max()
    assert np.all(
        certificate.optimal_set.reach(np.zeros(2), problem.form.gram.extra_length)
        >= np.abs(K @ (0.01 * best.coef))
    )


def test_rounded_parts_are_allowed_for():
    gram = Gram.of(Linear(), np.ones((1, 1)))
    assert Function(gram, np.ones(1), np.ones(1)).at().radius >= 5 * float(U)
    pair = certify(SVCProblem([[-1], [1]], [0, 1]), Answer(alpha=[0.5, 0.5], w=[1], b=0)).pair
    assert OptimalSet(pair, 0.0).w_error() >= 2 * float(U)


def test_a_one_class_f_that_should_be_zero_on_every_row_keeps_its_error():
    solution = solve(cvxsvm.OneClassProblem([[0], [1], [3]], nu=0.3, kernel=RBF(1.0)))
    assert (
        certify(solution.problem, Answer(coef=solution.coef, b=solution.b + 1e-8)).f_error >= 1e-8
    )


def test_the_submitted_intercept_is_not_left_to_a_guess(monkeypatch):
    monkeypatch.setattr(guesses, "intercept", lambda *_: 0.0)
    assert certify(SVCProblem([[-1], [1]], [0, 1]), Answer(alpha=[0.5, 0.5], b=5)).f_error >= 5


def test_constraints_are_copies_only_with_one_target_and_one_offset():
    X = [[1], [1], [1], [2]]
    for problem, expected in (
        (SVCProblem(X, [1, 1, 0, 1]), [0, 0, 2, 3]),
        (SVRProblem(X, [5, 5, 6, 5], epsilon=1), [0, 0, 2, 3, 4, 4, 6, 7]),
        (SVRProblem(X, [5, 5, 6, 5], epsilon=0), [0, 0, 2, 3, 0, 0, 2, 3]),
    ):
        labels = problem.form.copies().tolist()
        assert [labels.index(it) for it in labels] == expected


@pytest.mark.parametrize("seed", range(20))
def test_the_bound_on_the_gap_covers_its_rounding(seed):
    x, w, a = np.random.default_rng(seed).uniform(0.1, 0.9, 3)
    problem = SVCProblem([[-x], [x]], [0, 1])
    bound = certify(problem, Answer(alpha=[a, a], w=[w], b=0)).gap_bound
    x, w, a = map(Fraction, (x, w, a))
    assert bound >= w * w / 2 + 2 * (1 - w * x) - (2 * a - (2 * a * x) ** 2 / 2)


def test_the_tolerances_are_shares_of_the_optimal_model_and_not_of_the_submitted_one():
    # w is twice w* = 1, so f and w are off by a half of the optimal spread and by all of ‖w*‖.
    inside = SVRProblem([[1.0], [-1.0]], [1.5, -1.5], epsilon=0.5, C=9, intercept="none")
    misses = certify(inside, Answer(coef=[0.5, -0.5], w=[2], b=0)).misses(1e-8, 1e-6)
    assert misses["f"] >= 0.5
    assert misses["w"] >= 1


@pytest.mark.parametrize("seed", range(120))
def test_the_local_bound_holds_whichever_rows_are_taken_for_the_margin(seed, monkeypatch):
    generator, model = np.random.default_rng(seed), MODELS[seed % 5]
    problem = random_problem(seed, model, n=4, d=3, kernel="linear", sample_weight=None)
    if problem.form.loss.smooth or (exact := solve_exact(problem)).rho == 0:
        return
    best = problem.to_point(exact.answer).w
    monkeypatch.setattr(guesses, "near_margin", lambda r, *_: generator.random(r.mid.size) < 0.2)
    for size in (0.01, 0.1, 0.3, 1, 1):
        other = solve_exact(
            problem.replace(X=problem.X + size * generator.normal(size=(problem.X.shape)))
        )
        for w in (None, other.answer.w):
            answer = replace(other.answer, w=w, exact=None)
            pair = certify(problem, answer).pair
            if problem.intercept != "penalized" and (bound := local_bound(pair)) is not None:
                assert np.linalg.norm(pair.function.w - best) <= bound.radius + 1e-14


def test_local_bounds_that_are_attained():
    def radius(problem, alpha, w):
        bound = local_bound(certify(problem, Answer(alpha=alpha, w=[w], b=0)).pair)
        return np.inf if bound is None else bound.radius

    # w* = 1. The far row keeps its zero multiplier, and the mismatch is all of the error.
    problem = SVCProblem([[1], [-9]], [1, 0], C=9, intercept="none")
    assert radius(problem, [1, 0], 1.01) >= 0.01
    # With no row on the margin, w* = wₐ = 0.1.
    assert radius(problem.replace(C=0.01), [0.01, 0.01], 0.101) >= 0.001
    # The residual is 0, but α is 0.01 short: the multiplier has to move for the mismatch alone.
    pair = certify(problem.replace(C=0.995), Answer(alpha=[0.99, 0], w=[1], b=0)).pair
    assert not local_bound(pair).free.any()


def test_a_multiplier_between_its_bounds_is_on_the_margin_whatever_the_guess(monkeypatch):
    monkeypatch.setattr(guesses, "near_margin", lambda r, *_: np.zeros(r.mid.size, bool))
    problem = SVCProblem([[1], [-9]], [1, 0], C=9, intercept="none")
    bound = local_bound(certify(problem, Answer(alpha=[0.9, 0], w=[0.9], b=0)).pair)
    assert bound is None or bound.radius >= 0.1


def test_what_floats_cannot_hold_of_the_dual_point_counts_in_the_norms():
    rows = np.array([[1.0], [2.0]])
    form, a = SVCProblem(rows, [0, 1]).form, Ball(np.array([0.5, 0.5]), np.array([0.0, 0.1]))
    coef = evaluation._by_row(form, a)
    assert coef.radius[1] >= 0.1
    function = Function(form.gram, coef.mid, None)
    norms = evaluation._kernel_norms(function, function.at(), coef)
    assert norms.delta_delta.upper >= 0.2**2
    assert norms.wa_wa.upper >= 0.7**2
    nearby = Ball(coef.mid + np.array([0, 1e-12]), np.zeros(2))
    assert evaluation._kernel_norms(function, function.at(), nearby).delta_delta.upper >= 3.9e-24


def test_the_error_of_f_covers_the_rounding_of_a_large_intercept():
    # The optimal set is taken to be known exactly, so all that is left is rounding.
    problem = SVRProblem([[-0.1], [0.1]], [1e9, 1e9], epsilon=1)
    certificate = certify(problem, Answer(coef=[0, 0], w=[1], b=1e9))
    vars(certificate)["optimal_set"] = replace(certificate.by_gap, radius=0.0)
    assert certificate.f_error >= abs(Fraction(1e9 + 0.1) - 10**9 - Fraction(0.1))


@pytest.mark.parametrize("alpha", [0, 9])
def test_fractions_on_the_wrong_bound_are_not_taken_for_settled(alpha):
    problem = SVCProblem([[-1], [1]], [0, 1], C=9)  # α* = ½, and the optimum is ½.
    exact = Exact(coef=rationals([-alpha, alpha]), b=ZERO, bits=128, tol=np.inf, f_tol=None)
    certificate = certify(problem, Answer(coef=[-alpha, alpha], b=0, exact=exact))
    assert certificate.bits == 128
    assert certificate.gap_bound >= certificate.primal - certificate.dual >= 18


@pytest.mark.parametrize("rho", [0.8, 1.25])
def test_a_nu_svc_divided_by_the_wrong_margin_has_that_error(rho):
    problem = cvxsvm.NuSVCProblem([[-1], [1]], [0, 1], nu=0.5)  # w* = ρ* = 1.
    certificate = certify(problem, Answer(alpha=[0.5 / rho] * 2, w=[1 / rho], b=0, rho=rho))
    known = replace(certificate.by_gap, radius=1e-12)
    assert known.w_error() >= abs(1 / rho - 1)
    # An error of 1 before the division may be divided by the true margin, 1.
    assert known.returned_error(1.0, 0.0) >= 1


@pytest.mark.parametrize("sign", [1, -1])
def test_there_is_no_local_bound_if_a_row_that_is_left_out_would_cross(sign, monkeypatch):
    monkeypatch.setattr(guesses, "near_margin", lambda r, *_: np.zeros(r.mid.size, bool))
    monkeypatch.setattr(guesses, "within_reach", lambda _, margin: np.zeros(margin.size, bool))
    inside = SVCProblem([[-1], [1], [0.9]], sign * np.array([-1, 1, 1]), C=9)
    assert local_bound(certify(inside, Answer(alpha=[0.5, 0.5, 0], b=0)).pair) is None
    # The second row is clear of the margin at w = 1.1, but not at 1, which is best for the first.
    clear = SVCProblem([[1], [-0.95]], sign * np.array([1, -1]), C=9, intercept="none")
    assert local_bound(certify(clear, Answer(alpha=[1.1, 0], b=0)).pair) is None


def test_a_row_just_off_the_margin_joins_it_and_costs_nothing(monkeypatch):
    monkeypatch.setattr(guesses, "near_margin", lambda r, *_: np.zeros(r.mid.size, bool))
    # w* = (1, 0). The second row's residual is as large as the first's, but violates nothing.
    problem = SVCProblem([[1, 0], [-1 - 1e-6, 1e3]], [1, 0], C=9, intercept="none")
    for alpha in (1 + 1e-6, 1 - 1e-7):
        bound = local_bound(certify(problem, Answer(alpha=[alpha, 0], b=0)).pair)
        assert bound.margin.all()
        assert 1 <= bound.radius / abs(alpha - 1) <= 2.1


def test_a_violation_by_any_copy_counts_in_the_local_bound():
    problem = SVCProblem([[1], [1], [-9]], [1, 1, 0], C=9, intercept="none")  # w* = 1.
    for alpha in ([0, 1.01, 0], [1.01, 0, 0]):
        assert local_bound(certify(problem, Answer(alpha=alpha, b=0)).pair).radius >= 0.01


def test_the_rounding_of_a_centred_matrix_is_allowed_for():
    x, coef = np.array([1e9, 0.1, 0.2, 0.4]), np.array([0, 1.0, -1, 0])
    gram = Gram.of(cvxsvm.kernels.Precomputed(), G := -np.abs(x[:, None] - x))
    M = exactly(G) - np.add.outer(exactly(gram.centre), exactly(gram.centre))
    assert holds(kernel_bounds.expand(gram, coef), M @ exactly(coef))
    # With a small entry of M beside a large centre, only the centring's own error can cover it.
    values, error = centred(np.array([[2e9 + 0.25]]), np.array([1e9 + 2.0**-23]), np.array([1e9]))
    assert abs(Fraction(values[0, 0]) - Fraction(0.25 - 2.0**-23)) <= error
    rough = replace(
        gram, given=replace(gram.given, K=gram.given.K + np.diag([0, 1.0, 0, 0]), error=1.1)
    )
    assert holds(kernel_bounds.expand(rough, coef), M @ exactly(coef))
