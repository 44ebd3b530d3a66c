"""OpenCV stops after 1,000 iterations by default, and does not say that it is unfinished."""

import cv2
import numpy as np

import cvxsvm

generator = np.random.default_rng(0)
X = generator.normal(size=(300, 10)).astype(np.float32)
y = (X[:, 0] + 0.7 * generator.normal(size=300) > 0).astype(np.int32)

svm = cv2.ml.SVM_create()
svm.setKernel(cv2.ml.SVM_LINEAR)
svm.setC(100)
print("OpenCV", cv2.__version__, "reports success:", svm.train(X, cv2.ml.ROW_SAMPLE, y))

report = cvxsvm.check_model(svm, X, y)
optimum = cvxsvm.solve(cvxsvm.SVCProblem(X, y, C=100))
theirs, optimal = (np.mean(it == y) for it in (svm.predict(X)[1].ravel(), optimum.predict(X)))
print(f"{report.summary()}; training accuracy {theirs:.0%}, and {optimal:.0%} at the optimum")
