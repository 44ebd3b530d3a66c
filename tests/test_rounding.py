"""Each enclosure is held against exact arithmetic."""

import operator
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import scipy.sparse as sp

from cvxsvm.arithmetic import cholesky
from cvxsvm.arithmetic.ball import Ball, accurate_dot, exact_sum, matrix_product
from cvxsvm.certificate.kernel_bounds import expand
from cvxsvm.kernels import RBF
from cvxsvm.problems.gram import Gram


def wild(generator, size):
    return generator.standard_normal(size) * 10.0 ** generator.integers(-12, 12, size)


def exact_dot(x, z):
    return sum(Fraction(left) * Fraction(right) for left, right in zip(x, z, strict=True))


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_a_result_holds_the_exact_value_at_every_corner_of_its_operands(operation):
    generator = np.random.default_rng(0)
    mids = wild(generator, (2, 200))
    radii = np.abs(mids) * generator.choice([0, 1e-16, 0.3], mids.shape)
    result = operation(Ball(mids[0], radii[0]), Ball(mids[1], radii[1]))
    for k, (low, high) in enumerate(zip(result.lower, result.upper, strict=True)):
        for signs in [(1, 1), (1, -1), (-1, 1), (-1, -1)]:
            corner = [Fraction(mids[i, k]) + signs[i] * Fraction(radii[i, k]) for i in (0, 1)]
            assert low <= operation(*corner) <= high


def test_sums_and_products_that_cancel_are_enclosed():
    generator = np.random.default_rng(1)
    for _ in range(20):
        x, z = wild(generator, 30), wild(generator, 30)
        x, z = np.append(x, 1.0), np.append(z, -(x @ z))
        for ball in (
            (Ball(x) * z).sum(),
            matrix_product(x[None], Ball(z), x.size)[0],
            accurate_dot(x, z),
        ):
            assert float(ball.lower) <= exact_dot(x, z) <= float(ball.upper)
        assert exact_sum(z) == sum(map(Fraction, z))


def test_overflow_and_underflow_give_wide_bounds_never_wrong_ones():
    with np.errstate(all="ignore"):
        huge = Ball(np.array([1e200])) * 1e200
        assert ((huge - huge).lower, (huge - huge).upper) == (-np.inf, np.inf)
        assert (Ball(np.array([1e-200])) * 1e-200).upper > Fraction(1, 10**400)


@pytest.mark.parametrize(("offset", "spread"), [(0, 1), (1e8, 1), (0, 5), (0, 1e3)])
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_gaussian_expansions_are_enclosed(offset, spread, container):
    generator = np.random.default_rng(2)
    X, coef = offset + spread * generator.standard_normal((12, 3)), wild(generator, 12)
    values = expand(Gram.of(RBF(0.3), container(X)), coef)
    with mpmath.workdps(60):
        points = mpmath.matrix(X)
        for i in range(12):
            squares = [mpmath.norm(points[i, :] - points[j, :]) ** 2 for j in range(12)]
            exact = mpmath.fdot(coef, [mpmath.exp(-square * 0.3) for square in squares])
            assert values.lower[i] <= exact <= values.upper[i]


def test_the_factor_in_tiles_is_the_factor(monkeypatch):
    monkeypatch.setattr(cholesky, "_MOST_WHOLE", 8)
    monkeypatch.setattr(cholesky, "_SIDE", 8)
    B = np.random.default_rng(0).standard_normal((45, 50))
    M = B @ B.T
    R = np.triu(cholesky.cholesky(np.tril(M)))
    np.testing.assert_allclose(R, np.linalg.cholesky(M).T, atol=1e-12)
    least = np.linalg.eigvalsh(M)[0]
    assert cholesky.cholesky(M - 0.99 * least * np.eye(45)) is not None
    assert cholesky.cholesky(M - 1.01 * least * np.eye(45)) is None
