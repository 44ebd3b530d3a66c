"""The gallery's picture: python examples/gallery.py FILE."""

import sys

import cvxpy as cp
import numpy as np
from matplotlib.figure import Figure

import cvxsvm
from cvxsvm import plots, variants
from cvxsvm.kernels import RBF

generator = np.random.default_rng(0)
three = np.arange(90) % 3
X = generator.normal(size=(90, 2)) * 0.7 + np.array([[-1.2, 0], [1.2, 0.2], [0, 1.8]])[three]
two = three < 2
dose = generator.uniform(0, 4, (50, 1))
response = np.tanh(2 * dose[:, 0] - 3) + 0.3 * generator.normal(size=50)
curve = cvxsvm.primal(cvxsvm.SVRProblem(dose, response, C=10, kernel=RBF(2)))

models = [
    variants.l1_svm(X[two], three[two], C=0.1),
    variants.LeastSquaresProblem(X[two], three[two]),
    variants.HuberProblem(X, two, kernel=RBF(0.5), delta=0.5),
    variants.QuantileProblem(dose, response, tau=0.9, C=10, kernel=RBF(0.5)),
    curve.subject_to(cp.diff(curve.decision(np.linspace(-1, 5, 61)[:, None])) >= 0),
    variants.SVDDProblem(X, C=0.1),
    variants.crammer_singer(X, three),
    variants.weston_watkins(X, three, kernel=RBF(0.5)),
]
figure = Figure(figsize=(17, 8.4), layout="constrained")
for model, ax in zip(models, figure.subplots(2, 4).flat, strict=True):
    plots.boundary(cvxsvm.solve(model), ax)
figure.savefig(sys.argv[1], dpi=80)
