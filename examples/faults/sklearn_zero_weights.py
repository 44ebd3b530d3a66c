"""With a precomputed kernel and a weight of 0, scikit-learn's SVC predicts from the wrong rows."""

import numpy as np
import sklearn
from sklearn.svm import SVC

import cvxsvm

X = np.random.default_rng(0).normal(size=(100, 3))
y, K = X[:, 0] > 0, X @ X.T
weights = np.r_[0.0, np.ones(99)]

model = SVC(kernel="precomputed").fit(K, y, sample_weight=weights)
report = cvxsvm.check_model(model, K, y, sample_weight=weights)
optimum = cvxsvm.solve(cvxsvm.SVCProblem(K, y, kernel="precomputed", sample_weight=weights))
theirs, optimal = (np.mean(it.predict(K) == y) for it in (model, optimum))
print("scikit-learn", sklearn.__version__)
print(f"{report.summary()}; training accuracy {theirs:.0%}, and {optimal:.0%} at the optimum")
