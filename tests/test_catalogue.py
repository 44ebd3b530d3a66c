"""The catalogue is itself tested: it must reveal each bug of a realistic solver."""

import inspect
import re

import faulty_smo
import numpy as np
import pytest
import scipy.sparse as sp
from faulty_smo import Solver
from planted import interior_point, libsvm, libsvm_model

import cvxsvm
from cvxsvm import check, testing
from cvxsvm.checking import verdict

DEFAULT = testing.catalogue()

# For each problem, bugs that it reveals. Most are revealed by many others too.
IN_THE_DEFAULT_SELECTION = {
    "two-rows": [
        *("support is in the solver's own order", "support counts from 1", "coef lacks its sign"),
        *("the first row's class is +1", "the last row is never chosen", "b is LIBSVM's rho"),
        *("the first row is never chosen", "the last column is left out"),
    ],
    "overlap-linear": [
        *("C is divided by the number of rows", "only one of a pair is clipped"),
        *("b averages all support vectors", "columns are standardised"),
    ],
    "overlap-rbf": ["gamma is always 1/d", "the distance is not squared", "the exponent is halved"],
    "wide": [
        *("multipliers under 1e-3 are dropped", "coef is saved to three decimals"),
        *("columns past a multiple of 4 are left out", "the tolerance is 0.05"),
    ],
    "very-wide": ["there is room for 64 columns"],
    "many-rows": ["the distance skips entries that are 0 in either row"],
    "mostly-positive": ["the smaller class is +1"],
    "weighted": [
        *("sample weights are ignored", "sample weights are scaled to a mean of 1"),
        *("sample weights are rounded up", "a pair is clipped by one row's bound"),
        "free means under C, whatever the weight",
    ],
    "class-weights": ["class weights are swapped"],
    "both-weights": ["class weights replace sample weights"],
    "burges-crisp-interval": ["b is NaN when no support vector is free"],
    "burges-crisp-zero-w": ["rows with k(x, x) = 0 are skipped"],
    "duplicate-rows": ["repeated rows are dropped", "b averages the two classes' means"],
    "conflicting-rows": ["it stops at a pair with no curvature"],
    "interval-negative": [
        *("b is 0 when no support vector is free", "the interval of b is sought from 0 upwards"),
        "the interval of b comes from support vectors alone",
    ],
    "interval-rbf-positive": [
        "the interval of b is sought from 0 downwards",
        "b averages all support vectors when none is free",
        "b has the wrong sign when no support vector is free",
    ],
    "small-multipliers": ["multipliers under 1e-5 are dropped", "it stops at a step under 1e-5"],
    "slow-linear": [
        *("it stops after 1,000 steps", "it stops after 20 steps a row"),
        *("shrunk rows are never looked at again", "the slopes of shrunk rows go stale"),
    ],
    "tall-linear": [
        *("row numbers are held in a byte", "there is room for 512 rows"),
        *(
            "the cache takes any full slot for a hit",
            "the cache keeps the number of an evicted row",
        ),
    ],
}
BEHIND_FILTERS = {
    "overlap-linear-squared": ["the squared loss is halved"],
    "overlap-poly": ["gamma multiplies coef0 too"],
    "poly-cubic": [
        *("the degree is always 2", "coef0 is always 1", "the power loses a negative base's sign"),
    ],
    "poly-homogeneous": ["coef0 = 0 is taken for not given"],
    "poly-quintic": ["the degree is at most 3"],
    "svr-linear": ["epsilon is the tube's whole width"],
    "svr-no-tube": ["epsilon = 0 is taken for not given"],
    "svr-interval": ["b is 0 when the tube holds every row"],
    "svr-large-units": ["C is at most 1000"],
    "one-class-weighted": ["nu times n is rounded down", "nu counts rows, not weights"],
    "labels-0-1": ["labels are used as signs"],
    "labels-1-2": ["label 1 is always the positive class", "any label above 0 is positive"],
    "labels-2-10": ["labels are sorted as text"],
    "three-classes": ["a pair's first class is +1", "support counts the rows of the pair"],
    "four-classes": ["classes are sorted as text", "pairs run by their second class"],
    "four-classes-weighted": ["a pair takes the first rows' weights"],
    "three-classes-rest": ["the rest is +1"],
    "sparse-linear": [
        *("sparse values are paired by position", "sparse columns are held in a byte"),
        *("sparse values are all taken for 1", "an empty sparse row repeats the one before"),
    ],
}
# These change the way to the optimum, or which optimum is found.
HARMLESS = ["first-order pairs", "it never shrinks", "b is the lower end of its interval"]

