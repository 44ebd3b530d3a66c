"""Floats against exact arithmetic, on problems full of ties. --problems 10000 is the long run."""

from fractions import Fraction

import numpy as np
import pytest
from cases import tied_problem

import cvxsvm
from cvxsvm.uniqueness import proofs

FLOAT_METHODS = (
    proofs.by_structure,
    proofs.by_enclosure,
    proofs.by_local_bound,
)


def encloses(low, value, high):
    return (low == -np.inf or Fraction(low) <= value) and (
        high == np.inf or value <= Fraction(high)
    )


def solved(problem):
    try:
        return cvxsvm.solve(problem)
    except cvxsvm.NotCertifiedError as error:
        return error.solution


def faults(seed):
    problem = tied_problem(seed)
    try:
        exact = cvxsvm.solve_exact(problem)
    except cvxsvm.InfeasibleError:
        with pytest.raises((cvxsvm.InfeasibleError, cvxsvm.NotCertifiedError)):
            cvxsvm.solve(problem)
        return
    except cvxsvm.InvalidProblemError:  # A near miss was rounded in a precomputed matrix.
        assert problem.form.gram.shift > 0
        return
    try:
        solution = solved(problem)
    except cvxsvm.InfeasibleError as error:
        assert "to within rounding" in str(error)  # noqa: PT017
        return

    generator = np.random.default_rng(seed)
    noise = 10.0 ** generator.integers(-15, 1) * generator.standard_normal(solution.coef.size + 1)
    noisy = cvxsvm.Answer(coef=solution.coef + noise[1:], b=solution.b + noise[0])
    for answer in (solution, exact, noisy):
        certificate = cvxsvm.certify(problem, answer)
        if not encloses(certificate.lower, exact.objective, certificate.upper):
            yield "the bounds exclude the optimum"
    if not solution.degenerate and exact.rho != 0:
        pairs = zip(
            solution.decision_bounds(problem.X), exact.decision_function(problem.X), strict=True
        )
        if not all(encloses(low, value, high) for (low, high), value in pairs):
            yield "the decision bounds exclude an optimal model"

    truth = {
        "b_unique": exact.b_interval[0] == exact.b_interval[1],
        "dual_unique": all(low == high for low, high in exact.alpha_ranges),
        "w_is_zero": exact.optimum.w_is_zero,
    }
    # Each method is tried alone, since exact arithmetic would otherwise cover for the later ones.
    for method in FLOAT_METHODS:
        with np.errstate(all="ignore"):
            findings = method(solution)
        for question, finding in findings.items():
            if finding.value not in (None, truth[question]):
                yield f"{method.__name__} is wrong about {question}"
    found = cvxsvm.analyze_uniqueness(solution)
    if any(getattr(found, question) != value for question, value in truth.items()):
        yield "analyze_uniqueness is wrong or undecided"
    if solution.certified and found.witness is not None:
        certificate = cvxsvm.certify(problem, found.witness)
        # Where the optimum is 0, a relative gap would magnify the witness's own rounding.
        if not (certificate.meets(1e-10) or (exact.objective == 0 and certificate.gap < 1e-12)):
            yield "the witness is not optimal"


@pytest.mark.parametrize("share", range(4))
def test_no_bound_or_verdict_contradicts_exact_arithmetic(share, sweep):
    found = [(seed, fault) for seed in sweep(share, 4, quick=240) for fault in faults(seed)]
    assert found == []
