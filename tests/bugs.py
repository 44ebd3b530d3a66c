"""Bugs that can be planted in a real solver, each with the causes that should be named."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from planted import interior_point, libsvm, libsvm_model
from scipy.spatial.distance import cdist
from sklearn.preprocessing import minmax_scale, scale

import cvxsvm
from cvxsvm.kernels import RBF, Laplacian, Linear, Polynomial


@dataclass(frozen=True)
class Bug:
    """`solver` is given the stated problem. `stated` makes that from X, labels, C and a kernel."""

    causes: tuple[str, ...]
    solver: Callable
    stated: Callable = lambda X, y, **settings: cvxsvm.SVCProblem(X, y, **settings)
    kernels: tuple[str, ...] = ("linear", "rbf")
    keeps_w: bool = True  # Whether the fault is still there once the answer is reduced to w and b.

    def problem(self, X, y, C, kernel):
        gamma = 1 / (X.shape[1] * X.var())
        kernels = {"linear": Linear(), "rbf": RBF(gamma), "poly": Polynomial(3, gamma, 1.0)}
        return self.stated(X, y, C=C, kernel=kernels[kernel])


def _solving(changes, solver=libsvm):
    """The answer has a w where the kernel is linear, made from the rows that the solver saw."""

    def solve(problem):
        solved = problem.replace(**changes(problem))
        return _with_w(solved, solver(solved))

    return solve


def _with_w(problem, answer):
    if not isinstance(problem.kernel, Linear):
        return answer
    X = problem.X if answer.support is None else problem.X[answer.support]
    return replace(answer, w=X.T @ answer.coef)


def _then(change):
    return lambda problem: change(_with_w(problem, libsvm(problem)))


def _times(factor):
    parts = ("coef", "w", "b")
    return _then(
        lambda it: replace(it, **{k: factor * v for k, v in it.parts().items() if k in parts})
    )


def _cut(share):
    def solver(problem):
        steps = max(int(share * np.sum(libsvm_model(problem).n_iter_)), 1)
        return _with_w(problem, libsvm(problem, max_iter=steps))

    return solver


def _kernel(**factors):
    def changes(problem):
        own = vars(problem.kernel)
        scaled = {name: factor * own[name] for name, factor in factors.items() if name in own}
        return {"kernel": replace(problem.kernel, **scaled)}

    return changes


def _weighted(X, y, **settings):
    weights = np.random.RandomState(0).uniform(0.5, 2, len(y))
    return cvxsvm.SVCProblem(X, y, sample_weight=weights, **settings)


def _by_class(X, y, **settings):
    return cvxsvm.SVCProblem(X, 1 * (y > 0), class_weight={0: 2.0, 1: 0.5}, **settings)


def _unscaled(X, y, **settings):
    return cvxsvm.SVCProblem(X * np.linspace(0.5, 2, X.shape[1]) + 0.5, y, **settings)


def _regression(X, y, **settings):
    targets = 3 * (X[:, -1] + np.sin(2 * X[:, 1]) + (y > 0)) + 5
    return cvxsvm.SVRProblem(X, targets, epsilon=0.3, **settings)


def _nu(X, y, C, kernel):
    return cvxsvm.NuSVCProblem(X, y, nu=0.55 + 0.03 * np.log10(C), kernel=kernel)


def _one_class(X, y, C, kernel):
    return cvxsvm.OneClassProblem(X, nu=0.3 + 0.1 * np.log10(C), kernel=kernel)


def _without_a_row(problem):
    answer = libsvm(problem)
    row = answer.support[np.abs(answer.coef).argmax()]
    return {"sample_weight": np.arange(len(problem.y)) != row}


def _without_a_column(problem):
    return {"X": problem.X * (np.arange(problem.X.shape[1]) != problem.X.std(axis=0).argmax())}


def _unsquared(problem):
    K = np.exp(-problem.kernel.gamma * cdist(problem.X, problem.X))
    return {"X": K, "kernel": "precomputed"}


_PENALISED = {"intercept": "penalized"}
_RBF, _POLY = {"kernels": ("rbf",)}, {"kernels": ("poly",)}

BUGS = {
    "C doubled": Bug(("wrong_C",), _solving(lambda p: {"C": 2 * p.C})),
    "C 10% high": Bug(("wrong_C",), _solving(lambda p: {"C": 1.1 * p.C})),
    "C 10% low": Bug(("wrong_C",), _solving(lambda p: {"C": 0.9 * p.C})),
    "C/n": Bug(("wrong_C",), _solving(lambda p: {"C": p.C / len(p.y)})),
    "weights ignored": Bug(
        ("weights_ignored",), _solving(lambda p: {"sample_weight": None}), _weighted
    ),
    "weights squared": Bug(
        ("wrong_weights",), _solving(lambda p: {"sample_weight": p.sample_weight**2}), _weighted
    ),
    "weights shifted by a row": Bug(
        ("wrong_weights",),
        _solving(lambda p: {"sample_weight": np.roll(p.sample_weight, 1)}),
        _weighted,
    ),
    "class weights swapped": Bug(
        ("wrong_weights",), _solving(lambda p: {"class_weight": {0: 0.5, 1: 2.0}}), _by_class
    ),
    "b negated": Bug(("wrong_intercept",), _then(lambda it: replace(it, b=-it.b))),
    "b + 0.01": Bug(("wrong_intercept",), _then(lambda it: replace(it, b=it.b + 0.01))),
    "penalised intercept": Bug(
        ("penalized_intercept",), _solving(lambda p: _PENALISED, interior_point)
    ),
    "no intercept": Bug(
        ("no_intercept",), _solving(lambda p: {"intercept": "none"}, interior_point)
    ),
    "squared hinge": Bug(
        ("squared_hinge",), _solving(lambda p: {"loss": "squared_hinge"}, interior_point)
    ),
    "labels flipped": Bug(("labels_flipped",), _times(-1)),
    "answer times 4": Bug(("wrong_scale",), _times(4)),
    "support from 1": Bug(
        ("wrong_support",), _then(lambda it: replace(it, support=it.support + 1)), keeps_w=False
    ),
    "a row dropped": Bug(("row_ignored",), _solving(_without_a_row)),
    "a column dropped": Bug(("column_ignored",), _solving(_without_a_column)),
    "X standardised": Bug(("scaled_X",), _solving(lambda p: {"X": scale(p.X)}), _unscaled),
    "X scaled to [−1, 1]": Bug(
        ("scaled_X",), _solving(lambda p: {"X": minmax_scale(p.X, (-1, 1))}), _unscaled
    ),
    "gamma 10% high": Bug(("wrong_gamma",), _solving(_kernel(gamma=1.1)), **_RBF),
    "gamma halved": Bug(("wrong_gamma",), _solving(_kernel(gamma=0.5)), kernels=("rbf", "poly")),
    "degree 2 for 3": Bug(
        ("wrong_kernel",), _solving(lambda p: {"kernel": replace(p.kernel, degree=2)}), **_POLY
    ),
    "coef0 left out": Bug(("wrong_kernel",), _solving(_kernel(coef0=0)), **_POLY),
    "distance not squared": Bug(("wrong_kernel",), _solving(_unsquared), **_RBF),
    "1-norm distance": Bug(
        ("wrong_kernel",),
        _solving(lambda p: {"kernel": Laplacian(p.kernel.gamma)}, interior_point),
        **_RBF,
    ),
    "y standardised": Bug(("scaled_y",), _solving(lambda p: {"y": scale(p.y)}), _regression),
    "epsilon halved": Bug(("wrong_epsilon",), _solving(lambda p: {"epsilon": 0.15}), _regression),
    "nu 20% low": Bug(("wrong_nu",), _solving(lambda p: {"nu": 0.8 * p.nu}), _nu, **_RBF),
    "one-class nu halved": Bug(
        ("wrong_nu",), _solving(lambda p: {"nu": p.nu / 2}), _one_class, **_RBF
    ),
    "C and gamma halved": Bug(
        ("wrong_C", "wrong_gamma"),
        _solving(lambda p: {"C": p.C / 2} | _kernel(gamma=0.5)(p)),
        **_RBF,
    ),
    "C/n and a penalised intercept": Bug(
        ("wrong_C", "penalized_intercept"),
        _solving(lambda p: {"C": p.C / len(p.y)} | _PENALISED, interior_point),
    ),
    "squared hinge and a penalised intercept": Bug(
        ("squared_hinge", "penalized_intercept"),
        _solving(lambda p: {"loss": "squared_hinge"} | _PENALISED, interior_point),
    ),
    "X and y standardised": Bug(
        ("scaled_X", "scaled_y"),
        _solving(lambda p: {"X": scale(p.X), "y": scale(p.y)}),
        lambda X, y, **settings: _regression(_unscaled(X, y).X, y, **settings),
    ),
    "cut at 10%": Bug(("not_converged",), _cut(0.1)),
    "cut at 50%": Bug(("not_converged",), _cut(0.5)),
    "cut at 90%": Bug(("not_converged",), _cut(0.9)),
}


def forms_of(bug, answer):
    """The answer with multipliers, and with w alone if it has one."""
    forms = {"α": replace(answer, w=None)}
    if answer.w is not None and bug.keeps_w:
        forms["w"] = cvxsvm.Answer(w=answer.w, b=answer.b)
    return forms
