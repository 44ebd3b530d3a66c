"""`check` on changed problems."""

import cvxpy as cp
import numpy as np
import pytest
from cases import MODELS, blobs, random_problem

import cvxsvm
from cvxsvm import Answer, SVCProblem, check, dual, primal, solve

X, Y = blobs(3, 60, 3)
PROBLEM = SVCProblem(X, Y)


def code(report):
    return report.verdict, report.causes[0].code


def repeated_column():
    stated = primal(SVCProblem(np.hstack([X, X[:, :1]]), Y))
    changed = stated.with_penalty(cp.norm1(stated.w))
    best = solve(changed)
    total = best.w[0] + best.w[3]
    return changed, lambda share: Answer(
        w=[share * total, *best.w[1:3], (1 - share) * total], b=best.b
    )


def test_any_optimal_w_passes_and_the_same_f_is_not_enough():
    changed, split = repeated_column()
    for share in (0, 0.3, 1):
        report = check(changed, split(share), strict=True)
        assert report.ok
        assert report.f_error < 1e-9
    assert check(changed, split(1.08)).verdict == "fail"  # By its objective alone.
    assert check(changed, split(3)).verdict == "fail"


def test_without_a_proof_another_optimum_is_undecided(monkeypatch):
    changed, split = repeated_column()
    monkeypatch.setattr("cvxsvm.solver.modified.solve.MOST_ENTRIES", 0)
    assert {check(changed, split(share)).verdict for share in (0, 1)} == {"undecided"}
    assert check(changed, split(3)).verdict == "fail"
    assert "not proved" in check(changed, solve(changed)).notes[0]


def test_the_causes():
    stated = primal(PROBLEM)
    changed = stated.subject_to(stated.w[0] <= 0.1)
    best = solve(changed)
    assert code(check(changed, solve(PROBLEM))) == ("fail", "change_ignored")
    assert code(check(changed, Answer(w=best.w, b=best.b + 1))) == ("fail", "wrong_intercept")
    assert code(check(changed, Answer(w=best.w / 2, b=best.b))) == ("fail", "not_converged")
    for wrong in (Answer(w=best.w[:2]), Answer(w=best.w * np.nan), Answer(b=1)):
        assert code(check(changed, wrong)) == ("fail", "infeasible")
    assert code(check(changed.subject_to(stated.w >= 1), best)) == ("fail", "infeasible")
    assert "b was not tested" in check(changed, Answer(w=best.w)).notes[0]
    assert not check(changed, Answer(w=best.w), strict=True).ok


def test_a_broken_constraint_fails_though_f_and_w_are_close():
    stated = primal(SVCProblem(X * [1, 1, 1e-3], Y))
    changed = stated.subject_to(stated.w[2] <= 0)
    best = solve(changed)
    report = check(changed, Answer(w=best.w + np.array([0, 0, 0.02]), b=best.b))
    assert [it.verdict for it in report.measures] == ["pass", "pass", "fail"]
    assert report.measures[2].value == np.inf


def test_a_far_point_that_a_change_names_is_tested():
    stated = primal(problem := PROBLEM.replace(kernel="rbf", C=100))
    plain = solve(problem)
    changed = stated.subject_to(stated.decision([[30, 30, 30]]) >= plain.b + 0.05)
    assert check(changed, solve(changed)).ok
    assert check(changed, plain).verdict == "fail"


def test_gap_tol_judges_the_objective():
    stated = primal(PROBLEM)
    changed = stated.plus(cp.norm1(stated.w))
    best = solve(changed)
    w = 1.2 * best.w
    objective = w @ w / 2 + np.abs(w).sum() + np.maximum(1 - Y * (X @ w + best.b), 0).sum()
    excess = objective / best.objective - 1
    assert check(changed, Answer(w=w, b=best.b), gap_tol=1.001 * excess).ok
    assert not check(changed, Answer(w=w, b=best.b), gap_tol=0.999 * excess).ok


@pytest.mark.parametrize("side", [primal, dual])
def test_any_optimal_b_passes(side):
    changed = side(SVCProblem([[-1], [1]], [0, 1], C=0.25)).plus(0)  # b fills [−½, ½].
    verdicts = [check(changed, Answer(alpha=[0.25, 0.25], b=b)).ok for b in (-0.6, -0.5, 0.4, 0.6)]
    assert verdicts == [False, True, True, False]


