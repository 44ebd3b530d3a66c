"""Seeded problems with what makes solvers fail: scales, offsets, ties, imbalance and extremes."""

from dataclasses import replace

import numpy as np
from cases import MODELS

import cvxsvm
from cvxsvm.kernels import RBF, Linear, Polynomial

_SHAPES = [(2, 1), (2, 5), (6, 2), (20, 3), (60, 5), (60, 5), (15, 400), (200, 10), (350, 3)]


def widened_problem(seed):
    """A hard problem that also has a far target, tiny features, or far more columns than rows."""
    problem, generator = hard_problem(seed), np.random.default_rng([seed, 1])
    X, (n, d), kind = problem.X, problem.X.shape, seed % 3
    if kind == 0 and problem.form.regression:
        y = problem.y.copy()
        y[generator.integers(n)] = generator.choice([-1, 1]) * generator.choice(
            [9999999, 1e20, 1e36]
        )
        return problem.replace(y=y)
    if kind == 1 and n <= 60:
        more = generator.normal(size=(n, generator.choice([1000, 3000]))) * (X.std() or 1.0)
        X, kernel = np.hstack([X, more]), problem.kernel
        if hasattr(kernel, "gamma"):
            kernel = replace(kernel, gamma=kernel.gamma * d / X.shape[1])
        return problem.replace(X=X, kernel=kernel)
    return problem.replace(X=X * 10 ** generator.uniform(-9, -4))


def hard_problem(seed):
    generator = np.random.default_rng(seed)

    def sometimes(chance=0.2):
        return generator.random() < chance

    def magnitude(low, high, size=None):
        return 10 ** generator.uniform(low, high, size)

    n, d = (1001, 3) if sometimes(0.02) else _SHAPES[generator.integers(len(_SHAPES))]
    y = np.where(generator.random(n) < (0.0 if n > 1000 else generator.choice([0.5, 0.1])), 1, -1)
    y[:2] = 1, -1
    X = generator.normal(size=(n, d)) + generator.choice([0, 0.5, 3]) * y[:, None]
    z = (X[:, 0] + np.sin(X[:, -1]) + 0.3 * generator.normal(size=n)) * magnitude(-2, 2)
    if sometimes() and n > 2:  # Repeated rows, with their labels or against them.
        copies = generator.integers(n, size=(2, n // 3))
        copies = copies[:, copies[0] > 1]
        X[copies[0]] = X[copies[1]]
        if sometimes(0.5):
            y[copies[0]], z[copies[0]] = y[copies[1]], z[copies[1]]
    if sometimes():
        X[:, -1] = generator.choice([0.0, 1.0, 7.5])
    if sometimes(0.3):
        X *= magnitude(-6, 8, d if sometimes(0.6) else None)
    if sometimes():
        X += magnitude(0, 6) * (X.std() or 1.0)

    spread = X.var(axis=0).sum() or 1.0
    kernel = generator.choice(
        [
            Linear(),
            Linear(),
            RBF(1 / spread),
            RBF(magnitude(-6, 6) / spread),
            Polynomial(int(generator.integers(2, 4)), 1 / (np.square(X).sum(1).mean() or 1), 1.0),
        ]
    )
    weights = magnitude(-6, 6, n) if sometimes(0.15) else np.ones(n)
    shared = {"kernel": kernel, "sample_weight": weights}
    C, nu = magnitude(-6, 8), generator.choice([0.001, 0.1, 0.5, 0.9, 1.0])
    options = {
        "loss": "squared_hinge" if sometimes() else "hinge",
        "intercept": str(generator.choice(["free", "free", "free", "none", "penalized"])),
    }
    model = generator.choice([*MODELS, "svc", "svc"])
    if model == "svc":
        return cvxsvm.SVCProblem(X, y, C=np.inf if sometimes(0.05) else C, **shared, **options)
    if model == "svr":
        epsilon = generator.choice([0, 0.1, 3]) * z.std()
        return cvxsvm.SVRProblem(X, z, C=C, epsilon=epsilon, **shared, **options)
    if model == "nu-svc":
        limit = 2 * min(weights[y > 0].sum(), weights[y < 0].sum()) / weights.sum()
        return cvxsvm.NuSVCProblem(X, y, nu=min(nu, 0.999) * limit, **shared)
    if model == "nu-svr":
        return cvxsvm.NuSVRProblem(X, z, C=C, nu=nu, **shared)
    return cvxsvm.OneClassProblem(X, nu=nu, **shared)
