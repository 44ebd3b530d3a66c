import json
import math

import cvxpy as cp
import numpy as np
import pytest
from cases import FEASIBLE_CASES, MODELS, blobs, case_name, floats, problem_of, random_problem
from peers import optimum_by_piqp

from cvxsvm import NotCertifiedError, SVCProblem, compare, dual, primal, solve
from cvxsvm.formulations import formulation, statements
from cvxsvm.problems import QP, StandardForm
from cvxsvm.problems.losses import LOSSES


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(5))
def test_each_statement_solved_by_clarabel_has_the_textbook_optimum(model, seed):
    problem = random_problem(seed, model, n=20)
    optimum = optimum_by_piqp(problem)
    for statement in (primal, dual):
        value = statement(problem).cvxpy_problem.solve(cp.CLARABEL)
        assert value == pytest.approx(optimum, rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("seed", "n"), [(0, 40), (1, 40), (2, 40), (3, 40), (4, 300), (5, 300)])
def test_the_two_sides_agree(model, seed, n):
    comparison = compare(random_problem(seed, model, n=n))
    assert comparison.agree
    assert (comparison.primal.stats.statement, comparison.dual.stats.statement) == (
        "primal",
        "dual",
    )
    assert comparison.w_distance <= 1e-5
    assert json.loads(json.dumps(comparison.to_dict(), allow_nan=False))["agree"] is True


@pytest.mark.parametrize("case", FEASIBLE_CASES, ids=case_name)
def test_each_sides_b_lies_in_the_exact_interval(case):
    comparison = compare(problem_of(case))
    low, high = floats(case["expect"]["b_interval"])
    assert comparison.agree
    assert low - 1e-9 <= comparison.primal.b <= high + 1e-9
    assert low - 1e-9 <= comparison.dual.b <= high + 1e-9


def test_different_intercepts_are_explained():
    comparison = compare(SVCProblem([[-2], [-1], [1], [4]], [-1, -1, 1, 1], C=0.01))
    assert comparison.primal.b != pytest.approx(comparison.dual.b)
    assert "The two b differ and both are right" in str(comparison)


def test_a_hard_margin_is_compared_too():
    assert compare(SVCProblem(*blobs(0, 30, 2, shift=5), C=math.inf)).agree


def on_program(**changes):
    def plant(state):
        def faulty(program, *args, **kwargs):
            changed = {name: change(getattr(program, name)) for name, change in changes.items()}
            own = {
                name: getattr(program, name) for name in ("signs", "targets", "C", "rhs", "loss")
            }
            return state(QP(**own | changed), *args, **kwargs)

        return faulty

    return plant


def on_statement(change):
    def plant(state):
        def faulty(*args, **kwargs):
            right = state(*args, **kwargs)
            objective, constraints = change(right.cvxpy_problem.objective, dict(right.constraints))
            return statements.Statement.of(objective, constraints)

        return faulty

    return plant


def without_last_constraint(objective, constraints):
    constraints.popitem()
    return objective, constraints


def with_a_needless_constraint(objective, constraints):
    variable = max(objective.variables(), key=lambda variable: variable.size)
    return objective, constraints | {"extra": variable <= 0.1}


FAULTS = {
    "C doubled": on_program(C=lambda costs: 2 * costs),
    "C off by a thousandth": on_program(C=lambda costs: 0.999 * costs),
    "margin off by a thousandth": on_program(targets=lambda targets: 1.001 * targets),
    "no intercept": on_program(rhs=lambda totals: totals[:0]),
    "squared loss": on_program(loss=lambda loss: LOSSES["squared_hinge"]),
    "labels flipped in one row": on_program(signs=lambda s: s * np.r_[-1, np.ones(s.size - 1)]),
    "objective halved": on_statement(lambda objective, rest: (objective / 2, rest)),
    "constraint dropped": on_statement(without_last_constraint),
    "constraint added": on_statement(with_a_needless_constraint),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("side", [primal, dual])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_refinement_cannot_hide_a_fault_in_a_statement(fault, side, kernel, monkeypatch):
    X, y = blobs(1, 40, 2)
    X[0] *= -1  # The row whose label one fault flips must matter.
    problem = SVCProblem(X + 1, y, kernel=kernel)
    name = f"state_{side.__name__}"
    faulty = FAULTS[fault](getattr(statements, name))
    monkeypatch.setattr(statements, name, faulty)
    monkeypatch.setattr(formulation, name, faulty)

    comparison = compare(problem)
    assert not comparison.agree
    assert f"does not solve the {side.__name__} as stated" in " ".join(str(comparison).split())
    with pytest.raises(NotCertifiedError, match="as stated"):
        solve(side(problem))


@pytest.mark.parametrize("seed", range(3))
def test_the_general_statements_are_the_plain_ones_on_c_svc(seed):
    X, y = blobs(seed, 15, 3)
    K, generator = X @ X.T, np.random.default_rng(seed)
    form = SVCProblem(X, y, C=0.7).form
    for plain, general in (
        (statements.plain_primal(X, y, 0.7), statements.state_primal(form, X).cvxpy_problem),
        (statements.plain_dual(K, y, 0.7), statements.state_dual(form, K).cvxpy_problem),
    ):
        values = {shape: generator.normal(size=shape) for shape in [(), (3,), (15,)]}
        for variable in plain.variables() + general.variables():
            variable.value = values[variable.shape]
        assert type(plain.objective) is type(general.objective)
        assert plain.objective.value == pytest.approx(general.objective.value, rel=1e-13)
        for one, other in zip(plain.constraints, general.constraints, strict=True):
            assert type(one) is type(other)
            assert one.expr.value == pytest.approx(other.expr.value, rel=1e-13)


def test_an_equality_typed_as_an_inequality_is_found(monkeypatch):
    def relaxed(objective, constraints):
        return objective, constraints | {"balance": constraints["balance"].expr <= 0}

    faulty = on_statement(relaxed)(statements.state_dual)
    monkeypatch.setattr(statements, "state_dual", faulty)
    monkeypatch.setattr(formulation, "state_dual", faulty)
    X, y = blobs(1, 40, 2)
    comparison = compare(SVCProblem(X + 3, y))  # Its b is negative, which the inequality forbids.
    assert not comparison.agree
    assert "the multiplier of the balance inequality is negative" in comparison.faults[0]


FORM_FAULTS = {
    "weights dropped": lambda form: {"weights": np.ones(form["rows"].size)},
    "C halved": lambda form: {"factors": tuple(it / 2 for it in form["factors"])},
    "targets moved": lambda form: {"levels": form["levels"] + 0.01 * form["signs"] * form["rows"]},
    "sums changed": lambda form: {"exact_rhs": tuple(it * 3 / 4 for it in form["exact_rhs"] if it)},
}


@pytest.mark.parametrize("fault", FORM_FAULTS)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_fault_in_the_shared_standard_form_is_found(fault, model, kernel, monkeypatch):
    monkeypatch.setattr(
        "cvxsvm.problems.base.StandardForm",
        lambda **form: StandardForm(**form | FORM_FAULTS[fault](form)),
    )
    settings = {"intercept": "free"} if model in ("svc", "svr") else {"nu": 0.3}
    weights = np.resize([1.0, 2.0, 1.5], 40)
    comparison = compare(random_problem(2, model, kernel=kernel, sample_weight=weights, **settings))
    assert not comparison.agree
    assert "textbook" in comparison.faults[0]
