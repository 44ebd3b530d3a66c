"""Data and the real libraries, for the tests of adapters and estimators."""

import os
import sys
import warnings

import numpy as np
from liblinear import liblinearutil
from libsvm import svmutil
from threadpoolctl import threadpool_limits

threadpool_limits(1, "openmp")  # On problems this small, LIBSVM's threads only wait for each other.


def classes(k=3, n=60, d=3, seed=0):
    """Overlapping classes of unequal size, whose labels first appear out of order."""
    generator = np.random.default_rng(seed)
    codes = np.r_[np.tile(np.arange(k), 5), generator.integers(k, size=n - 5 * k - 6), [0] * 6]
    X = generator.normal(size=(n, d)) + 1.3 * generator.normal(size=(k, d))[codes]
    return X, np.array([7, 2, 9, 4, 0])[codes]


def targets(n=50, d=3, seed=0):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(n, d))
    return X, 2 + X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * generator.normal(size=n)


def weights(n, zeros=True):
    values = np.random.default_rng(1).uniform(0.5, 2, n)
    values[1::7] *= not zeros
    return values


def libsvm(X, y, options, path=None):
    """The trained object or, given a path, the file that it was saved to."""
    model = svmutil.svm_train(np.asarray(y, float), X, f"-q {options}")
    return svmutil.svm_save_model(str(path), model) or path if path else model


def liblinear(X, y, options, path=None):
    model = liblinearutil.train(np.asarray(y, float), X, f"-q -e 1e-8 {options}")
    return liblinearutil.save_model(str(path), model) or path if path else model


def codes(report):
    return [cause.code for cause in report.causes]


def opencv(X, y, kind, kernel, path=None, **settings):
    """The trained object or its file. `TermCriteria=None` keeps OpenCV's own cap on iterations."""
    import cv2

    model = cv2.ml.SVM_create()
    model.setType(getattr(cv2.ml, f"SVM_{kind}"))
    model.setKernel(getattr(cv2.ml, f"SVM_{kernel}"))
    for name, value in ({"TermCriteria": (3, 10**6, 1e-5)} | settings).items():
        if value is not None:
            getattr(model, f"set{name}")(value)
    y = np.array(y, np.int32 if kind.endswith("SVC") else np.float32)
    model.train(np.array(X, np.float32), cv2.ml.ROW_SAMPLE, y)
    return model.save(str(path)) or path if path else model


def onnx(model, X, path=None, dtype=np.float32):
    """What skl2onnx makes of a fitted model, or the file that this was saved to."""
    with warnings.catch_warnings(action="ignore"):  # It uses names that scikit-learn has retired.
        from skl2onnx import to_onnx

        proto = to_onnx(model, np.array(X[:1], dtype))
    return path.write_bytes(proto.SerializeToString()) and path if path else proto


def dlib_rows(X, sparse=False):
    import dlib

    if not sparse:
        return dlib.vectors([dlib.vector(row) for row in X.tolist()])
    rows = dlib.sparse_vectors()
    for row in X.tolist():
        vector = dlib.sparse_vector()
        vector.extend([dlib.pair(k, value) for k, value in enumerate(row) if value])
        rows.append(vector)
    return rows


def local_spark():
    """One worker, on the loopback interface alone, with no web pages."""
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
    }
    return SparkSession.builder.config(map=settings).getOrCreate()
