"""Every kernel against its textbook formula in high precision, at the edges of its domain."""

import itertools
import math
from collections import Counter

import mpmath as mp
import numpy as np
import pytest
import scipy.sparse as sp

from cvxsvm._util.arrays import dense
from cvxsvm._util.validation import as_points
from cvxsvm.kernels import (
    RBF,
    Constant,
    Exponential,
    Laplacian,
    Linear,
    Polynomial,
    Product,
    Sigmoid,
    StrongFourier,
    Sum,
    Vovk,
    WeakFourier,
)
from cvxsvm.kernels.base import FEATURE_UNDERFLOW


@pytest.fixture(autouse=True)
def _high_precision():
    with mp.workdps(150):
        yield


def exact(kernel, x, z):
    x, z = [mp.mpf(float(a)) for a in x], [mp.mpf(float(a)) for a in z]
    dot, gaps = mp.fdot(x, z), [abs(a - b) for a, b in zip(x, z, strict=True)]
    q = mp.mpf(getattr(kernel, "q", 0))
    match kernel:
        case Constant():
            return mp.mpf(kernel.value)
        case Linear():
            return dot
        case Polynomial():
            return (kernel.gamma * dot + kernel.coef0) ** kernel.degree
        case RBF():
            return mp.exp(-kernel.gamma * mp.fdot(gaps, gaps))
        case Laplacian():
            return mp.exp(-kernel.gamma * mp.fsum(gaps))
        case Sigmoid():
            return mp.tanh(kernel.gamma * dot + kernel.coef0)
        case Exponential():
            return mp.exp(dot)
        case Vovk():
            return (1 - dot) ** -mp.mpf(kernel.alpha)
        case StrongFourier():
            return mp.fprod((1 - q**2) / (2 * (1 - 2 * q * mp.cos(t) + q**2)) for t in gaps)
        case WeakFourier():
            scale = mp.pi / (2 * q * mp.sinh(mp.pi / q))
            return mp.fprod(scale * mp.cosh((mp.pi - t) / q) for t in gaps)
        case Sum():
            return exact(kernel.left, x, z) + exact(kernel.right, x, z)
        case Product():
            return exact(kernel.left, x, z) * exact(kernel.right, x, z)


def cloud(scale=1.0, offset=0.0, d=3):
    """Five points with some zero coordinates, two of them nearly equal."""
    rng = np.random.default_rng(d)
    X = rng.normal(size=(5, d)) * (rng.random((5, d)) < 0.8)
    X[1] = X[0] * (1 + 1e-9)
    return offset + scale * X


def sphere(radius, d=3):
    X = cloud(d=d)
    X[2] = -X[0]
    return radius * X / np.linalg.norm(X, axis=1, keepdims=True)


BELOW_ONE, BELOW_TAU = np.nextafter(1, 0), np.nextafter(math.tau, 0)
BALL_EDGE = np.array(
    [[BELOW_ONE, 0], [BELOW_ONE, BELOW_ONE * 2.0**-26], [0, -BELOW_ONE], [0, 0], [1e-200, 0]]
)
CIRCLE_EDGE = np.array(
    [[0, 0], [BELOW_TAU, 1e-300], [1e-9, math.tau - 1e-9], [math.pi, 3], [math.pi + 1e-12, 3]]
)
TORUS = np.random.default_rng(0).uniform(0, math.tau, (4, 25))

