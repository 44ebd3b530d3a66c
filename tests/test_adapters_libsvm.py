"""LIBSVM and LIBLINEAR, as files, as trained objects and as objects loaded from files."""

import re

import numpy as np
import pytest
import scipy.sparse as sp
from adapter_cases import classes, codes, liblinear, libsvm, targets
from liblinear import liblinearutil
from libsvm import svmutil

from cvxsvm import InvalidProblemError, check_model, from_model

LIBSVM = [
    ("-c 2 -w7 3", {"C": 2, "class_weight": {7: 3}}, 2),
    ("-c 2 -w9 0.5", {"C": 2, "class_weight": {9: 0.5}}, 4),
    ("-s 1 -n 0.6", {"nu": 0.6}, 2),
    ("-s 1 -n 0.45", {"nu": 0.45}, 3),
    ("-s 2 -n 0.3", {"nu": 0.3}, 0),
    ("-s 3 -c 2 -p 0.2", {"C": 2, "epsilon": 0.2}, 0),
    ("-s 4 -c 2 -n 0.3", {"C": 2, "nu": 0.3}, 0),
]
LIBLINEAR = [
    ("-s 1 -c 0.1", {"C": 0.1}, 2),
    ("-s 2 -c 2 -B 3 -w7 3", {"C": 2, "class_weight": {7: 3}}, 2),
    ("-s 2 -c 2 -B 1 -w9 3", {"C": 2, "class_weight": {9: 3}}, 4),
    ("-s 2 -c 2 -B 1 -R", {"C": 2, "intercept": "free"}, 3),
    ("-s 2 -c 2 -B 0", {"C": 2}, 2),
    ("-s 3 -c 0.05 -B 1", {"C": 0.05}, 3),
    ("-s 11 -c 2 -p 0.2 -B 1", {"C": 2, "epsilon": 0.2}, 0),
    ("-s 12 -c 0.1 -p 0", {"C": 0.1, "epsilon": 0}, 0),
    ("-s 13 -c 0.05 -B 2", {"C": 0.05, "epsilon": 0.1}, 0),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def assert_passes(*arguments, **options):
    report = check_model(*arguments, **options)
    assert report.ok, str(report)
    assert all(part.certificate.relative_gap < 1e-3 for part in report.parts), str(report)


@pytest.mark.parametrize("kernel", ["-t 2", "-t 1 -d 2 -r 1 -g 0.7", "-t 4"])
@pytest.mark.parametrize(("options", "unstored", "k"), LIBSVM)
def test_libsvm(path, options, unstored, k, kernel):
    X, y = classes(k) if k else targets()
    if kernel == "-t 4":
        X = np.column_stack([np.arange(1, len(y) + 1), (X @ X.T + 1) ** 2])
    options = f"{options} {kernel} -e 1e-7"
    assert_passes(libsvm(X, y, options), X, y, class_weight=unstored.get("class_weight"))
    assert_passes(libsvm(X, y, options, path), X, y, **unstored)
    assert_passes(svmutil.svm_load_model(str(path)), X, y, **unstored)


@pytest.mark.parametrize(("options", "unstored", "k"), LIBLINEAR)
def test_liblinear(path, options, unstored, k):
    X, y = classes(k) if k else targets()
    assert_passes(liblinear(X, y, options), X, y, **unstored)
    assert_passes(liblinear(X, y, options, path), X, y, **unstored)
    assert_passes(liblinearutil.load_model(str(path)), X, y, **unstored)
    assert check_model(path, X, y, **unstored | {"C": unstored["C"] / 100}).verdict == "fail"


def test_liblinear_one_class(path):
    X, y = targets()
    for model in (liblinear(X + 3, y, "-s 21 -n 0.3", place) for place in (None, path)):
        assert_passes(model, X + 3, nu=0.3)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("options", "unstored", "k"), LIBSVM)
def test_repeated_rows_with_different_targets_are_told_apart(path, options, unstored, k, seed):
    X, y = classes(k, seed=seed) if k else targets(seed=seed)
    X, y = np.round(X / 1.5) / 3, np.round(y, 1)
    X[::2] *= 1 + 1e-13  # Equal in the file's 8 digits, though not exactly.
    libsvm(X, y, f"{options} -g 3 -e 1e-9", path)
    theirs = check_model(libsvm(X, y, f"{options} -g 3 -e 1e-9"), X, y, **unstored)
    for part, expected in zip(check_model(path, X, y, **unstored).parts, theirs.parts, strict=True):
        assert part.verdict == expected.verdict
        assert part.certificate.dual == pytest.approx(expected.certificate.dual, abs=1e-9)


