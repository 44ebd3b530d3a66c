import json
import pickle
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from cases import (
    FEASIBLE_CASES,
    MODELS,
    blobs,
    case_name,
    floats,
    problem_of,
    random_problem,
    tied_problem,
)
from numpy.testing import assert_allclose

import cvxsvm
from cvxsvm import SVCProblem, analyze_uniqueness, certify, solve
from cvxsvm.certificate import guesses
from cvxsvm.kernels import RBF
from cvxsvm.uniqueness import burges_crisp, proofs
from cvxsvm.uniqueness.burges_crisp import conditions


@pytest.mark.parametrize("case", FEASIBLE_CASES, ids=case_name)
def test_known_cases_are_proved_and_right(case):
    problem, expected = problem_of(case), case["expect"]
    found = analyze_uniqueness(solve(problem))
    assert found.proved
    for verdict in ("b_unique", "dual_unique", "w_is_zero"):
        assert getattr(found, verdict) is expected[verdict]
    assert_allclose(found.b_interval, floats(expected["b_interval"]), atol=1e-9)
    assert_allclose(found.alpha_ranges, floats(expected["alpha_ranges"]), atol=1e-9)
    assert (found.witness is None) == (found.case == "unique")
    if found.witness is not None:
        assert certify(problem, found.witness).meets(1e-10)
        change = np.append(found.witness.coef - found.solution.coef, found.witness.b)
        assert np.abs(change - np.eye(change.size)[-1] * found.solution.b).max() > 1e-8
    json.dumps(found.to_dict(), allow_nan=False)


def test_two_columns_of_points_have_many_multipliers():
    X = [[1, -1], [1, 0], [1, 1], [-1, -1], [-1, 0], [-1, 1], [5, 0]]
    found = analyze_uniqueness(SVCProblem(X, [1, 1, 1, -1, -1, -1, 1], C=10))
    assert found.case == "dual_face"
    assert list(found.support_kinds) == ["optional"] * 6 + ["never"]
    assert found.burges_crisp == ()


def test_an_interval_of_intercepts_names_both_conditions():
    found = analyze_uniqueness(SVCProblem([[-2], [-1], [1], [4]], [-1, -1, 1, 1], C=0.01))
    assert found.case == "b_interval"
    assert_allclose(found.b_interval, [-0.84, 0.68])
    assert found.burges_crisp == ("b can increase", "b can decrease")
    assert set(found.support_kinds) == {"essential"}
    assert "Burges–Crisp" in str(found)


def test_weights_that_balance_only_to_rounding_give_a_nearly_flat_stretch():
    # 0.1 + 0.2 exceeds 0.3 as fractions, so b is unique; but no float solver can tell.
    problem = SVCProblem([[-1], [1], [1]], [-1, 1, 1], C=0.5, sample_weight=[0.3, 0.1, 0.2])
    found = analyze_uniqueness(problem)
    assert (found.b_unique, found.proved) == (True, True)
    assert_allclose(found.b_interval, [0.7, 0.7])
    assert_allclose(found.b_near_interval, [-0.7, 0.7], atol=1e-8)
    assert "nearly flat" in str(found)


def test_balanced_class_weights_balance_exactly():
    X, y = blobs(0, 700, 2)
    keep = (y > 0) | (np.arange(700) < 222)
    problem = SVCProblem(X[keep], y[keep], C=1e-4, class_weight="balanced", kernel="rbf")
    found = analyze_uniqueness(problem)
    assert (found.case, found.proved) == ("b_interval", True)


@pytest.mark.parametrize("kernel", ["linear", RBF(0.5)], ids=str)
def test_repeating_every_row_frees_the_margin_rows_alone(kernel):
    X, y = blobs(1, 600, 5)
    single = analyze_uniqueness(SVCProblem(X, y, C=2, kernel=kernel))
    double = analyze_uniqueness(SVCProblem(np.tile(X, (2, 1)), np.tile(y, 2), kernel=kernel))
    assert (single.case, single.proved) == ("unique", True)
    assert (double.case, double.proved) == ("dual_face", True)
    alpha = np.tile(single.solution.alpha, 2)
    expected = np.column_stack([np.maximum(alpha - 1, 0), np.minimum(alpha, 1)])
    assert_allclose(double.alpha_ranges, expected, atol=1e-7)
    assert certify(double.solution.problem, double.witness).meets(1e-10)


def test_a_singular_looking_gaussian_still_has_one_dual():
    X, y = blobs(2, 300, 1)
    assert np.linalg.matrix_rank(RBF(0.1)(X, X)) < 20
    found = analyze_uniqueness(SVCProblem(X, y, kernel=RBF(0.1)))
    assert found.dual_unique is True
    assert found.findings["dual_unique"].proved


