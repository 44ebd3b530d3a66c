"""The catalogue's problems, and what each one reveals.

The data come from NumPy's frozen legacy generator and are rounded, so they are the same everywhere.
A name keeps its problem for ever, since users list names as expected failures.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Matrix, Vector
from cvxsvm.kernels import RBF, Linear, Polynomial, Precomputed
from cvxsvm.problems import (
    MODELS,
    MulticlassProblem,
    NuSVCProblem,
    NuSVRProblem,
    OneClassProblem,
    Problem,
    SVCProblem,
    SVRProblem,
)

LOSSES = ("hinge", "squared_hinge")
INTERCEPTS = ("free", "none", "penalized")
LABELS = ("signs", "numbers", "text")
SCHEMES = ("one-vs-one", "one-vs-rest")
KERNELS: dict[type, str] = {
    Linear: "linear",
    RBF: "rbf",
    Polynomial: "poly",
    Precomputed: "precomputed",
}

type AnyProblem = Problem | MulticlassProblem

_RBF, _POLY = RBF(0.7), Polynomial(2, 0.5, 1.0)  # No gamma is a library's default.


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    reveals: str
    problem: AnyProblem
    stress: bool = False  # Solvers with no fault of logic may still fail it.

    @property
    def part(self) -> Problem:
        """The problem, or for several classes its first part, which has the settings of all."""
        problem = self.problem
        return problem.parts[0].problem if isinstance(problem, MulticlassProblem) else problem

    @property
    def model(self) -> str | None:
        return next((name for name, kind in MODELS.items() if type(self.part) is kind), None)

    @property
    def scheme(self) -> str | None:
        return getattr(self.problem, "scheme", None)

    @property
    def labels(self) -> str | None:
        """One of `LABELS`. None if there are no classes, or too many numbers to be signs."""
        classes = getattr(self.problem, "classes", np.empty(0))
        if classes.dtype.kind not in "biuf":
            return "text"
        if classes.size != 2:
            return None
        return "signs" if classes.tolist() == [-1, 1] else "numbers"


@cache
def all_cases() -> tuple[Case, ...]:
    groups = (
        *(_ordinary, _degenerate, _intervals, _numerical, _demanding, _polynomial),
        *(_regression, _nu_models, _sparse, _other_labels, _several_classes),
    )
    return tuple(case for group in groups for case in group())


def case_of(problem: AnyProblem) -> Case:
    """The catalogue's entry for this very problem, or else one that is called "problem"."""
    found = (case for case in all_cases() if case.problem is problem)
    return next(found, Case("problem", "", problem))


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


def _variants(name: str, reveals: str, problem: AnyProblem) -> Iterator[Case]:
    """The problem with each loss and each kind of intercept."""
    for loss, intercept in product(LOSSES, INTERCEPTS):
        suffix = "-squared" * (loss != "hinge")
        suffix += {"free": "", "none": "-no-intercept", "penalized": "-penalized"}[intercept]
        yield Case(name + suffix, reveals, problem.replace(loss=loss, intercept=intercept))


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
    both = by_class.replace(sample_weight=_weights(40))
    yield Case("both-weights", "sample and class weights multiplied together", both)
    yield Case("mostly-positive", "+1 given to the smaller class", SVCProblem(X, -y, C=0.5))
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


def _intervals() -> Iterator[Case]:
    """No α is free, so b comes from an interval. It excludes 0, and its mirror image too."""
    linear = SVCProblem(*_blobs(33, 20, shift=2.0), C=0.1)
    rbf = SVCProblem(*_blobs(214, 10), C=0.5, kernel=_RBF)
    for name, problem in (("interval", linear), ("interval-rbf", rbf)):
        reveals = "b with no free α, in an interval {} 0"
        yield Case(f"{name}-negative", reveals.format("below"), problem)
        yield Case(f"{name}-positive", reveals.format("above"), problem.replace(y=-problem.y))


def _numerical() -> Iterator[Case]:
    X, y = _blobs(9)
    yield Case("small-C", "nearly every α at its bound", SVCProblem(X, y, C=0.02))
    yield Case("large-C", "slow convergence", SVCProblem(X, y, C=100, kernel=_RBF))
    yield Case("offset", "a penalty on b", SVCProblem((X + 10).round(2), y))
    yield Case("ill-scaled", "hidden standardisation", SVCProblem((X * [0.2, 8]).round(3), y))
    large = SVCProblem((X * 1000).round(), y, C=1e-6)  # C = 1 in other units, so it is no harder.
    yield Case("small-multipliers", "a fixed threshold for what is a support vector", large)
    hostile: dict[str, tuple[str, Matrix, dict[str, Any]]] = {
        "tiny-C": ("an absolute tolerance", X, {"C": 1e-6}),
        "huge-C": ("an iteration limit", X, {"C": 1e6}),
        "huge-offset": ("a float32 kernel", (X + 1000).round(2), {}),
        "huge-offset-rbf": ("distances from norms", (X * 64).round() / 64 + 1e8, {"kernel": _RBF}),
        "very-ill-scaled": ("columns of very different size", (X * [1, 1e4]).round(2), {}),
    }
    for name, (reveals, rows, options) in hostile.items():
        yield Case(name, reveals, SVCProblem(rows, y, **options), stress=True)


