"""No spoilt answer passes that breaks both halves of the rule, as a second judge measures them.

--problems 200 is the long run, of 25 answers each; -s prints its counts and the worst that pass.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np
import oracle
import pytest
from cases import MODELS
from planted import libsvm
from second_judge import Judge

import cvxsvm
from cvxsvm import Answer
from cvxsvm.checking import black_box_report, evaluation, verdict
from cvxsvm.kernels import RBF, Linear, Polynomial

ANSWERS = 25


def drawn_problem(seed):
    generator = np.random.default_rng(seed)

    def sometimes(chance=0.2):
        return generator.random() < chance

    n, d = [(8, 1), (14, 2), (20, 3), (12, 30)][generator.integers(4)]
    y = np.where(np.arange(n) % generator.choice([2, 4]) == 0, 1, -1)
    X = generator.normal(size=(n, d)) + generator.choice([0.3, 1.5]) * y[:, None]
    z = (X[:, 0] + 0.3 * generator.normal(size=n)) * 10 ** generator.uniform(-4, 4)
    gamma = 1 / X.var(axis=0).sum()
    kernel = [Linear(), Linear(), RBF(gamma), Polynomial(2, gamma, 1.0)][generator.integers(4)]
    if sometimes():
        X[3] *= 10 ** generator.uniform(1, 2 if isinstance(kernel, Polynomial) else 4)
    if sometimes():
        z[2] = 9999999 * z.std()
    if repeats := sometimes():
        X[-1] = X[-2]
    if isinstance(kernel, Linear):
        X = X * 10 ** (sometimes(0.3) * generator.uniform(-4, 3)) + sometimes() * 100 * X.std()
    shared = {"kernel": kernel, "sample_weight": generator.uniform(0.2, 5, n) ** sometimes()}
    C, nu = 10 ** generator.uniform(-5, 4), generator.uniform(0.1, 0.9)
    options = {
        "loss": "squared_hinge" if sometimes() else "hinge",
        "intercept": str(generator.choice(["free", "free", "free", "none", "penalized"])),
    }
    model = [*MODELS, "svc"][seed % 6]
    if model == "svc":
        return cvxsvm.SVCProblem(
            X, y, C=np.inf if d > n and not repeats and sometimes() else C, **shared, **options
        )
    if model == "svr":
        return cvxsvm.SVRProblem(X, z, C=C, epsilon=0.2 * np.median(abs(z)), **shared, **options)
    if model == "nu-svc":
        weights = shared["sample_weight"]
        limit = 2 * min(weights[y > 0].sum(), weights[y < 0].sum()) / weights.sum()
        return cvxsvm.NuSVCProblem(X, y, nu=(1 + nu) / 2 * limit, **shared)
    if model == "nu-svr":
        return cvxsvm.NuSVRProblem(X, z, C=C, nu=nu, **shared)
    return cvxsvm.OneClassProblem(X + 2 * X.std() * sometimes(0.7), nu=nu, **shared)


def spoilt(problem, best, generator):
    """What was done to the optimum, and some of the parts of the result."""
    size, X = 10 ** generator.uniform(-4.5, 0) * generator.choice([-1, 1]), problem.X
    parts = {"coef": best.coef, "b": best.b, "epsilon": best.answer.epsilon}
    if problem.divides:
        parts["rho"] = best.rho
    ways = [
        "b",
        "noise",
        "exchange",
        "scale",
        "digits",
        "setting",
        "rows",
        "stopped",
        "w",
        "margin",
    ]
    match way := generator.choice(ways):
        case "b":
            parts["b"] += size * np.ptp(best.decision_function(X)) * (problem.intercept != "none")
        case "noise":
            parts["coef"] = best.coef + size * abs(best.coef).max() * generator.normal(size=len(X))
        case "exchange":
            change = np.zeros(len(X))
            change[generator.choice(len(X), 2, replace=False)] = size, -size
            parts["coef"] = best.coef + change * abs(best.coef).max()
        case "scale":
            parts |= {name: parts[name] * (1 + size) for name in ("coef", "b")}
        case "setting":
            names = [it for it in ("C", "nu", "epsilon") if it in problem.arguments()]
            name = generator.choice(names)
            with suppress(cvxsvm.CvxSVMError):
                other = cvxsvm.solve(problem.replace(**{name: getattr(problem, name) * 4**size}))
                parts = {it: getattr(other.answer, it) for it in parts}
        case "rows":
            moved = X + size * np.median(abs(X - X.mean(axis=0))) * generator.normal(size=X.shape)
            other = cvxsvm.solve(problem.replace(X=moved))
            parts = {it: getattr(other.answer, it) for it in parts}
        case "stopped" if (problem.loss, problem.intercept) == ("hinge", "free"):
            tol = abs(size) * np.ptp(best.decision_function(X)) or 1e-3
            with suppress(ValueError):
                other = libsvm(problem, tol=tol, max_iter=10_000)
                parts = {"coef": other.on_all_rows(problem), "b": other.b}
        case "margin":
            parts |= {it: parts[it] * (1 + size) for it in ("rho", "epsilon") if parts.get(it)}
    if isinstance(problem.kernel, Linear):
        parts["w"] = X.T @ parts["coef"]
        if way == "w":
            direction = generator.normal(size=X.shape[1])
            direction -= (X.shape[1] > len(X)) * np.linalg.pinv(X) @ X @ direction
            parts["w"] += size * np.linalg.norm(parts["w"]) * direction / np.linalg.norm(direction)
        parts.pop(generator.choice(["coef", "w", "neither"]), None)
    parts = {name: value for name, value in parts.items() if value is not None}
    if way == "digits":
        rounded = np.vectorize(lambda it: float(f"{it:.{1 - int(np.log10(abs(size)))}g}"))
        parts = {name: rounded(value) for name, value in parts.items()}
    left_out = [it for it in ("b", "rho", "epsilon") if generator.random() < 0.25]
    return f"{way} {size:.0e}", replace(Answer(**parts), **dict.fromkeys(left_out))


@pytest.mark.parametrize("share", range(2))
def test_what_passes_meets_one_half_of_the_rule(share, sweep, monkeypatch):
    monkeypatch.setattr(verdict, "diagnose", lambda _: ())
    monkeypatch.setattr(evaluation, "reference_for", lru_cache(1)(evaluation.reference_for))
    counts, passed, broken = Counter(), [], []
    for seed in sweep(share, 2, quick=12):
        problem, generator = drawn_problem(seed), np.random.default_rng([seed, 1])
        best = cvxsvm.solve(problem)
        assert cvxsvm.check(problem, best).ok, seed
        if best.degenerate or (problem.divides and best.rho < 1e-9):
            continue
        with suppress(oracle.NotConverged):
            judge = Judge(problem)
            for _ in range(ANSWERS):
                way, answer = spoilt(problem, best, generator)
                report = cvxsvm.check(problem, answer)
                forward = judge.forward(answer)
                breaks_both = forward > 1.02 and judge.backward(answer) > 1
                counts[report.verdict, "breaks both" if breaks_both else ""] += 1
                entry = (round(float(forward), 2), seed, way, *answer.parts(), problem.title())
                passed += [entry] * report.ok
                broken += [entry] * bool(report.ok and breaks_both)
    print(counts, *sorted(passed, reverse=True)[:10], sep="\n")
    assert min(counts["pass", ""], counts["fail", "breaks both"]) > counts.total() / 10
    assert broken == []


def spoilt_output(f, generator):
    """What faulty prediction code might make of f."""
    size = 10 ** generator.uniform(-4.5, 0) * generator.choice([-1, 1])
    step = size * (np.median(abs(f - np.median(f))) or np.ptp(f))
    ways = {
        "shifted": f + step,
        "scaled": f * (1 + size),
        "noisy": f + step * generator.normal(size=f.size),
        "one row": f + step * (np.arange(f.size) == generator.integers(f.size)),
        "float32": f.astype(np.float32),
    }
    return (way := generator.choice([*ways])), ways[way]


@pytest.mark.parametrize("share", range(2))
def test_no_decision_values_pass_that_break_both_halves(share, sweep, monkeypatch):
    monkeypatch.setattr(black_box_report, "_MOST_ROWS", 0)
    monkeypatch.setattr(evaluation, "reference_for", lru_cache(1)(evaluation.reference_for))
    counts, broken = Counter(), []
    for seed in sweep(share, 2, quick=6):
        problem, generator = drawn_problem(seed), np.random.default_rng([seed, 2])
        best = cvxsvm.solve(problem)
        if best.degenerate or (problem.divides and best.rho < 1e-9):
            continue
        f = best.decision_function(problem.X)
        assert cvxsvm.check(problem, Answer(decision=f)).ok, seed
        with suppress(oracle.NotConverged):
            judge = Judge(problem)
            for k in range(ANSWERS // 3):
                way, output = spoilt_output(f, generator)
                alone = Answer(decision=output)
                answer = replace(best.answer, decision=output) if k % 2 else alone
                report = cvxsvm.check(problem, answer)
                seen = replace(alone, b=0.0, rho=best.rho if problem.divides else None)
                breaks_both = judge.forward(seen) > 1.02 and judge.backward(seen) > 1
                counts[report.verdict, "breaks both" if breaks_both else ""] += 1
                broken += [(seed, k, way, problem.title())] * bool(report.ok and breaks_both)
    print(counts)
    assert min(counts["pass", ""], counts["fail", "breaks both"]) > 0
    assert broken == []
