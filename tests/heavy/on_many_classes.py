"""The memory that a large model takes to check."""

import subprocess
import sys

SCRIPT = """
import resource, numpy as np, cvxsvm
from sklearn.svm import SVC

generator, y = np.random.default_rng(0), np.arange(2000) % 100
X = generator.random((2000, 784)) + 0.3 * generator.random((100, 784))[y]
assert cvxsvm.check_model(SVC().fit(X, y), X, y).ok
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def test_100_classes_take_under_half_a_gibibyte():
    peak = int(subprocess.check_output([sys.executable, "-c", SCRIPT]))
    assert peak * (1 if sys.platform == "darwin" else 1024) < 2**29
