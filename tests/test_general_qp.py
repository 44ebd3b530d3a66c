"""Small integer QPs and LPs, many degenerate, against an enumeration in Python's own fractions.

--problems 2000 is the long run; -s prints its counts.
"""

from collections import Counter
from fractions import Fraction
from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import cvxsvm
from cvxsvm.arithmetic.rational import ZERO, Budget, rational, rationals
from cvxsvm.general_qp.elimination import Elimination, Entries
from cvxsvm.general_qp.face import Face
from cvxsvm.general_qp.homotopy import Unbounded, exact_optimum
from cvxsvm.general_qp.program import Optimum, Program, Unproved

TWO_POINTS = cvxsvm.SVCProblem(np.eye(2), [0, 1])


def drawn(seed):
    """½‖Rx‖² + q·x over a box, cut by rows that often meet in one point; the first e are equal."""
    generator = np.random.default_rng(seed)
    n, m = generator.integers(1, 5), generator.integers(0, 6)
    R = generator.integers(-2, 3, (generator.integers(n + 1) * (seed % 3 > 0), n))
    A, inside = generator.integers(-2, 3, (m, n)), generator.integers(-1, 2, n)
    e = int(m > 0 and generator.random() < 0.3)
    b = A @ inside + generator.integers(0, 2, m) * (np.arange(m) >= e)
    if m > 1 and generator.random() < 0.4:
        A[-1], b[-1] = A[0] + A[-2], b[0] + b[-2]
    q = generator.integers(-3, 4, n) * generator.integers(0, 2, n)
    if m and generator.random() < 0.4:
        q = -A[generator.integers(m)]
    box = np.vstack([np.eye(n, dtype=int), -np.eye(n, dtype=int)])
    return R, q, np.vstack([A, box]), np.append(b, np.full(2 * n, 2)), e


def solved(M, rhs):
    """By Gauss and Jordan. None if M is singular."""
    rows = [[Fraction(int(it)) for it in (*row, last)] for row, last in zip(M, rhs, strict=True)]
    for k in range(len(rows)):
        pivot = next((i for i in range(k, len(rows)) if rows[i][k]), None)
        if pivot is None:
            return None
        rows[k], rows[pivot] = rows[pivot], rows[k]
        top = [it / rows[k][k] for it in rows[k]]
        rows = [[a - row[k] * b for a, b in zip(row, top, strict=True)] for row in rows]
        rows[k] = top
    return np.array([row[-1] for row in rows], object)


def optimal_vertices(R, q, A, b, e):
    """Each vertex of the optimal set is the one stationary point on some set of tight rows."""
    n, P, found = q.size, R.T @ R, {}
    for count in range(n + 1):
        for rows in map(list, combinations(range(len(b)), count)):
            M = np.block([[P, A[rows].T], [A[rows], np.zeros((count, count), int)]])
            if abs(np.linalg.det(M)) < 0.5:
                continue
            rhs = np.append(-q, b[rows])
            if (A @ np.linalg.solve(M, rhs)[:n] > b + 1e-6).any():
                continue
            x = solved(M, rhs)[:n]
            if (A @ x <= b).all() and (A[:e] @ x == b[:e]).all():
                found.setdefault(x @ P @ x / 2 + q @ x, []).append(x)
    return min(found), np.array(found[min(found)])


def stated(seed):
    R, q, A, b, e = drawn(seed)
    svm = cvxsvm.primal(cvxsvm.SVCProblem(np.eye(2, q.size), [0, 1]))
    w, square = svm.w, 0
    if R.size:
        square = cp.sum_squares(R @ w) if seed % 3 == 1 else cp.quad_form(w, cp.psd_wrap(R.T @ R))
    changed = svm.with_penalty(square / 2 + q @ w + 1).with_loss(0).subject_to(A[e:] @ w <= b[e:])
    return changed.subject_to(A[:e] @ w == b[:e]) if e else changed