# In these no digits are lost, so the values and the bounds must also be close in relative terms.
WELL_CONDITIONED = [
    *[(radial(0.5), cloud(offset=at)) for radial in (RBF, Laplacian) for at in (0, 1e8, 1e15)],
    (RBF(1e50), cloud(1e-25)),
    (RBF(1e50), cloud(1e-170)),
    (RBF(1e-50), cloud(1e25)),
    (RBF(0.1), cloud(d=60)),
    (RBF(1.0), np.array([[0.0], [26.0], [27.2], [1e50]])),
    (RBF(1.0), np.zeros((2, 3))),
    (Laplacian(1.0), np.array([[0.0], [700.0], [744.0], [-1e50]])),
    (Linear(), cloud(offset=1e8)),
    (Polynomial(3, 0.5, 1.0), cloud(offset=1e8)),
    (Polynomial(1000, 1e-3, 1.0), cloud()),
    (Exponential(), cloud()),
    (Exponential(), sphere(math.sqrt(709))),
    (Exponential(), cloud(1e-170)),
    *[(Vovk(alpha), BALL_EDGE) for alpha in (1e-50, 0.5, 1.0, 7.3)],
    *[(Vovk(2.0), sphere(1 - gap, d)) for gap in (0.5, 1e-6, 1e-8, 1e-15) for d in (3, 40)],
    (Vovk(1000.0), sphere(0.7)),
    *[(StrongFourier(q), CIRCLE_EDGE) for q in (1e-50, 0.5, 1 - 1e-9, BELOW_ONE)],
    *[(WeakFourier(q), CIRCLE_EDGE) for q in (1e-15, 1e-2, 1.0, 1e8, 1e50)],
    (StrongFourier(0.9), TORUS),
    (WeakFourier(0.1), TORUS),
    (Sigmoid(1.0, 1.0), cloud(offset=1e8)),
    (2.5 * RBF(0.5) + Laplacian(2.0) * Exponential() + 1, cloud()),
    (Vovk(2.0) * RBF(3.0) * 1e-30, BALL_EDGE),
]
# Here terms cancel or underflow, and only the bound has to hold.
ILL_CONDITIONED = [
    *[(Linear(), cloud(scale)) for scale in (1.0, 1e-160, 1e49)],
    (Linear(), np.array([[1e8, 1e8 + 0.1, 0.3], [1e8 + 0.1, -1e8, 0.7]])),
    (Polynomial(1, 1e50, 0.0), cloud(1e-165)),
    (Polynomial(2, 1.0, -1.0), sphere(1.0)),
    (Polynomial(7, 0.3, 0.0), cloud(1e-23)),
    (Polynomial(40, 1.0, 1.0), sphere(1.0)),
    (Sigmoid(1.0, -1.0), sphere(1.0)),
    (Sigmoid(1e50, 0.0), cloud(1e-165)),
    (Sigmoid(1.0, 0.0), np.array([[1e9, 1e9 + 0.1, 0.3], [1e9 + 0.1, -1e9, 0.7]])),
    (WeakFourier(1e-50), np.array([[0.0, 0.0], [7.5e-48, 0.0], [1.0, 2.0]])),
    (1e50 * RBF(1.0), np.array([[0.0], [27.2], [27.4]])),
    (1e50 * (1e50 * Linear()), cloud(1e-165)),
    (Sigmoid() * Linear() + Polynomial(2, 1.0, -1.0), cloud()),
]


@pytest.mark.parametrize("case", range(len(WELL_CONDITIONED + ILL_CONDITIONED)))
def test_error_bounds_hold_for_dense_and_sparse_points(case):
    kernel, X = (WELL_CONDITIONED + ILL_CONDITIONED)[case]
    truth = np.array([[exact(kernel, x, z) for z in X] for x in X])
    for left, right in itertools.product([X, sp.csr_array(X)], repeat=2):
        A, B = as_points(left), as_points(right)
        values, ball = kernel(left, right), kernel.enclose(A, B)
        error = kernel.error(A, B, values)
        assert (abs(truth - values) <= error).all()
        assert (abs(truth - ball.mid) <= ball.radius).all()
        assert (truth.diagonal() <= kernel.diagonal(A)).all()
        if case < len(WELL_CONDITIONED):
            assert (error <= 2e-11 * abs(truth) + 1e-240).all()
            assert (kernel.diagonal(A) <= truth.diagonal() * (1 + 1e-5) + 1e-240).all()