def test_exact_ties_among_thousands_of_rows_are_proved():
    X = np.column_stack([np.tile([1.0, -1.0], 1500), np.random.default_rng(0).normal(size=3000)])
    found = analyze_uniqueness(
        SVCProblem(X, X[:, 0])
    )  # Two long rows of points, all on the margin.
    assert (found.case, found.proved) == ("dual_face", True)
    assert certify(found.solution.problem, found.witness).meets(1e-10)


def test_a_verdict_that_is_not_proved_is_none_and_says_how_it_leans(monkeypatch):
    monkeypatch.setattr("cvxsvm.uniqueness.proofs._OPERATIONS", 0)
    X = np.column_stack([np.tile([1.0, -1.0], 15), np.random.default_rng(0).normal(size=30)])
    found = analyze_uniqueness(SVCProblem(X, X[:, 0]))
    assert (found.b_unique, found.dual_unique, found.proved) == (None, None, False)
    assert "leans to not unique" in " ".join(str(found).split())


def test_a_rough_solution_is_solved_again_before_it_is_judged():
    problem = SVCProblem(*blobs(8, 200, 5), C=100)
    found = analyze_uniqueness(solve(problem, refine=False))
    assert found.solution.certificate.meets(1e-10)
    assert found.case == "unique"


def test_nu_at_its_limit_has_margins_without_end():
    X = np.random.RandomState(11).randn(20, 2)
    X[:4] += 2
    found = analyze_uniqueness(cvxsvm.NuSVCProblem(X, [1] * 4 + [-1] * 16, nu=0.4))
    assert found.b_unique is False
    assert (found.w_factors[0], found.b_interval[1]) == (0, -1)  # As ρ grows, f/ρ tends to −1.
    assert certify(found.solution.problem, found.witness).meets(1e-10)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(6))
def test_ordinary_problems_are_proved(model, seed):
    found = analyze_uniqueness(random_problem(seed, model))
    # With ε = 0 the two sides of a ν-SVR's tube coincide: a tie that only fractions can prove.
    tied = found.solution.epsilon == pytest.approx(0) and found.solution.w is None
    assert found.proved or tied
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_only_solutions_and_problems_are_taken():
    with pytest.raises(cvxsvm.InvalidProblemError, match="not Answer"):
        analyze_uniqueness(cvxsvm.Answer(w=[1.0]))


@pytest.mark.parametrize(("b", "holding"), [(-0.84, "b can increase"), (0.68, "b can decrease")])
def test_at_each_end_of_the_interval_one_condition_holds(b, holding):
    solution = solve(SVCProblem([[-2], [-1], [1], [4]], [-1, -1, 1, 1], C=0.01))
    at_end = replace(solution, answer=replace(solution.answer, b=b))
    assert analyze_uniqueness(at_end).burges_crisp == (holding,)


def test_the_sums_of_the_conditions_are_exact():
    # w = 1 and b = 0: the rows at ±1 are on the margin, and those at ±¼ inside it.
    X, weights = [[-1], [-0.25], [0.25], [1], [3]], [3, 0.1, 0.2, 5, 7]
    found = analyze_uniqueness(SVCProblem(X, [0, 0, 1, 1, 1], sample_weight=weights))
    tenth, fifth = Fraction(0.1), Fraction(0.2)
    assert [tuple(vars(it).values()) for it in found.conditions] == [
        ("b can increase", 3 + tenth, fifth),
        ("b can decrease", 5 + fifth, tenth),
    ]
    assert "is 3.1 over class −1 on or inside the margin, and 0.2" in " ".join(str(found).split())


def test_a_margin_that_floats_cannot_resolve_is_proved_with_more_bits():
    rows = np.linspace(0, 1, 40)[:, None]
    found = analyze_uniqueness(SVCProblem(rows, np.arange(40) % 3 == 1, kernel=RBF(0.01)))
    assert found.solution.certificate.local_bound is None
    assert (found.case, found.proved) == ("unique", True)


def test_what_only_the_shift_of_a_matrix_makes_true_is_not_said():
    X = np.random.default_rng(0).normal(size=(3, 2))
    X = np.vstack([X, (X[0] + X[1]) / 2, (X[0] + X[2]) / 2])  # Dependent, but for rounding.
    K = (X @ X.T).astype(np.float32)
    many = analyze_uniqueness(cvxsvm.SVRProblem(K, X[:, 0], epsilon=0, C=99, kernel="precomputed"))
    assert many.solution.certificate.shift > 0
    assert many.dual_unique is None
    X, y = blobs(0, 40, 2, shift=0.0)
    y = np.abs(X).max(axis=1) < 0.5  # A few rows in the middle of the others.
    assert analyze_uniqueness(SVCProblem(X, y)).w_is_zero is True
    assert (
        analyze_uniqueness(
            SVCProblem((X @ X.T).astype(np.float32), y, kernel="precomputed")
        ).w_is_zero
        is None
    )