@pytest.mark.parametrize("share", range(2))
def test_bounds_verdicts_and_ranges_are_those_of_enumeration(share, sweep):
    counts = Counter()
    for seed in sweep(share, 2, quick=60):
        value, vertices = optimal_vertices(*drawn(seed))
        solution = cvxsvm.solve(changed := stated(seed))
        found = cvxsvm.analyze_uniqueness(solution)
        counts[solution.certified, found.w_unique] += 1
        if not solution.certified or found.w_unique is None:
            continue
        assert solution.certificate.lower <= value + 1 <= solution.certificate.upper, seed
        assert solution.certificate.value == value + 1, seed
        assert found.w_unique == (vertices == vertices[0]).all(), seed
        ends = np.column_stack([vertices.min(axis=0), vertices.max(axis=0)]).astype(float)
        assert (found.range_of(changed.w) == ends).all(), seed
        if not found.w_unique:
            assert (found.witness.w != solution.w).any(), seed
            assert (np.clip(found.witness.w, *ends.T) == found.witness.w).all(), seed
            assert found.witness.certificate.value == value + 1, seed
    print(counts)
    assert min(counts[True, True], counts[True, False]) > counts.total() / 5
    assert counts[True, True] + counts[True, False] >= 0.95 * counts.total()


def program_of(R, q, A, b, e):
    P, A = sp.csr_array(1.0 * R.T @ R), sp.csr_array(1.0 * A)
    return Program(P, 1.0 * q, A, rationals(1.0 * b), np.arange(len(b)) < e)


@pytest.mark.parametrize("seed", range(60))
def test_the_homotopy_arrives_from_anywhere(seed):
    data, generator = drawn(seed), np.random.default_rng(seed)
    x, y = generator.normal(size=data[1].size), generator.normal(size=data[3].size)
    optimum = exact_optimum(program_of(*data), 3 * x, 3 * y, Budget(1e7))
    assert optimum.value == rational(optimal_vertices(*data)[0])


@pytest.mark.parametrize("seed", range(40))
def test_elimination_finds_the_rank_and_a_solution(seed):
    generator = np.random.default_rng(seed)
    m, n = generator.integers(1, 70, 2)
    M = generator.choice([1, -1, 2, 3, 0.75], (m, n)) * (
        generator.random((m, n)) < 0.6 ** (seed % 7)
    )
    M[-1] = M[0] + M[m // 2]
    system = Elimination(Entries.of(M, Budget()), Budget())
    assert system.solved_rows.sum() == system.solved_columns.sum() == np.linalg.matrix_rank(M)
    rhs, held = rationals(M @ generator.integers(-3, 4, n)), rationals(generator.normal(size=n))
    z, denominator = system.solve(rhs, held)
    assert (rationals(M.ravel()).reshape(m, n) @ z == rhs * denominator).all()
    assert (z == held * denominator)[~system.solved_columns].all()
    # A column that does not reach a place leaves its value alone.
    place = generator.integers(n, size=1)
    other, scale = system.solve(rhs, np.where(system.reaches(place), held, ZERO))
    assert other[place] / scale == z[place] / denominator


# Minimise x₀ + ½x₁² with x₀ = x₂, x₀ ≥ 1, x₁ ≤ 3 and x₀ ≥ 1 again.
SMALL = program_of(
    np.array([[0, 1, 0]]),
    np.array([1, 0, 0]),
    np.array([[1, 0, -1], [-1, 0, 0], [0, 1, 0], [-1, 0, 0]]),
    np.array([0, -1, 3, -1]),
    1,
)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1, 0, 0], [0, 1, 0, 0]),  # An equality has the wrong sign of slack,
        ([1, 0, 2], [0, 1, 0, 0]),  # or the right one.
        ([1, 1e-300, 1], [0, 1, 0, 0]),  # Not stationary.
        ([1, 0, 1], [0, 2, 0, -1]),  # A negative multiplier.
        ([1, -1, 1], [0, 1, 1, 0]),  # A multiplier beside a slack.
    ],
)
def test_each_condition_is_tested(x, y):
    assert Optimum.verified(SMALL, rationals([1, 0, 1]), rationals([0, 1, 0, 0])).value == 1
    with pytest.raises(Unproved, match="optimality conditions"):
        Optimum.verified(SMALL, rationals(x), rationals(y))


def test_a_broken_inequality_without_a_multiplier_is_seen():
    program = program_of(np.eye(1), np.zeros(1), -np.eye(1), np.array([-1e-300]), 0)
    with pytest.raises(Unproved, match="optimality conditions"):
        Optimum.verified(program, rationals([0]), rationals([0]))


