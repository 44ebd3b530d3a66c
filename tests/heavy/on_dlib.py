"""Each of dlib's SVM trainers."""

import dlib
import numpy as np
import pytest
from adapter_cases import classes, codes, dlib_rows

from cvxsvm import InvalidProblemError, check_model

X, LABELS = classes(2)
X, Y = np.maximum(X + 1, 0), np.where(LABELS == 7, 1.0, -1.0)
KERNELS = ["linear", "radial_basis", "histogram_intersection"]


def trained(name, positive, negative):
    """The decision function, and what it does not show."""
    trainer, rows = getattr(dlib, f"svm_c_trainer_{name}")(), dlib_rows(X, "sparse" in name)
    trainer.c_class1, trainer.c_class2 = positive, negative
    if name.endswith("linear"):
        trainer.epsilon = 1e-9
    hidden = {"gamma": trainer.gamma} if name == "sparse_radial_basis" else {}
    return trainer.train(rows, dlib.array(Y.tolist())), hidden


@pytest.mark.parametrize("name", KERNELS + [f"sparse_{name}" for name in KERNELS])
def test_a_fit_passes_with_its_own_C_only(name):
    function, hidden = trained(name, 2, 2)
    assert check_model(function, X, Y, C=2, **hidden).ok
    rows, labels = dlib_rows(X, "sparse" in name), dlib.array(Y.tolist())
    assert check_model(function, rows, labels, C=2, **hidden).ok
    assert codes(check_model(function, X, Y, C=20, **hidden))[0] == "wrong_C"
    with pytest.raises(InvalidProblemError, match=r"does not store C.*It fits C = 2\."):
        check_model(function, X, Y, **hidden)


@pytest.mark.parametrize("name", KERNELS)
def test_each_class_may_have_its_own_C(name):
    function, _ = trained(name, 3, 0.5)
    assert check_model(function, X, Y, C=1, class_weight={1: 3, -1: 0.5}).ok
    assert not check_model(function, X, Y, C=1, class_weight={1: 0.5, -1: 3})


def test_the_automatic_trainer_standardises():
    wide, y = X * [1, 100, 0.1], np.where(np.arange(60) % 5, Y, -Y)
    function = dlib.auto_train_rbf_classifier(wide, y, max_runtime_seconds=1, be_verbose=False)
    bounds = {1: max(function.alpha), -1: -min(function.alpha)}  # It does not tell its choice.
    assert check_model(function, wide, y, C=1, class_weight=bounds).ok


def test_other_data_are_refused():
    function, _ = trained("radial_basis", 1, 1)
    for data, message in [
        ((2 * X, Y), "equals no row"),
        ((X[:, :2], Y), "has 3 features"),
        ((X, LABELS), "classes are 1, -1"),
    ]:
        with pytest.raises(InvalidProblemError, match=message):
            check_model(function, *data, C=1)