@pytest.mark.parametrize("seed", range(10))
def test_error_bounds_hold_at_random_parameters_and_scales(seed):
    rng = np.random.default_rng(seed)
    d = int(rng.integers(1, 7))
    width, nearly_one = 10 ** rng.uniform(-3, 2), 1 - 10 ** rng.uniform(-14, -0.1)
    normal = rng.normal(size=(3, d))
    unit = normal / np.linalg.norm(normal, axis=1, keepdims=True)
    angles = (normal * 10 ** rng.uniform(-12, 1)) % BELOW_TAU
    for kernel, X in [
        (RBF(width), normal + 10 ** rng.uniform(0, 9)),
        (Laplacian(width), normal),
        (Polynomial(int(rng.integers(1, 12)), width, rng.normal()), normal),
        (Sigmoid(width, rng.normal()), normal),
        (Exponential(), unit * rng.uniform(0, 26)),
        (Vovk(rng.uniform(0.1, 9)), unit * nearly_one),
        (StrongFourier(nearly_one), angles),
        (WeakFourier(width), angles),
    ]:
        ball = kernel.enclose(X, X)
        truth = np.array([[exact(kernel, x, z) for z in X] for x in X])
        assert (abs(truth - ball.mid) <= ball.radius).all(), kernel


def test_fourier_kernels_are_their_series():
    t, m = 1.25, np.arange(1, 200_000)
    assert StrongFourier(0.6)([[t]], [[0]]) == pytest.approx(0.5 + 0.6**m @ np.cos(m * t))
    weak = 0.5 + np.cos(m * t) @ (1 / (1 + (0.7 * m) ** 2))
    assert WeakFourier(0.7)([[t]], [[0]]) == pytest.approx(weak)


def exact_features(kernel, x):
    x = [mp.mpf(float(a)) for a in x]
    match kernel:
        case Constant():
            return [mp.sqrt(kernel.value)]
        case Linear():
            return x
        case Sum():
            return exact_features(kernel.left, x) + exact_features(kernel.right, x)
        case Product():
            right = exact_features(kernel.right, x)
            return [a * b for a in exact_features(kernel.left, x) for b in right]
    variables = [mp.sqrt(kernel.coef0)] * (kernel.coef0 > 0)
    variables += [mp.sqrt(kernel.gamma) * a for a in x]
    monomials = itertools.combinations_with_replacement(range(len(variables)), kernel.degree)
    return [
        mp.sqrt(math.factorial(kernel.degree) // math.prod(map(math.factorial, powers.values())))
        * mp.fprod(variables[i] ** power for i, power in powers.items())
        for powers in map(Counter, monomials)
    ]


@pytest.mark.parametrize(
    ("kernel", "X"),
    [
        (Polynomial(1, 0.3, 0.7), cloud()),
        (Polynomial(3, 0.3, 0.7), cloud(offset=1e8)),
        (Polynomial(6, 7.0, 0.0), cloud()),
        (Polynomial(3, 1.0, 0.0), np.array([[1e-170, 1e16], [1e-110, 1e-310]])),
        (Polynomial(2, 1e-50, 1.0), np.array([[1e-300, 1e49]])),
        (Polynomial(300, 0.1, 0.9), np.array([[0.7]])),
        (3.0 * Linear() + Polynomial(2, 0.3, 0.7) * Linear() + 2.0, cloud()),
        (Linear() * 1e40 * Polynomial(2, 1.0, 0.0), np.array([[1e-165, 1e9]])),
    ],
)
def test_feature_error_holds(kernel, X):
    truth = np.array([exact_features(kernel, x) for x in X])
    for points in (X, sp.csr_array(X)):
        features = dense(kernel.features(points))
        assert features.shape == truth.shape == (len(X), kernel.feature_count(X.shape[1]))
        underflow = 5e-324 if isinstance(kernel, Polynomial) else FEATURE_UNDERFLOW
        allowed = abs(features) * mp.mpf(kernel.feature_error) + underflow
        assert (abs(truth - features) <= allowed).all()
    assert mp.almosteq(mp.fdot(truth[0], truth[-1]), exact(kernel, X[0], X[-1]), 1e-100)