@pytest.mark.parametrize("P", [[[1, 1], [1, 1 - 2**-53]], [[1, 0], [0, -1e-300]], [[1, 1], [0, 1]]])
def test_a_saddle_is_not_an_optimum(P):
    program = Program(
        sp.csr_array(P), np.zeros(2), sp.csr_array((0, 2)), rationals([]), np.zeros(0, bool)
    )
    with pytest.raises(Unproved, match="convex"):
        Optimum.verified(program, rationals([0, 0]), rationals([]))


def test_only_a_ray_is_a_ray():
    A, flat = np.array([[1, 0, 0, 0], [0, 1, 0, 0]]), np.array([[0, 0, 1, 0]])
    program = program_of(flat, np.array([0, 0, 0, 1]), A, np.zeros(2), 1)
    assert program.is_ray(rationals([0, -1, 0, -1]))
    for direction in ([-1, 0, 0, -1], [0, 1, 0, -1], [0, 0, 1, -1], [0, -1, 0, 0]):
        assert not program.is_ray(rationals(direction))
    with pytest.raises(Unbounded):
        exact_optimum(program, np.zeros(4), np.zeros(2), Budget())


def test_the_bounds_are_the_floats_on_either_side():
    svm = cvxsvm.primal(TWO_POINTS).with_loss(0)
    for top in (1, 5):  # The nearest float is below 1/3, and above 5/3.
        proof = cvxsvm.solve(svm.with_penalty(svm.w[0]).subject_to(3 * svm.w >= top)).certificate
        assert proof.lower < Fraction(top, 3) < proof.upper == np.nextafter(proof.lower, 9)


def test_what_is_infeasible_by_rounding_alone_is_not_certified():
    svm = cvxsvm.primal(TWO_POINTS)
    solution = cvxsvm.solve(svm.subject_to(svm.w == [0.1, 0.2], cp.sum(svm.w) == 0.3))
    assert not solution.certified
    assert "contradict" in str(solution)


def test_only_a_contradiction_is_one():
    # x = 0, x ≥ 1 and x ≤ 2.
    program = program_of(
        np.eye(1), np.zeros(1), np.array([[1], [-1], [1]]), np.array([0, -1, 2]), 1
    )
    assert program.is_refuted_by(rationals([1, 1, 0]))
    for y in ([1, 0, -1], [0, 1, 0], [0, 1, 1]):
        assert not program.is_refuted_by(rationals(y))


@pytest.mark.parametrize("x1", [0, 1])
def test_a_face_is_found_from_its_corners(x1):
    # Nothing is minimised. Two inequalities hold x₀ at 0, and 0 ≤ x₁ ≤ 1.
    A = np.array([[1, 0], [-1, 0], [0, -1], [0, 1]])
    program = program_of(np.zeros((1, 2)), np.zeros(2), A, np.array([0, 0, 0, 1]), 0)
    face = Face.of_points(Optimum.verified(program, rationals([0, x1]), rationals([0] * 4)))
    assert face.other_point(np.array([0]), Budget()) is None
    assert list(face.other_point(np.array([0, 1]), Budget())) == [0, 1 - x1]


def test_a_multiplier_of_0_can_take_a_share():
    face = Face.of_multipliers(
        Optimum.verified(SMALL, rationals([1, 0, 1]), rationals([0, 1, 0, 0]))
    )
    assert list(face.other_point(np.array([3]), Budget())) == [0, 0, 0, 1]
    assert face.other_point(np.array([0, 2]), Budget()) is None


@pytest.mark.parametrize("place", [0, 1])
def test_a_variable_that_follows_a_free_one_is_free(place):
    A = np.array([[1, -1], [0, -1], [0, 1]])  # x₀ = x₁, and 0 ≤ x₁ ≤ 1.
    program = program_of(np.zeros((1, 2)), np.zeros(2), A, np.array([0, 0, 1]), 1)
    face = Face.of_points(Optimum.verified(program, rationals([0, 0]), rationals([0] * 3)))
    assert list(face.other_point(np.array([place]), Budget())) == [1, 1]
