"""What scikit-learn's estimators take, the problems and our estimators take too."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from libsvm.svmutil import svm_predict, svm_train
from sklearn import svm
from sklearn.metrics.pairwise import chi2_kernel, nan_euclidean_distances

import cvxsvm
from cvxsvm import InvalidProblemError, MulticlassProblem, SVCProblem, estimators, solve, variants
from cvxsvm.kernels import RBF, Polynomial

generator = np.random.default_rng(0)
X, y = generator.uniform(size=(30, 3)), np.arange(30) % 2
WORDS = ["".join(generator.choice(list("0123"), generator.integers(3, 9))) for _ in range(30)]
GRAM = chi2_kernel(X)


def letters(A, B):
    A, B = ([[word.count(letter) for letter in "0123"] for word in it] for it in (A, B))
    return np.array(A) @ np.array(B).T


def in_place(A, B):
    K = A @ B.T
    A *= 0
    return K


FUNCTIONS = {
    "chi2_kernel": (chi2_kernel, X),
    "strings": (letters, WORDS),
    "a column of strings": (lambda A, B: letters(A[:, 0], B[:, 0]), np.array(WORDS)[:, None]),
    "sets": (lambda A, B: np.array([[len(a & b) for b in B] for a in A]), [*map(set, WORDS)]),
    "row numbers": (lambda A, B: GRAM[A[:, 0]][:, B[:, 0]], np.arange(30)[:, None]),
    "a frame": (lambda A, B: letters(A.word, B.word), pd.DataFrame({"word": WORDS})),
    "a matrix product": (lambda A, B: (A * B.T).toarray(), sp.csr_matrix(X)),
    "missing values": (
        lambda A, B: np.exp(-nan_euclidean_distances(A, B)),
        np.column_stack([X, np.full(30, np.nan)]),
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_any_kernel_function_that_svc_takes(name):
    kernel, data = FUNCTIONS[name]
    expected = svm.SVC(kernel="precomputed", tol=1e-9).fit(K := kernel(data, data), y)
    solution = solve(SVCProblem(data, y, kernel=kernel))
    f = expected.decision_function(K)
    np.testing.assert_allclose(solution.decision_function(data[:7]), f[:7], atol=1e-4)
    three = np.arange(30) % 3
    ours = estimators.ReferenceSVC(kernel=kernel, decision_function_shape="ovo").fit(data, three)
    theirs = svm.SVC(kernel="precomputed", tol=1e-9, decision_function_shape="ovo").fit(K, three)
    f = theirs.decision_function(K)
    np.testing.assert_allclose(ours.decision_function(data[:7]), f[:7], atol=1e-4)


@pytest.mark.parametrize("name", ["SVR", "OneClassSVM"])
def test_the_other_estimators_take_strings(name):
    K = letters(WORDS, WORDS)
    ours = getattr(estimators, f"Reference{name}")(kernel=letters).fit(WORDS, X[:, 0])
    theirs = getattr(svm, name)(kernel="precomputed", tol=1e-9).fit(K, X[:, 0])
    method = "predict" if name == "SVR" else "decision_function"
    copy = pickle.loads(pickle.dumps(ours))
    np.testing.assert_allclose(getattr(copy, method)(WORDS), getattr(theirs, method)(K), atol=1e-4)


def test_a_function_cannot_change_the_problem_or_the_callers_rows():
    rows = X.copy()
    problem = SVCProblem(rows, y, kernel=in_place)
    np.testing.assert_array_equal(rows, X)
    np.testing.assert_array_equal(problem.X, X)


def test_a_problem_on_strings_can_be_changed():
    problem = SVCProblem(WORDS, y, kernel=letters)
    fewer = problem.replace(X=WORDS[:10], y=y[:10]).replace(C=2)
    np.testing.assert_array_equal(fewer.gram(), letters(WORDS[:10], WORDS[:10]))
    np.testing.assert_array_equal(SVCProblem(**problem.arguments()).gram(), problem.gram())
    assert solve(fewer).predict(WORDS).shape == (30,)
    with pytest.raises(InvalidProblemError, match="a list of samples"):
        solve(fewer).predict("0123")


KINDS = [
    *(SVCProblem, cvxsvm.NuSVCProblem, cvxsvm.SVRProblem, cvxsvm.NuSVRProblem, MulticlassProblem),
    lambda X, y, **options: cvxsvm.OneClassProblem(X, **options),
    lambda X, y, **options: variants.SVDDProblem(X, **options),
    *(variants.LeastSquaresProblem, variants.QuantileProblem, variants.HuberProblem),
]


@pytest.mark.parametrize("kind", KINDS)
def test_every_problem_takes_the_parameters_of_a_named_kernel(kind):
    assert kind(X, y, kernel="rbf", gamma=0.5).kernel == RBF(0.5)
    assert kind(X, y, kernel="rbf", gamma="auto", degree=5).gamma == 1 / 3
    problem = kind(X, y, kernel="poly", degree=2, coef0=1)
    assert problem.kernel == Polynomial(2, 1 / (3 * X.var()), 1)
    assert problem.replace(gamma=4).kernel == Polynomial(2, 4, 1)
    assert problem.replace(kernel="rbf", gamma=4).kernel == RBF(4)


def test_a_parameter_that_would_be_lost_is_refused():
    with pytest.raises(InvalidProblemError, match="default kernel is linear"):
        SVCProblem(X, y, gamma=0.5)
    with pytest.raises(InvalidProblemError, match="has its own"):
        SVCProblem(X, y, kernel=RBF(1), gamma=0.5)
    with pytest.raises(InvalidProblemError, match="has no gamma"):
        SVCProblem(X, y).replace(gamma=0.5)


@pytest.mark.parametrize("kind", [SVCProblem, cvxsvm.SVRProblem, MulticlassProblem])
def test_replace_takes_fewer_rows_unless_the_old_ones_had_weights(kind):
    assert kind(X, y).replace(X=X[:20], y=y[:20]).sample_weight.tolist() == [1] * 20
    with pytest.raises(InvalidProblemError, match="sample_weight"):
        kind(X, y, sample_weight=1 + y).replace(X=X[:20], y=y[:20])


def test_sparse_rows_go_to_libsvms_binding_and_stay_an_array():
    problem = SVCProblem(sp.csr_array(X * (X > 0.3)), y)
    model = svm_train(problem.y, problem.X, "-q -t 0")
    labels = svm_predict(problem.y, problem.X, model, "-q")[0]
    assert labels == solve(problem).predict(problem.X).tolist()
    assert (problem.X * problem.X).sum(axis=1) == pytest.approx((X**2 * (X > 0.3)).sum(axis=1))
    assert svm.SVC().fit(problem.X, problem.y).fit_status_ == 0
