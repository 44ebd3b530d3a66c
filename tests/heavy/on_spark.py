"""Spark's LinearSVC, in a local session."""

import numpy as np
import pytest
import scipy.sparse as sp
from adapter_cases import classes, codes, local_spark, weights
from pyspark.ml.classification import LinearSVC
from pyspark.ml.linalg import Vectors

from cvxsvm import InvalidProblemError, check_model

X, LABELS = classes(2)
Y = np.where(np.arange(60) % 6, LABELS == 7, LABELS != 7).astype(float)
X = np.column_stack([X * [1, 4, 0.3] + 1, np.full(60, 2.0)])  # The last column is constant.
WEIGHTS = weights(60)


@pytest.fixture(scope="module")
def frame():
    with local_spark() as spark:
        rows = zip(map(Vectors.dense, X), Y.tolist(), WEIGHTS.tolist(), strict=True)
        yield spark.createDataFrame(list(rows), ["features", "label", "weight"]).cache()


@pytest.mark.parametrize(
    "options",
    [{}, {"standardization": False}, {"fitIntercept": False}, {"weightCol": "weight"}],
    ids=str,
)
def test_a_fit_passes_with_its_own_C_only(frame, options):
    """Spark often stalls with f a little off, so these are held to their objective."""
    model = LinearSVC(regParam=0.1, maxIter=40, **options).fit(frame)
    given = {"gap_tol": 1e-3} | ({"sample_weight": WEIGHTS} if "weightCol" in options else {})
    assert (report := check_model(model, frame, gap_tol=1e-3)).ok, report
    assert check_model(model, X, Y, **given).ok
    assert check_model(model, sp.csr_array(X), Y, **given).ok
    assert not check_model(model.copy({model.regParam: 1.0}), frame, gap_tol=1e-3)


def test_a_converged_fit_meets_the_default_marks_and_another_C_is_named(frame):
    model = LinearSVC(regParam=0.1, tol=1e-10, maxIter=300, weightCol="weight").fit(frame)
    assert check_model(model, frame).ok
    assert codes(check_model(model.copy({model.regParam: 2.0}), frame))[0] == "wrong_C"


def test_the_default_has_no_penalty(frame):
    report = check_model(LinearSVC().fit(frame), frame, gap_tol=1e-3)
    assert report.ok, report
    assert any("regParam=0" in note for note in report.notes)
    assert check_model(LinearSVC(maxIter=1).fit(frame), frame, gap_tol=1e-3).verdict == "fail"


def test_sparse_vectors_and_other_columns(frame):
    rows = [
        (Vectors.sparse(5, {0: x[0], 2: x[1]}), y)
        for x, y in zip(X.tolist(), Y.tolist(), strict=True)
    ]
    other = frame.sparkSession.createDataFrame(rows, ["x", "y"])
    model = LinearSVC(featuresCol="x", labelCol="y", regParam=0.1, tol=1e-10, threshold=0.3).fit(
        other
    )
    assert check_model(model, other).ok
    with pytest.raises(InvalidProblemError, match="no column 'x'"):
        check_model(model, frame)
