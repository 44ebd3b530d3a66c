import dataclasses
import json
import math
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from cases import MODELS, blobs, random_problem

import cvxsvm
from cvxsvm import Answer, InvalidProblemError, NuSVCProblem, SVCProblem, SVRProblem, solve
from cvxsvm._util.arrays import first_equal_row
from cvxsvm.kernels import RBF

X, y = blobs(0, 12, 2)


def with_entry(array, place, value):
    changed = np.array(array, dtype=float)
    changed[place] = value
    return changed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": with_entry(X, (3, 1), np.nan)}, "X[3, 1] is NaN"),
        ({"X": with_entry(X, (4, 0), -np.inf)}, "X[4, 0] is -inf"),
        ({"X": sp.csr_array(with_entry(X, (5, 1), np.nan))}, "X[5, 1] is NaN"),
        ({"X": np.ma.masked_greater(X, 2.0)}, "is NaN"),
        ({"X": X * 1e200}, "overflow"),
        ({"X": X[:, 0]}, "reshape(-1, 1)"),
        ({"X": X[:0], "y": y[:0]}, "shape is (0, 2)"),
        ({"X": X + 1j}, "complex"),
        ({"X": [["a", "b"]] * 12}, "Encode text"),
        ({"X": [[1, 2], [3]] * 6}, "equal length"),
        ({"X": sp.csr_array((12, 2_000_000_000))}, "the limit is 50,000,000"),
        ({"y": y[:-1]}, "X has 12 rows but y has shape (11,)"),
        ({"y": np.ones(12)}, "1 class (1.0), not two"),
        ({"y": np.arange(12) % 3}, "3 classes (0, 1, 2), not two"),
        ({"y": with_entry(y, 2, np.nan)}, "y[2] is nan"),
        ({"y": ["a", None] + ["a", "b"] * 5}, "y[1] is None"),
        ({"C": 0}, "C must be a positive number"),
        ({"C": -1}, "C must be a positive number"),
        ({"C": math.nan}, "C must be a positive number"),
        ({"C": "1"}, "C must be a positive number"),
        ({"sample_weight": with_entry(np.ones(12), 7, -1)}, "sample_weight[7] is -1"),
        ({"sample_weight": y > 0}, "Every row of class -1.0 has weight zero"),
        ({"class_weight": {5: 1}}, "class_weight names 5"),
        ({"class_weight": {1: -2}}, "must be a positive number"),
        ({"loss": "log"}, '"hinge", "squared_hinge"'),
        ({"intercept": True}, '"free", "none", "penalized"'),
        ({"kernel": "gaussian"}, '"rbf"'),
        ({"kernel": RBF}, "write RBF(...)"),
        ({"kernel": "precomputed"}, "square Gram matrix"),
        ({"X": np.triu(X @ X.T), "kernel": "precomputed"}, "not symmetric"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, message):
    with pytest.raises(InvalidProblemError, match=re.escape(message)):
        SVCProblem(**{"X": X, "y": y} | arguments)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({}, "nothing to judge"),
        ({"alpha": np.ones(11)}, "11 entries but the problem has 12 rows"),
        ({"w": np.ones(3)}, "3 entries but the problem has 2 features"),
        ({"alpha": [1, 1], "support": [3, 3]}, "distinct rows"),
        ({"alpha": [1, 1], "support": [3, 12]}, "distinct rows from 0 to 11"),
        ({"alpha": np.ones(12), "coef": np.ones(12)}, "the two disagree"),
        ({"w": [1, 1], "b": [1, 2]}, "b must be one number"),
    ],
)
def test_an_answer_of_the_wrong_shape_is_refused(answer, message):
    with pytest.raises(InvalidProblemError, match=re.escape(message)):
        cvxsvm.certify(SVCProblem(X, y), Answer(**answer))


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize(
    "container", [np.ndarray.tolist, pd.DataFrame, sp.csr_matrix, sp.coo_array]
)
def test_every_container_states_the_same_problem(container, kernel):
    given = solve(SVCProblem(container(X), pd.Series(y), kernel=kernel))
    plain = solve(SVCProblem(X, y, kernel=kernel))
    assert given.decision_function(container(X)) == pytest.approx(plain.decision_function(X))


