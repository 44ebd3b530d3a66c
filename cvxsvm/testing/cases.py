"""The catalogue: its problems, what each one reveals, and the filters for what a solver supports.

The data come from NumPy's frozen legacy generator and are rounded, so they are the same everywhere.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Matrix, Vector
from cvxsvm._util.limits import require_extra
from cvxsvm._util.validation import read_option
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import RBF, Linear, Polynomial, Precomputed
from cvxsvm.problems import (
    MODELS,
    NuSVCProblem,
    NuSVRProblem,
    OneClassProblem,
    Problem,
    SVCProblem,
    SVRProblem,
)

LOSSES = ("hinge", "squared_hinge")
INTERCEPTS = ("free", "none", "penalized")

_RBF, _POLY = RBF(0.7), Polynomial(2, 0.5, 1.0)  # No gamma is a library's default.


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    reveals: str
    problem: Problem
    stress: bool = False  # Solvers with no fault of logic may still fail it.

    @property
    def model(self) -> str:
        return next(name for name, kind in MODELS.items() if isinstance(self.problem, kind))


@cache
def all_cases() -> tuple[Case, ...]:
    return (*_ordinary(), *_degenerate(), *_numerical(), *_regression(), *_nu_models())


def _blobs(seed: int, n: int = 40, d: int = 2, shift: float = 1.2) -> tuple[Matrix, Vector]:
    """Unbalanced classes away from the origin, so that b matters."""
    y = np.where(np.arange(n) % 5 < 2, 1.0, -1.0)
    X = np.random.RandomState(seed).randn(n, d) + shift / 2 * y[:, None] + 1
    return X.round(2), y


def _curve(seed: int, n: int = 30) -> tuple[Matrix, Vector]:
    random = np.random.RandomState(seed)
    X = random.randn(n, 2).round(2)
    return X, (2 + X[:, 0] - 0.3 * X[:, 1] ** 2 + 0.3 * random.randn(n)).round(2)


def _weights(n: int) -> Vector:
    return np.resize([0.5, 1.0, 3.0, 0.25, 2.0, 1.5, 1.0], n)


def _variants(name: str, reveals: str, problem: Problem, stress: bool = False) -> Iterator[Case]:
    """The problem with each loss and each kind of intercept."""
    for loss, intercept in product(LOSSES, INTERCEPTS):
        suffix = "-squared" * (loss != "hinge")
        suffix += {"free": "", "none": "-no-intercept", "penalized": "-penalized"}[intercept]
        yield Case(name + suffix, reveals, problem.replace(loss=loss, intercept=intercept), stress)


def _ordinary() -> Iterator[Case]:
    X, y = _blobs(1)
    basics = "C, the loss, and the sign and freedom of b"
    yield from _variants("overlap-linear", basics, SVCProblem(X, y, C=0.5))
    yield from _variants("overlap-rbf", f"{basics}; gamma", SVCProblem(X, y, C=2, kernel=_RBF))
    yield Case("overlap-poly", "degree, gamma and coef0", SVCProblem(X, y, C=0.5, kernel=_POLY))
    gram = _POLY(X.round(), X.round())
    yield Case("precomputed", "a given, singular K", SVCProblem(gram, y, kernel="precomputed"))
    yield from _variants("separable", "the margin itself", SVCProblem(*_blobs(2, shift=5), C=10))
    yield from _variants(
        "wide", "more columns than rows", SVCProblem(*_blobs(3, 15, 30, 0.3), C=0.05)
    )
    yield Case("many-rows", "an early stop", SVCProblem(*_blobs(4, 150, 3), C=10, kernel=_RBF))
    X, y = _blobs(5)
    weighted = SVCProblem(X, y, C=0.5, sample_weight=_weights(40))
    yield from _variants("weighted", "a bound of its own for each row", weighted)
    yield Case("weighted-rbf", "weights with a kernel", weighted.replace(kernel=_RBF))
    by_class = SVCProblem(X, y, C=0.5, class_weight={-1: 0.5, 1: 3})
    yield from _variants("class-weights", "a bound of its own for each class", by_class)
    rare = np.where(np.arange(40) % 20 == 0, 1.0, -1.0)
    yield Case("rare-class", "2 rows against 38", SVCProblem(X, rare, C=3, kernel=_RBF))
    order = np.argsort(y, kind="stable")
    yield Case("negative-first", "+1 given to the first label", SVCProblem(X[order], y[order]))
    hard = SVCProblem(*_blobs(2, shift=5), C=math.inf)
    yield Case("hard-margin", "C = inf", hard)
    yield Case("hard-margin-rbf", "C = inf", SVCProblem(*_blobs(6, 20), C=math.inf, kernel=_RBF))


def _degenerate() -> Iterator[Case]:
    yield Case("two-rows", "the smallest problem", SVCProblem([[1], [3]], [-1, 1], C=2))
    line = SVCProblem([[-2], [-1], [1], [4]], [-1, -1, 1, 1], C=0.01)
    yield Case("burges-crisp-interval", "b with no free α to compute it from", line)
    square = SVCProblem([[1, 1], [-1, 1], [-1, -1], [1, -1]], [1, -1, -1, 1], C=10)
    yield Case("burges-crisp-square", "α that is not unique", square)
    xor = SVCProblem([[0, 0], [2, 2], [0, 2], [2, 0]], [1, 1, -1, -1])
    yield Case("burges-crisp-zero-w", "an optimal w of 0", xor)
    X, y = _blobs(7, 20)
    twice = SVCProblem(np.vstack([X, X[:10]]), np.r_[y, y[:10]], C=2)
    yield from _variants("duplicate-rows", "a step along a pair with no curvature", twice)
    clash = SVCProblem(np.vstack([X, X[:6]]), np.r_[y, -y[:6]], C=2, kernel=_RBF)
    yield Case("conflicting-rows", "equal rows with opposite labels", clash)
    empty = np.column_stack([X, np.zeros(20)]) * (np.arange(20) != 3)[:, None]
    yield from _variants("zero-row", "a division by k(x, x) = 0", SVCProblem(empty, y))
    dropped = SVCProblem(*_blobs(8), sample_weight=np.arange(40) % 4 != 0)
    yield Case("zero-weights", "row numbers shifted by dropped rows", dropped, stress=True)


def _numerical() -> Iterator[Case]:
    X, y = _blobs(9)
    yield Case("small-C", "nearly every α at its bound", SVCProblem(X, y, C=0.02))
    yield Case("large-C", "slow convergence", SVCProblem(X, y, C=100, kernel=_RBF))
    yield Case("offset", "a penalty on b", SVCProblem((X + 10).round(2), y))
    yield Case("ill-scaled", "hidden standardisation", SVCProblem((X * [0.2, 8]).round(3), y))
    hostile: dict[str, tuple[str, Matrix, dict[str, Any]]] = {
        "tiny-C": ("an absolute tolerance", X, {"C": 1e-6}),
        "huge-C": ("an iteration limit", X, {"C": 1e6}),
        "huge-offset": ("a float32 kernel", (X + 1000).round(2), {}),
        "huge-offset-rbf": ("distances from norms", (X * 64).round() / 64 + 1e8, {"kernel": _RBF}),
        "very-ill-scaled": ("columns of very different size", (X * [1, 1e4]).round(2), {}),
    }
    for name, (reveals, rows, options) in hostile.items():
        yield Case(name, reveals, SVCProblem(rows, y, **options), stress=True)


def _regression() -> Iterator[Case]:
    X, y = _curve(10)
    plain = SVRProblem(X, y, C=0.5, epsilon=0.2)
    yield from _variants("svr-linear", "C, epsilon, the loss and b", plain)
    yield Case("svr-rbf", "gamma", plain.replace(C=2, kernel=_RBF))
    yield Case("svr-weighted", "weights", plain.replace(sample_weight=_weights(30)))
    yield Case("svr-no-tube", "epsilon = 0", plain.replace(epsilon=0))
    yield Case("svr-wide-tube", "no support vectors", plain.replace(epsilon=10))
    for name, unit in (("svr-large-units", 1e4), ("svr-small-units", 1e-4)):
        scaled = plain.replace(y=(y * unit).round(6), C=unit / 2, epsilon=unit / 5, kernel=_RBF)
        yield Case(name, "a tolerance that ignores the units of y", scaled, stress=True)


def _nu_models() -> Iterator[Case]:
    X, y = _blobs(11, shift=2.0)
    models = {
        "nu-svc": NuSVCProblem(X, y, nu=0.6),
        "nu-svr": NuSVRProblem(*_curve(12), nu=0.4, C=2),
        "one-class": OneClassProblem(X + 2, nu=0.3),  # Around the origin, a linear w is 0.
    }
    for name, problem in models.items():
        yield Case(f"{name}-linear", "nu, and the scale of α", problem)
        yield Case(f"{name}-rbf", "nu and gamma", problem.replace(kernel=_RBF))
        weights = _weights(problem.X.shape[0])
        yield Case(f"{name}-weighted", "weights", problem.replace(sample_weight=weights))
    no_tube = models["nu-svr"].replace(nu=1.0)
    yield Case("nu-svr-no-tube", "a tube of width 0", no_tube)


KERNELS: dict[type, str] = {
    Linear: "linear",
    RBF: "rbf",
    Polynomial: "poly",
    Precomputed: "precomputed",
}

Names = str | Iterable[str] | None


def catalogue(
    *,
    models: Names = None,
    kernels: Names = None,
    losses: Names = None,
    intercepts: Names = None,
    sample_weight: bool = True,
    class_weight: bool = True,
    hard_margin: bool | None = None,
    stress: bool | None = None,
    exclude: Names = None,
    everything: bool = False,
) -> dict[str, Problem]:
    """Small revealing problems by name. The filters say what the solver supports.

    models: of "svc" (the default), "nu-svc", "svr", "nu-svr" and "one-class".
    kernels: of "linear", "rbf" (the default is both), "poly" and "precomputed".
    losses: of "hinge" (the default) and "squared_hinge".
    intercepts: of "free" (the default), "none" and "penalized".
    sample_weight, class_weight: False leaves out the problems that have them.
    hard_margin: True adds problems with C = inf.
    stress: True adds extreme problems, which established libraries also fail.
    exclude: names to leave out.
    everything: True makes each filter that is not given let everything through.
    """
    cases = all_cases()

    def chosen(given: Names, name: str, choices: Iterable[str], usual: Iterable[str]) -> set[str]:
        if given is None:
            return set(choices if everything else usual)
        listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        return {read_option(item, name, tuple(choices)) for item in listed}

    models = chosen(models, "models", MODELS, ["svc"])
    kernels = chosen(kernels, "kernels", KERNELS.values(), ["linear", "rbf"])
    losses = chosen(losses, "losses", LOSSES, ["hinge"])
    intercepts = chosen(intercepts, "intercepts", INTERCEPTS, ["free"])
    exclude = chosen(exclude or (), "exclude", [case.name for case in cases], ())
    hard_margin, stress = (everything if flag is None else flag for flag in (hard_margin, stress))
    problems = {
        case.name: problem
        for case in cases
        if case.model in models
        and KERNELS[type((problem := case.problem).kernel)] in kernels
        and problem.loss in losses
        and problem.intercept in intercepts
        and (sample_weight or np.all(problem.sample_weight == 1))
        and (class_weight or not getattr(problem, "class_weight", None))
        and (hard_margin or not problem.form.hard)
        and (stress or not case.stress)
        and case.name not in exclude
    }
    if not problems:  # An empty suite would pass any solver.
        raise InvalidProblemError(
            'No problem of the catalogue passes these filters. Widen them; kernels="linear" has '
            "problems for every model."
        )
    return problems


def parametrize(argument: str = "problem", **filters: Any) -> Any:
    """A pytest decorator that runs a test once for each problem of `catalogue(**filters)`."""
    require_extra("pytest", "test", "cvxsvm.testing.parametrize")
    import pytest

    problems = catalogue(**filters)
    return pytest.mark.parametrize(argument, list(problems.values()), ids=list(problems))