def _demanding() -> Iterator[Case]:
    """Enough steps, rows and columns to reach a solver's limits, its cache and its shrinking."""
    steps = "a limit on iterations, and shrinking that is never undone"
    yield from _variants("slow-linear", steps, SVCProblem(*_blobs(22, 80, 5, 0.6), C=30))
    yield Case("slow-rbf", steps, SVCProblem(*_blobs(22, 100, 2, 0.8), C=100, kernel=_RBF))
    X, y = _blobs(16, 600, 3, 1.0)
    rows = "a cache, a buffer or an index that is too small for 600 rows"
    yield from _variants("tall-linear", rows, SVCProblem(X, y, C=0.2))
    yield Case("tall-rbf", rows, SVCProblem(X, y, kernel=_RBF))
    wide = SVCProblem(*_blobs(17, 20, 301, 0.1), C=0.002)
    yield Case("very-wide", "a buffer or an index that is too small for 301 columns", wide)


def _polynomial() -> Iterator[Case]:
    X, y = _blobs(18)
    X = (X - 1).round(2)  # Around the origin, so that γx·z + coef0 takes both signs.
    kernels = {
        "poly-cubic": ("an odd power of a negative number", Polynomial(3, 0.6, 0.4)),
        "poly-homogeneous": ("coef0 = 0", Polynomial(3, 0.4, 0.0)),
        "poly-first-degree": ("degree 1", Polynomial(1, 0.3, 2.0)),
        "poly-quintic": ("a high degree", Polynomial(5, 0.2, 0.8)),
    }
    for name, (reveals, kernel) in kernels.items():
        yield Case(name, reveals, SVCProblem(X, y, C=0.5, kernel=kernel))


def _regression() -> Iterator[Case]:
    X, y = _curve(10)
    plain = SVRProblem(X, y, C=0.5, epsilon=0.2)
    yield from _variants("svr-linear", "C, epsilon, the loss and b", plain)
    yield Case("svr-rbf", "gamma", plain.replace(C=2, kernel=_RBF))
    yield Case("svr-weighted", "weights", plain.replace(sample_weight=_weights(30)))
    yield Case("svr-no-tube", "epsilon = 0", plain.replace(epsilon=0))
    yield Case("svr-wide-tube", "no support vectors", plain.replace(epsilon=10))
    yield Case("svr-poly", "degree, gamma and coef0", plain.replace(kernel=_POLY))
    far = plain.replace(y=(y + 50).round(2), epsilon=10)
    yield Case("svr-interval", "b with no support vector, in an interval above 0", far)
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


def _sparse() -> Iterator[Case]:
    """X is a CSR array. One row is empty, and so are most columns, the last among them."""
    X, y = _blobs(19, 40, 12, 0.8)
    X *= np.random.RandomState(20).rand(40, 12) < 0.35
    X[5] = 0
    spread = np.zeros((40, 400))
    spread[:, 32 * np.arange(12)] = X
    rows = sp.csr_array(spread)
    reveals = "sparse rows of different lengths"
    yield Case("sparse-linear", reveals, SVCProblem(rows, y, C=0.5))
    yield Case("sparse-rbf", reveals, SVCProblem(rows, y, C=2, kernel=RBF(0.15)))
    yield Case("sparse-poly", reveals, SVCProblem(rows, y, C=0.5, kernel=_POLY))
    targets = (X.sum(axis=1) + y).round(2)
    yield Case("sparse-svr", reveals, SVRProblem(rows, targets, C=0.5, epsilon=0.2))


def _other_labels() -> Iterator[Case]:
    """The label that sorts last has sign +1."""
    X, y = _blobs(21)
    labels: dict[str, tuple[str, tuple[Any, Any]]] = {
        "labels-0-1": ("labels used as signs", (0, 1)),
        "labels-1-2": ("+1 given to label 1, or to any label above 0", (1, 2)),
        "labels-2-10": ("labels sorted as text", (2, 10)),
        "labels-text": ("labels that are not numbers", ("ham", "spam")),
    }
    for name, (reveals, (first, second)) in labels.items():
        yield Case(name, reveals, SVCProblem(X, np.where(y > 0, second, first), C=0.5))
    by_class = SVCProblem(X, np.where(y > 0, 7, 3), kernel=_RBF, class_weight={3: 0.5, 7: 3})
    yield Case("labels-weighted", "class weights looked up by sign, not by label", by_class)


def _several_classes() -> Iterator[Case]:
    """The labels have gaps, and neither their first rows nor their texts are in sorted order."""
    codes = np.resize([2, 0, 1, 2, 3, 0, 2], 48)
    centres = np.array([[0, 0], [2, 0], [0, 2], [2, 2]])
    X = (np.random.RandomState(23).randn(48, 2) + centres[codes]).round(2)
    y, three = np.array([1, 2, 5, 10])[codes], codes < 3
    by_class = {1: 0.5, 2: 3, 5: 1, 10: 2}
    for scheme, suffix in zip(SCHEMES, ("", "-rest"), strict=True):
        few = MulticlassProblem(X[three], y[three], scheme=scheme, C=0.5)
        four = MulticlassProblem(X, y, scheme=scheme, C=2, kernel=_RBF)
        yield from _variants(f"three-classes{suffix}", "each part's rows and its sign", few)
        yield Case(f"four-classes{suffix}", "the order of the classes and of the parts", four)
        weighted = four.replace(sample_weight=_weights(48), class_weight=by_class)
        yield Case(f"four-classes{suffix}-weighted", "weights that follow their rows", weighted)
