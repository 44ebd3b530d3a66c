"""An independent optimum in 600-bit arithmetic, by an interior-point method on the textbook dual.

It shares no code with cvxsvm, and reads a problem through its public arguments alone.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import arb, arb_mat, ctx

import cvxsvm
from cvxsvm.kernels import RBF, Linear, Polynomial, Precomputed

BITS = 600


class NotConverged(Exception):
    """Even this many bits do not resolve the problem."""


def numbers(values):
    return np.frompyfunc(arb, 1, 1)(np.array(values, float))


def fraction(value):
    mantissa, exponent = arb(value).mid().man_exp()
    return int(mantissa) * Fraction(2) ** max(int(exponent), -5000)


def kernel_matrix(kernel, X):
    if isinstance(kernel, Precomputed):
        return X
    dots = np.array((arb_mat(X.tolist()) * arb_mat(X.T.tolist())).tolist())
    if isinstance(kernel, Polynomial):
        return np.prod([dots * kernel.gamma + kernel.coef0] * kernel.degree, axis=0)
    if isinstance(kernel, RBF):
        return np.exp((2 * dots - dots.diagonal() - dots.diagonal()[:, None]) * kernel.gamma)
    assert isinstance(kernel, Linear)
    return dots


@dataclass
class Optimum:
    """In the units that a solution has. f is at the middle of the optimal offsets, roughly."""

    objective: Fraction
    f: list[Fraction]
    w: list[Fraction] | None


@dataclass
class Dual:
    """Maximise p·a − ½aᵀQa with Aa = e and 0 ≤ a ≤ U. Constraint j has a row and a sign."""

    K: np.ndarray
    sigma: arb
    rows: np.ndarray
    s: np.ndarray
    C: np.ndarray
    ridge: np.ndarray
    p: np.ndarray
    A: np.ndarray
    e: list
    U: np.ndarray | None

    @property
    def Q(self):
        K = (self.K + self.sigma * self.sigma)[np.ix_(self.rows, self.rows)]
        return K * np.outer(self.s, self.s) + np.diag(self.ridge)

    def coef(self, a):
        return (self.s * a).reshape(-1, len(self.K)).sum(axis=0)

    def solved(self, digits=130):
        return interior_point(self.Q, self.p, self.A, self.e, self.U, digits)


def dual_of(problem):
    X, n = numbers(problem.X), problem.X.shape[0]
    K, u = kernel_matrix(problem.kernel, X), numbers(problem.sample_weight)
    sigma = arb(problem.intercept_scaling if problem.intercept == "penalized" else 0)
    C = u * getattr(problem, "C", 1.0)
    if isinstance(problem, cvxsvm.SVRProblem | cvxsvm.NuSVRProblem):
        rows, s = np.tile(np.arange(n), 2), np.repeat([1, -1], n).astype(object)
        p = s * numbers(problem.y)[rows] - getattr(problem, "epsilon", 0.0)
    else:
        rows, s = np.arange(n), problem.signs.astype(int).astype(object)
        p = numbers(np.full(n, 1.0 * isinstance(problem, cvxsvm.SVCProblem)))
    A, e = ([s], [0]) if problem.intercept == "free" else ([], [])
    if isinstance(problem, cvxsvm.OneClassProblem):
        e = [C.sum() * problem.nu]
    elif hasattr(problem, "nu"):
        A, e = [s, s * s], [0, C.sum() * problem.nu]
    U, ridge = C[rows] if getattr(problem, "C", 1) < np.inf else None, 0 * p
    if U is not None and problem.loss == "squared_hinge":
        ridge, U = 1 / (2 * U), None
    return Dual(K, sigma, rows, s, C[rows], ridge, p, np.array(A, object).reshape(-1, s.size), e, U)


def optimum_of(problem):
    with ctx.workprec(BITS):
        dual, X = dual_of(problem), numbers(problem.X)
        a, t = dual.solved()
        coef = dual.coef(a)
        b = t[0] if len(t) else dual.sigma * dual.sigma * coef.sum()
        rho = -t[1] if isinstance(problem, cvxsvm.NuSVCProblem) else 1
        w = [fraction(it / rho) for it in coef @ X] if isinstance(problem.kernel, Linear) else None
        f = [fraction(it / rho) for it in dual.K @ coef + b]
        return Optimum(fraction(dual.p @ a - a @ dual.Q @ a / 2), f, w)


def interior_point(Q, p, A, e, U, digits):
    """Maximise p·a − ½aᵀQa with Aa = e and 0 ≤ a ≤ U. Returns a, and the equalities'
    multipliers."""
    mid, m = np.frompyfunc(arb.mid, 1, 1), p.size
    a = numbers(np.full(m, 1.0)) if U is None else U / 2
    size = max(abs(it) for it in np.append(Q @ a - p, arb(1e-100)))
    low, high, t = a * 0 + size, a * 0 + size * (U is not None), numbers(np.zeros(len(A)))
    first, shrink, left = None, 0.1, arb(1)
    for _ in range(600):
        room = a * 0 + 1 if U is None else U - a
        mu = ((a @ low + room @ high) / m).mid()
        first = first or mu
        if mu < first * arb(10) ** -digits and left < arb(10) ** -digits:
            return a, t
        goal, goal_high = mu * shrink, mu * shrink * (U is not None)
        system = np.block([[Q + np.diag(low / a + high / room), A.T], [A, np.zeros((len(A),) * 2)]])
        right = np.append(p - Q @ a - t @ A + goal / a - goal_high / room, e - A @ a)
        step = arb_mat(system.tolist()).solve(arb_mat(right[:, None].tolist()), algorithm="approx")
        d_a, d_t = np.split(np.array(step.entries()), [m])
        d_low, d_high = (goal - low * d_a) / a - low, (goal_high + high * d_a) / room - high
        pairs = [(a, d_a), (low, d_low)] + [(room, -d_a), (high, d_high)] * (U is not None)
        ratios = [float(-x / d) for xs, ds in pairs for x, d in zip(xs, ds, strict=True) if d < 0]
        length = min(1.0, 0.99 * min(ratios, default=2.0))
        shrink, left = 0.3 if length < 0.7 else 0.02, left * (1 - length)
        a, low, high = (mid(x + d * length) for x, d in ((a, d_a), (low, d_low), (high, d_high)))
        t = t + d_t * length
    raise NotConverged


def faults(solution, optimum):
    """The ways in which a certified solution's claims are false of the oracle's optimum."""
    problem, certificate, blur = solution.problem, solution.certificate, Fraction(1, 10**40)
    size = max(abs(optimum.objective), Fraction(1, 10**20))
    if Fraction(certificate.lower) > optimum.objective + blur * size:
        yield "lower"
    if Fraction(certificate.upper) < optimum.objective - blur * size:
        yield "upper"
    if certificate.w_is_zero and problem.divides:
        return
    f, best = solution.decision_function(problem.X), np.array(optimum.f)
    blur *= max(abs(best).max(), 1)
    for (low, high), value in zip(solution.decision_bounds(problem.X), best, strict=True):
        if low > value + blur or high < value - blur:
            yield "decision_bounds"
    if not cvxsvm.analyze_uniqueness(solution).b_unique:
        return  # The oracle's model is then only one of many.
    errors = abs(np.array([Fraction(it) for it in f]) - best)
    if errors.max() > Fraction(certificate.f_error) + blur:
        yield "f_error"
    ulps = np.array([Fraction(it) for it in 4 * np.spacing(np.abs(f))])
    if (errors - ulps).max() > Fraction(solution.f_tol) * np.ptp(best) + blur:
        yield "f_tol"
    if optimum.w is not None:
        square = sum(
            (Fraction(own) - it) ** 2 for own, it in zip(solution.w, optimum.w, strict=True)
        )
        norm = sum(it * it for it in optimum.w)
        if (
            square
            > min(Fraction(certificate.w_error) ** 2, Fraction(solution.f_tol) ** 2 * norm)
            + blur**2
        ):
            yield "w"