SCHEMES = ["one-vs-one", "one-vs-rest"]
OTHER_FORMS = {"multiclass": SCHEMES, "sparse": True, "labels": ["signs", "numbers", "text"]}
ALL = testing.catalogue(everything=True, **OTHER_FORMS)
REVEALED = IN_THE_DEFAULT_SELECTION | BEHIND_FILTERS


def test_every_switch_of_the_solver_is_accounted_for():
    switches = set(re.findall(r'bug [=!]= "([^"]+)"', inspect.getsource(faulty_smo)))
    assert switches == {*HARMLESS, *(bug for bugs in REVEALED.values() for bug in bugs)}
    assert IN_THE_DEFAULT_SELECTION.keys() <= DEFAULT.keys()
    assert sum(map(len, IN_THE_DEFAULT_SELECTION.values())) >= 30


@pytest.mark.parametrize("name", REVEALED)
def test_the_catalogue_reveals_each_bug(name, monkeypatch):
    monkeypatch.setattr(verdict, "diagnose", lambda case: ())  # The search for a cause is slow.
    monkeypatch.setattr(faulty_smo, "_MOST_STEPS", 5000)  # Some bugs make it cycle.
    problem = ALL[name]
    assert check(problem, Solver()(problem))
    verdicts = {bug: check(problem, Solver(bug)(problem)).verdict for bug in REVEALED[name]}
    assert verdicts == dict.fromkeys(REVEALED[name], "fail")


@pytest.mark.parametrize("switch", [None, *HARMLESS])
def test_a_solver_that_reaches_an_optimum_passes(switch):
    assert testing.run_suite(Solver(switch), quiet=True).failures == {}


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_each_default_kernel_has_the_demanding_problems(kernel):
    def named(start):
        return [p for n, p in testing.catalogue(kernels=kernel).items() if n.startswith(start)]

    (slow,), (tall,), solver = named("slow"), named("tall"), Solver()
    assert libsvm_model(slow).n_iter_ > 1000
    solver(tall)
    assert len(solver.rows_used) > solver.cache_rows
    ends = [cvxsvm.analyze_uniqueness(problem).b_interval for problem in named("interval")]
    (a, b), (c, d) = ends
    assert a + 0.03 < b < -0.2
    assert 0.2 < c < d - 0.03


def test_the_filter_on_labels_leaves_out_only_two_class_problems():
    chosen = testing.catalogue(labels="numbers", multiclass=True, models=["svc", "svr"])
    assert {"labels-0-1", "three-classes", "svr-linear"} <= chosen.keys()
    assert "overlap-linear" not in chosen


def test_other_forms_of_data_come_only_when_asked_for():
    for problem in testing.catalogue(everything=True).values():
        assert isinstance(problem, cvxsvm.Problem)
        assert not sp.issparse(problem.X)
        assert np.array_equal(getattr(problem, "classes", [-1, 1]), [-1, 1])


def test_an_interior_point_method_passes_the_problems_of_several_classes():
    def solver(problem):
        return [interior_point(part.problem) for part in problem.parts]

    problems = {name: it for name, it in ALL.items() if isinstance(it, cvxsvm.MulticlassProblem)}
    assert {problem.scheme for problem in problems.values()} == set(SCHEMES)
    assert testing.run_suite(solver, problems, quiet=True).failures == {}


def test_libsvm_passes_the_polynomial_kernels_and_the_other_forms():
    others = testing.catalogue(sparse=True, labels=OTHER_FORMS["labels"]).keys() - DEFAULT.keys()
    problems = {name: ALL[name] for name in others} | testing.catalogue(kernels="poly")
    assert testing.run_suite(libsvm, problems, quiet=True).failures == {}