@pytest.mark.parametrize("labels", [("ham", "spam"), (2, 4), (False, True), (-0.5, 0.0)])
def test_the_label_that_sorts_last_is_positive(labels):
    named = [labels[0], labels[0], labels[1], labels[1]]
    solution = solve(SVCProblem([[0], [1], [3], [4]], named, C=10))
    assert (solution.w[0], solution.b) == pytest.approx((1, -2))
    assert solution.predict([[0], [4]]).tolist() == list(labels)


def test_a_problem_is_frozen_and_keeps_its_own_copy():
    mine, labels, weights = X.copy(), y.copy(), np.ones(12)
    problem = SVCProblem(mine, labels, sample_weight=weights)
    mine[:], labels[:], weights[:] = 0, 0, 0
    assert np.array_equal(problem.X, X)
    assert np.array_equal(problem.y, y)
    assert np.array_equal(problem.caps, np.ones(12))
    with pytest.raises(dataclasses.FrozenInstanceError):
        problem.C = 2
    with pytest.raises(ValueError, match="read-only"):
        problem.X[0, 0] = 1


@pytest.mark.parametrize("model", MODELS)
def test_solutions_survive_pickle_and_strict_json(model):
    solution = solve(random_problem(1, model))
    copy = pickle.loads(pickle.dumps(solution))
    assert copy.to_dict() == json.loads(json.dumps(solution.to_dict(), allow_nan=False))
    assert not copy.problem.X.flags.writeable


def test_caps_multiply_c_by_both_weights():
    problem = SVCProblem(X[:4], y[:4], C=2, sample_weight=[1, 2, 3, 0], class_weight={1: 5})
    assert problem.caps.tolist() == [10, 4, 30, 0]


def test_users_labels_stay_text_in_html():
    page = SVCProblem(X, np.where(y > 0, "<script>", "a&b"))._repr_html_()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_a_float32_gram_matrix_is_accepted_with_its_shift_reported():
    points, labels = blobs(3, 60, 2)
    K = (points @ points.T).astype(np.float32)
    solution = solve(SVCProblem(K, labels, kernel="precomputed"))
    assert 0 < solution.certificate.shift < 1e-4
    assert solution.objective == pytest.approx(solve(SVCProblem(points, labels)).objective, 1e-4)
    # The same defect is far beyond the rounding of a float64 matrix.
    with pytest.raises(InvalidProblemError, match="not positive semidefinite"):
        solve(SVCProblem(K.astype(float) * math.pi, labels, kernel="precomputed"))


@pytest.mark.parametrize(
    "use",
    [
        *(cvxsvm.solve, cvxsvm.compare, cvxsvm.primal, cvxsvm.dual, cvxsvm.solve_exact),
        cvxsvm.analyze_uniqueness,
        lambda problem: cvxsvm.certify(problem, cvxsvm.Answer(alpha=np.ones(40))),
        lambda problem: cvxsvm.solve_path(problem, [1, 2]),
        lambda problem: cvxsvm.solve_many([problem]),
        lambda problem: solve(problem.replace(C=1)),
        lambda it: cvxsvm.estimators.ReferenceSVC(kernel="precomputed").fit(it.X, it.y),
    ],
)
def test_an_indefinite_matrix_is_refused_with_its_eigenvalue_by_all_but_check(use):
    points, labels = blobs(12, 40, 2)
    problem = SVCProblem(np.tanh(points @ points.T + 1), labels, kernel="precomputed", C=10)
    with pytest.raises(InvalidProblemError, match=r"run from -4\.635 "):
        use(problem)


@pytest.mark.parametrize("nu", [0.41, 0.5])
def test_an_infeasible_nu_is_refused_with_its_limit(nu):
    with pytest.raises(InvalidProblemError, match=r"at most 0\.4,"):
        NuSVCProblem(blobs(11, 20, 2)[0], np.r_[np.ones(4), -np.ones(16)], nu=nu)


def test_regression_refuses_a_negative_tube_and_missing_targets():
    with pytest.raises(InvalidProblemError, match="epsilon must be"):
        SVRProblem(X, y, epsilon=-0.1)
    with pytest.raises(InvalidProblemError, match=re.escape("y[2] is NaN")):
        SVRProblem(X, with_entry(y, 2, np.nan))


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_equal_rows_are_found_exactly(container):
    rows = np.random.default_rng(0).choice([0.0, -0.0, 1.0, np.nextafter(1, 2)], (200, 3))
    expected = [next(i for i, other in enumerate(rows) if (other == row).all()) for row in rows]
    assert first_equal_row(container(rows)).tolist() == expected
