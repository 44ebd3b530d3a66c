"""scikit-learn-intelex keeps no intercept for an SVR whose targets all fit in the tube."""

from importlib.metadata import version

import numpy as np
from sklearnex.svm import SVR

import cvxsvm

X, y = np.arange(5.0)[:, None], np.array([50.0, 50.2, 49.9, 50.1, 50.0])
model = SVR(epsilon=1).fit(X, y)
print("scikit-learn-intelex", version("scikit-learn-intelex"), "has intercept_ =", model.intercept_)
print("The optimum predicts", cvxsvm.solve(cvxsvm.SVRProblem(X, y, epsilon=1)).predict(X))
try:
    print("The model predicts", model.predict(X))
except (ValueError, RuntimeError) as error:
    print("The model cannot predict:", error)
