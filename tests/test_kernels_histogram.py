"""The χ² and intersection kernels, against their formulas in fractions."""

import itertools
from fractions import Fraction

import flint
import mpmath as mp
import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics.pairwise import chi2_kernel
from sklearn.svm import SVC

import cvxsvm
from cvxsvm._util.validation import as_points
from cvxsvm.arithmetic.precise import balls, working_precision
from cvxsvm.kernels import ChiSquared, Intersection, validate

KERNELS = [ChiSquared(0.7), Intersection()]


@pytest.fixture(autouse=True)
def _high_precision():
    with mp.workdps(150):
        yield


def formula(kernel, x, z):
    pairs = [(Fraction(a), Fraction(b)) for a, b in zip(x, z, strict=True)]
    if isinstance(kernel, Intersection):
        return mp.mpf(1) * sum(map(min, pairs))
    return mp.exp(-mp.mpf(kernel.gamma) * sum((a - b) ** 2 / (a + b) for a, b in pairs if a + b))


def histograms(seed, n=5, d=4):
    """With zeros, and two rows that are nearly equal."""
    generator = np.random.default_rng(seed)
    X = generator.random((n, d)) * (generator.random((n, d)) < 0.7)
    X[1] = X[0] * (1 + 1e-9)
    return X


@pytest.mark.parametrize(
    ("gamma", "X"),
    [
        *[(10.0 ** (seed - 3), histograms(seed)) for seed in range(7)],
        (20.0, histograms(7, d=60)),
        (1e8, 1e8 + histograms(8)),
        (1e50, 1e-50 * histograms(9)),
        (1e50, 1e-320 * histograms(10)),
        (1e-49, 1e50 * histograms(11)),
        (1.0, np.array([[0.0], [5e-324], [700.0], [744.0], [1e50]])),
        (1.0, np.zeros((2, 3))),
    ],
)
def test_error_bounds_hold_and_are_tight(gamma, X):
    for kernel in (ChiSquared(gamma), Intersection()):
        truth = np.array([[formula(kernel, x, z) for z in X[1:]] for x in X])
        for left, right in itertools.product([np.array, sp.csr_array], repeat=2):
            ball = kernel.enclose(as_points(left(X)), as_points(right(X[1:])))
            assert (abs(truth - ball.mid) <= ball.radius).all()
            assert (ball.radius <= 2e-11 * truth + 1e-290).all()
            assert (truth[1:].diagonal() <= kernel.diagonal(as_points(left(X[1:])))).all()


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("kernel", KERNELS)
def test_more_bits_give_more_digits(kernel, form):
    X = histograms(0)
    with working_precision(200):
        values = balls(kernel.precise(as_points(form(X)), as_points(form(X[:3]))))
        for (i, j), value in np.ndenumerate(values):
            assert abs(value - flint.arb(str(formula(kernel, X[i], X[j])))) < 1e-55


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_solve_is_certified_and_agrees_with_libsvm(kernel):
    X = histograms(1, n=30)
    y = X[:, 0] + X[:, 1] > 0.7
    K = np.minimum(X[:, None], X).sum(axis=2) if kernel.rational else chi2_kernel(X, gamma=0.7)
    peer = SVC(kernel="precomputed", C=3, tol=1e-9).fit(K, y)
    solution = cvxsvm.solve(cvxsvm.SVCProblem(X, y, C=3, kernel=kernel))
    assert solution.certified
    assert solution.decision_function(X) == pytest.approx(peer.decision_function(K), abs=1e-5)
    assert validate(kernel, X).witness is None


def test_the_intersection_kernel_has_exact_optima():
    # K = [[1, 1], [1, 4]], so the squared distance is 3 and the hard margin has α = 2/3.
    problem = cvxsvm.SVCProblem([[1], [4]], [0, 1], C=10, kernel=Intersection())
    assert list(cvxsvm.solve_exact(problem).alpha) == [Fraction(2, 3)] * 2


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_negative_value_is_refused_with_its_row(kernel, form):
    with pytest.raises(cvxsvm.InvalidProblemError, match=r"row 1 has -0\.5"):
        cvxsvm.SVCProblem(form([[1.0, 0.0], [2.0, -0.5]]), [0, 1], kernel=kernel)
