"""Kernels as users meet them. Their rounding is tested in test_kernels_accuracy.py."""

import math

import numpy as np
import pytest
from cases import blobs
from numpy.testing import assert_allclose
from peers import optimum_by_piqp

import cvxsvm
from cvxsvm import SVCProblem, compare, kernels, solve
from cvxsvm.cli import main
from cvxsvm.kernels import RBF, Linear, Polynomial, validate

X, Y = blobs(2, 40, 2)
X = (X - X.min()) / np.ptp(X) * 0.7  # In every kernel's domain.

KERNELS = {
    "rbf(4)": (RBF(4), True),
    "laplacian(2)": (kernels.Laplacian(2), True),
    "exponential": (kernels.Exponential(), True),
    "vovk(2)": (kernels.Vovk(2), True),
    "strong-fourier(0.7)": (kernels.StrongFourier(0.7), True),
    "weak-fourier(0.5)": (kernels.WeakFourier(0.5), True),
    "2 * rbf(4) + linear": (2 * RBF(4) + Linear(), True),
    "rbf(4) * exponential": (RBF(4) * kernels.Exponential(), True),
    "linear * linear + 3 * linear": (Linear() * Linear() + 3 * Linear(), False),
    "poly(3, 2, 1)": (Polynomial(3, 2, 1), False),
}


@pytest.mark.parametrize("formula", KERNELS)
def test_each_kernel_works_everywhere(formula, tmp_path, capsys):
    kernel, universal = KERNELS[formula]
    problem = SVCProblem(X, Y, C=5, kernel=kernel)
    comparison = compare(problem)
    assert kernel.universal is universal
    assert validate(kernel, X).ok
    assert comparison.agree
    assert comparison.dual_objective == pytest.approx(optimum_by_piqp(problem), rel=1e-7)
    path = tmp_path / "rows.csv"
    np.savetxt(path, np.column_stack([X, Y]), delimiter=",")
    assert main(["solve", str(path), "-C", "5", "--kernel", formula]) == 0
    assert f"{comparison.dual_objective:.8f}"[:8] in capsys.readouterr().out


def test_a_sigmoid_is_solved_only_where_its_matrix_is_semidefinite():
    assert compare(SVCProblem(np.eye(4), [0, 0, 1, 1], kernel=kernels.Sigmoid(1, 0))).agree
    with pytest.raises(cvxsvm.InvalidProblemError, match="eigenvalues run from"):
        compare(SVCProblem(*blobs(12, 40, 2), kernel=kernels.Sigmoid(1, 1)))


@pytest.mark.parametrize(
    ("kernel", "row", "cure"),
    [
        (kernels.Vovk(), [0.6, 0.9], "Divide|Scale"),
        (kernels.StrongFourier(), [1, math.tau], "Rescale"),
        (kernels.WeakFourier(), [-1e-300, 0], "Rescale"),
        (kernels.Exponential(), [30, 0], "Scale|Divide"),
    ],
    ids=repr,
)
def test_a_point_outside_the_domain_is_named(kernel, row, cure):
    with pytest.raises(cvxsvm.InvalidProblemError, match=f"row 2.*({cure})"):
        SVCProblem([[0, 0], [0.1, 0], row], [0, 1, 1], kernel=kernel)


def test_the_three_widths():
    at_one = [
        build(2.0)([[0]], [[1]])[0, 0]
        for build in (RBF.from_standard_deviation, RBF.from_width, RBF.from_inverse_width)
    ]
    assert_allclose(at_one, np.exp([-1 / 8, -1 / 4, -4]))


@pytest.mark.parametrize(
    "K",
    [[[1, 2], [0, 1]], [[1, 0], [0, -1]], [[1, 2], [2, 1]], [[1, 1, 0], [1, 1, 1], [0, 1, 1]]],
)
def test_an_invalid_matrix_comes_with_a_witness(K):
    found = validate(np.array(K, float))
    assert not found.ok
    assert found.witness is not None


def test_a_pass_speaks_of_this_sample_only():
    assert "sample" in validate(RBF(), X).title()
    assert not validate(lambda A, B: (A @ B.T - 1) ** 2, [[0], [1]])


@pytest.mark.parametrize(("degree", "d"), [(2, 3), (3, 2), (5, 4)])
def test_the_linear_svm_on_polynomial_features_is_the_kernel_svm(degree, d):
    rows, y = blobs(degree, 50, d)
    kernel = Polynomial(degree, 0.3, 1.0)
    features = kernel.features(rows)
    assert features.shape[1] == len(kernel.feature_names(d)) == math.comb(d + degree, d)
    K = (0.3 * rows @ rows.T + 1) ** degree
    linear, by_matrix = (
        solve(SVCProblem(features, y)),
        solve(SVCProblem(K, y, kernel="precomputed")),
    )
    assert linear.objective == pytest.approx(by_matrix.objective, rel=1e-9)
    assert_allclose(linear.decision_function(features), by_matrix.decision_function(K), atol=1e-7)