@pytest.mark.parametrize(("train", "options"), [(libsvm, ""), (liblinear, "-s 2 -B 1")])
def test_sparse_rows_dicts_and_empty_last_columns(path, train, options):
    X, y = classes(2)
    X[np.abs(X) < 0.8] = 0
    X[3] = 0
    dicts = [{j + 1: value for j, value in enumerate(row) if value} for row in X]
    wide = sp.csr_matrix(np.column_stack([X, np.zeros(60)]))
    for model in (train(dicts, y, options), train(dicts, y, options, path)):
        for points in (dicts, wide):
            assert_passes(model, points, y.tolist(), C=1)
        with pytest.raises(InvalidProblemError, match="the data have 2"):
            check_model(model, X[:, :2], y, C=1)


def test_indices_from_zero_and_shuffled_rows(path):
    X, y = classes()
    libsvm([dict(enumerate(row)) for row in X], y, "", path)
    assert_passes(path, X[::-1], y[::-1], C=1)
    X[:, 0] = 0
    libsvm([dict(enumerate(row)) for row in X], y, "", path)
    path.write_text(path.read_text().replace(" 0:0 ", " "))
    assert_passes(path, X, y, C=1, zero_based=True)


def test_vectors_that_went_through_float32(path):
    X, y = classes(2)
    assert_passes(libsvm(X.astype(np.float32).astype(float), y, "", path), X, y, C=1)


def test_a_model_without_support_vectors(path):
    X, y = targets()
    for model in (libsvm(X, y, "-s 3 -p 100", place) for place in (None, path)):
        assert check_model(model, X, y, C=1, epsilon=100).ok


def test_eight_digits_are_too_few_far_from_the_origin(path):
    X, y = classes(2)
    report = check_model(
        libsvm(X + 1e6, y, "-c 0.5 -e 1e-2 -g 0.3", path), X + 1e6, y, C=0.5, kkt_tol=0.01
    )
    assert report.verdict == "low_precision"
    assert "8 digits" in str(report.causes[-1])
    with pytest.raises(InvalidProblemError, match="fit both row"):
        check_model(libsvm(X + 1e8, y, "", path), X + 1e8, y, C=1)


def test_what_is_not_stored_is_never_guessed(path):
    X, y = targets()
    libsvm(X, y, "-s 3", path)
    for model in (path, svmutil.svm_load_model(str(path)), liblinear(X, y, "-s 11")):
        with pytest.raises(InvalidProblemError, match=r"does not store C .* and epsilon"):
            from_model(model, X, y)
        with pytest.raises(InvalidProblemError, match="no use for gamma"):
            from_model(model, X, y, C=1, epsilon=0.1, gamma=2)
    X, y = classes(2)
    with pytest.raises(InvalidProblemError, match="does not store class_weight"):
        from_model(libsvm(X, y, "-w7 2"), X, y)
    with pytest.raises(InvalidProblemError, match="trained with C = 2, not 1"):
        from_model(libsvm(X, y, "-c 2"), X, y, C=1)
    with pytest.raises(InvalidProblemError, match="is a LIBSVM model"):
        from_model(libsvm(X, y, ""), X, y, convention="skglm")


def test_a_failure_names_the_switches_that_a_file_does_not_record(path):
    X, y = classes(2)
    assert "give class_weight" in str(check_model(libsvm(X, y, "-w7 5", path), X, y, C=1).notes)
    report = check_model(liblinear(X + 3, y, "-s 2 -B 1 -R", path), X + 3, y, C=1)
    assert 'intercept="free"' in str(report.notes)


def test_a_changed_rho_fails(path):
    X, y = classes(2)
    text = libsvm(X, y, "", path).read_text()
    path.write_text(re.sub("rho (.*)", lambda found: f"rho {float(found[1]) + 0.1}", text))
    report = check_model(path, X, y, C=1)
    assert (report.verdict, codes(report)[0]) == ("fail", "wrong_intercept")


@pytest.mark.parametrize("solver", [0, 6, 7])
def test_liblinear_solvers_of_other_problems_are_refused(path, solver):
    X, y = classes()
    for model in (liblinear(X, y, f"-s {solver} -e 0.1", place) for place in (None, path)):
        with pytest.raises(InvalidProblemError, match="is not supported"):
            check_model(model, X, y, C=1)


def test_other_data_are_refused_at_the_line_of_the_vector(path):
    X, y = classes()
    with pytest.raises(InvalidProblemError, match=r"model, line 10: .* no row of the data"):
        check_model(libsvm(X, y, "", path), 2 * X, y, C=1)
    with pytest.raises(InvalidProblemError, match=r"Support vector 0 .* no row of the data"):
        check_model(libsvm(X, y, ""), X[:30] + 1, y[:30])
