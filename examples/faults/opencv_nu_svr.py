"""OpenCV's NU_SVR is wrong unless C = 1: its solver is given 1 as the bound, whatever C is."""

import cv2
import numpy as np

import cvxsvm

generator = np.random.default_rng(0)
X = generator.normal(size=(100, 3)).astype(np.float32)
y = (3 * np.sin(2 * X[:, 0]) + X[:, 1] ** 2).astype(np.float32)

print("OpenCV", cv2.__version__)
reports = {}
for C in (0.1, 1, 10, 100):
    svm = cv2.ml.SVM_create()
    svm.setType(cv2.ml.SVM_NU_SVR)
    svm.setC(C)
    svm.setNu(0.3)
    svm.setGamma(0.5)
    svm.setTermCriteria((cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 10**6, 1e-6))
    svm.train(X, cv2.ml.ROW_SAMPLE, y)

    reports[C] = cvxsvm.check_model(svm, X, y)
    ((problem, answer),) = cvxsvm.from_model(svm, X, y)
    fits = svm.predict(X)[1].ravel(), cvxsvm.solve(problem).predict(X)
    theirs, optimal = (np.sqrt(np.mean((f - y) ** 2)) for f in fits)
    print(
        f"C = {C}: {reports[C].verdict}; largest multiplier {np.abs(answer.coef).max():.3g}; "
        f"training RMSE {theirs:.3g}, and {optimal:.3g} at the optimum"
    )