@pytest.mark.parametrize("model", [it for it in MODELS if it != "nu-svc"])
@pytest.mark.parametrize("side", [primal, dual])
@pytest.mark.parametrize("seed", range(3))
def test_after_an_idle_change_the_plain_optimum_passes(model, side, seed):
    plain = solve(problem := random_problem(seed, model))
    changed = side(problem).plus(0)
    assert check(side(problem), plain).ok
    assert check(changed, plain).ok
    assert not check(changed, Answer(coef=1.2 * plain.coef, b=plain.b)).ok


def test_a_cone_has_no_proved_optimum_and_so_no_pass():
    stated = primal(PROBLEM)
    changed = stated.subject_to(cp.norm2(stated.w) <= 0.5)
    best = solve(changed)
    report = check(changed, Answer(w=best.w.round(5), b=best.b))
    assert (report.verdict, report.ok) == ("undecided", False)
    assert "meets every mark" in report.notes[-1]
    assert code(check(changed, Answer(w=1.05 * best.w, b=best.b))) == ("fail", "infeasible")


def test_the_other_tools_say_where_a_changed_problem_goes():
    changed = primal(PROBLEM).plus(0)
    with pytest.raises(cvxsvm.InvalidProblemError, match="proved by solve"):
        cvxsvm.compare(changed)


def test_a_solution_in_other_coordinates_is_refused():
    stated = primal(PROBLEM.replace(kernel="rbf"))
    first, second = (stated.subject_to(stated.decision([it]) <= -3) for it in 30 * np.eye(2, 3))
    with pytest.raises(cvxsvm.InvalidProblemError, match="other points"):
        check(first, solve(second))


@pytest.mark.parametrize("size", [1e-6, 1, 1e9])
def test_the_scale_of_w_excuses_no_broken_constraint(size):
    stated = primal(SVCProblem(X[:24] * [1, 1, -1] * size, Y[:24], C=1 / size**2))
    changed, ignored = stated.subject_to(stated.w >= 0), solve(stated.problem)
    best = solve(changed)
    assert check(changed, Answer(w=best.w * (1 + 1e-8), b=best.b), gap_tol=1e-6).ok
    assert check(changed, Answer(w=ignored.w, b=ignored.b), gap_tol=1e-6).verdict == "fail"
    assert check(changed, Answer(w=best.w - [0, 0, 0.003 / size], b=best.b)).verdict == "fail"


def test_a_regressions_coef_may_be_split_in_any_way():
    stated = dual(cvxsvm.SVRProblem(X[:20], X[:20, 0] + X[:20, 1] ** 2))
    best = solve(changed := stated.subject_to(stated.alpha >= 0.05))
    assert check(changed, Answer(coef=best.value(stated.coef), b=best.b), strict=True).ok


def test_an_objective_that_is_found_only_in_floats_gives_no_pass(monkeypatch):
    stated = primal(PROBLEM)
    best = solve(changed := stated.plus(cp.norm1(stated.w)))
    answer = Answer(w=1.003 * best.w, b=best.b)  # Too far for the optimum itself to be close by.
    assert check(changed, answer).ok
    monkeypatch.setattr("cvxsvm.checking.changed._reference", lambda _: best)
    monkeypatch.setattr("cvxsvm.solver.modified.solve.MOST_ENTRIES", 0)
    report = check(changed, answer)
    assert report.verdict == "undecided"
    assert "The best model nearby is not proved" in report.notes[0]


def test_decision_values_are_judged_alone_and_beside_w():
    changed, split = repeated_column()
    given = split(0.3).parts()
    f = changed.problem.X @ given["w"] + given["b"]
    for parts in ({}, given, {"w": given["w"]}):
        assert check(changed, Answer(**parts, decision=f)).ok
        assert check(changed, Answer(**parts, decision=f + 0.05)).verdict == "fail"
    for marks in ({}, {"gap_tol": 1e-3}):
        wrong = check(changed, Answer(**given, decision=1.1 * f), **marks)
        assert code(wrong) == ("fail", "wrong_prediction")
    plain = solve(changed.problem).decision_function(changed.problem.X)
    assert code(check(changed, Answer(decision=plain))) == ("fail", "change_ignored")