@pytest.mark.parametrize("seed", range(60))
def test_a_strictly_definite_kernel_has_the_verdicts_of_its_exact_twin(seed):
    # So narrow a Gaussian is 1 on equal points and below 1e-400 elsewhere. It breaks exact ties,
    # so only what does not rest on those is compared.
    generator = np.random.default_rng(seed)
    points, y = generator.integers(0, 4, 6), np.append([0, 1], generator.integers(0, 2, 4))
    C = generator.choice([0.1, 0.7, 9])
    found = analyze_uniqueness(SVCProblem(points[:, None], y, C=C, kernel=RBF(1000.0)))
    twin = cvxsvm.solve_exact(SVCProblem(np.eye(4)[points], y, C=C))
    assert found.w_is_zero in (None, not any(twin.w))
    assert found.dual_unique in (None, all(low == high for low, high in twin.alpha_ranges))


@pytest.mark.parametrize(
    "seeds", [range(start, start + 100) for start in range(0, 600, 100)], ids=str
)
def test_each_proof_alone_is_right_for_exact_and_rough_answers(seeds, monkeypatch):
    some = solve(SVCProblem([[0], [1]], [0, 1]))
    monkeypatch.setattr(guesses, "is_nearly_optimal", lambda _: True)
    for seed in seeds:
        problem, generator = tied_problem(seed), np.random.default_rng(seed)
        if problem.form.hard or problem.form.gram.shift:
            continue
        exact = cvxsvm.solve_exact(problem)
        truth = {
            "b_unique": np.array_equal(*exact.optimum.offset_ranges.T),
            "dual_unique": all(low == high for low, high in exact.alpha_ranges),
            "w_is_zero": exact.optimum.w_is_zero,
        }
        for size in (0, 1e-9, 0.01):
            noise = size * generator.normal(size=len(exact.coef))
            answer = replace(exact.answer, coef=exact.answer.coef + noise, w=None, exact=None)
            solution = replace(some, problem=problem, answer=answer)
            for proof in proofs.PROOFS[: 3 if size else 4]:
                with np.errstate(all="ignore"):
                    found = {question: it.value for question, it in proof(solution).items()}
                assert found.items() <= truth.items(), (seed, size, proof.__name__)


def test_the_linear_term_of_a_one_class_model_enters_both_conditions():
    form = cvxsvm.OneClassProblem([[1], [2], [3], [4]], nu=0.5).form
    found = conditions(form, np.array([1, 0, -1, -1]))  # e = 2.
    assert [(it.on_or_inside, it.strictly_inside) for it in found] == [(2, 1), (0, 0)]


def test_targets_that_just_fit_the_tube_leave_one_b():
    found = analyze_uniqueness(cvxsvm.SVRProblem([[0], [0]], [-1, 1], epsilon=1))
    assert (found.b_unique, found.b_interval) == (True, (0, 0))


@pytest.mark.parametrize(
    "problem",
    [
        cvxsvm.OneClassProblem([[1], [2], [3]], nu=0.5, sample_weight=[2, 1, 3]),
        SVCProblem([[-1], [1], [2]], [0, 1, 1], C=0.01, class_weight={0: 2, 1: 1}),
    ],
)
def test_unequal_bounds_can_balance(problem):
    assert analyze_uniqueness(problem).b_unique is False


def test_a_gaussian_has_w_zero_if_every_point_has_both_labels():
    solution = solve(SVCProblem([[0], [0], [1], [1]], [0, 1, 0, 1], kernel=RBF(1.0)))
    rough = replace(solution, answer=cvxsvm.Answer(coef=[-0.9, 1, -1, 0.9], b=0))
    assert "w_is_zero" not in proofs.by_enclosure(rough)


def test_unequal_class_bounds_are_not_taken_to_leave_a_free_multiplier():
    # No model has unequal factors and e ≠ 0. Here e = 3 − 2, so every α can be at its bound.
    problem = SVCProblem([[-1], [1]], [0, 1], class_weight={0: 2, 1: 3})
    form = replace(problem.form, exact_rhs=(Fraction(1),))
    assert not proofs._must_have_free(form, 0)


def test_an_intercept_that_is_not_in_a_flat_stretch_gives_no_sides(monkeypatch):
    # b = 0 is unique. At b = ½ no row is on the margin, but neither condition holds.
    monkeypatch.setattr(burges_crisp, "middle", lambda *_: 0.5)
    found = solve(SVCProblem([[-1], [1], [3]], [0, 1, 1], C=10)).certificate.optimal_set
    assert burges_crisp.sides_between_breakpoints(found) is None
