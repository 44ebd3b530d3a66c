"""The rule of docs/checking.md once more, from the oracle's optimum and two linear programmes.

It shares no code with `check`. Each programme gives an answer the benefit of every choice that the
rule leaves, so a figure above 1 means that this half of the rule is surely broken.
"""

import math

import numpy as np
import oracle
from flint import ctx
from scipy.optimize import linprog

import cvxsvm

KKT_TOL, F_TOL = 2e-3, 1e-2
NOTHING = 1e-35  # Relatively, what the oracle leaves of an exact 0.


def floats(values):
    return np.array(values, object).astype(float)


def spread(values, groups, least=0.0):
    ends = []
    for group in np.unique(groups):
        ranked = np.sort(values[groups == group])
        dropped = math.ceil((ranked.size - 1) / 10)
        ends += [ranked[dropped], ranked[-1 - dropped]]
    return next((it for it in (np.ptp(ends), np.ptp(values)) if it > least), 0.0)


class Judge:
    """Everything is in the scale of the answer, so a ν-SVC's is divided by its margin."""

    @ctx.workprec(oracle.BITS)
    def __init__(self, problem):
        self.problem, self.dual = problem, (dual := oracle.dual_of(problem))
        self.X, self.s, self.K = oracle.numbers(problem.X), floats(dual.s), floats(dual.K)
        self.regression = dual.rows.size > len(self.K)
        self.nu_svc = isinstance(problem, cvxsvm.NuSVCProblem)
        self.groups = np.zeros(len(self.K)) if self.regression else problem.signs
        a, t = dual.solved(90)
        self.coef, self.Q = dual.coef(a), dual.Q
        self.value = float(dual.p @ a - a @ self.Q @ a / 2)
        self.g, self.w = dual.K @ self.coef, self.coef @ self.X
        self.b = t[0] if len(t) else dual.sigma * dual.sigma * self.coef.sum()
        self.t = t[1] if len(t) == 2 else 0
        self.norm = math.sqrt(max(float(self.coef @ self.g), 0.0))
        self.size = float(max(abs(a))) * self.K.diagonal().max()
        self.no_w = self.norm**2 <= NOTHING * max(self.size**2 / self.K.diagonal().max(), 1e-20)
        # How far each offset can move and stay optimal.
        slopes = floats(dual.p - dual.Q @ a - (t @ dual.A if len(t) else 0))
        top = float(max(a))
        falls = floats(a) > 1e-30 * max(top, 1e-10)
        rises = np.full(a.size, True) if dual.U is None else floats(dual.U - a) > 1e-30 * top
        tau, plus = self.s * slopes, self.s > 0
        self.moves = [
            (
                min(tau[group & np.where(plus, rises, falls)].max(initial=-np.inf), 0.0),
                max(tau[group & np.where(plus, falls, rises)].min(initial=np.inf), 0.0),
            )
            for group in ([plus, ~plus] if len(t) == 2 else [plus | ~plus] * len(t))
        ]

    def natural(self, f, epsilon):
        problem = self.problem
        if self.regression:
            half = spread(problem.y, self.groups) / 2
            return min(half, max(20 * (epsilon + np.median(abs(problem.y - f))), 1, 1e-7 * half))
        if isinstance(problem, cvxsvm.OneClassProblem):
            return np.median(problem.sample_weight * self.K.diagonal())
        return 1.0

    def functions(self, answer):
        """g by w, and by the multipliers; and the square of each one's distance from λ·w*."""
        found = []
        if answer.w is not None:
            w = oracle.numbers(answer.w)
            found.append((self.X @ w, lambda k: (w - k * self.w) @ (w - k * self.w)))
        if answer.coef is not None:
            g = self.dual.K @ (coef := oracle.numbers(answer.coef))
            found.append((g, lambda k: (g - k * self.g) @ (coef - k * self.coef)))
        if answer.decision is not None:  # It holds b, which must be given too. It has no w.
            found.append((oracle.numbers(answer.decision - answer.b), lambda _: 0.0))
        return found

    @ctx.workprec(oracle.BITS)
    def forward(self, answer):
        """In multiples of the marks, for the best of the optimal models."""
        problem, rho = self.problem, -float(self.t) if self.nu_svc else 1.0
        best = floats(self.g + self.b) / rho
        epsilon = getattr(problem, "epsilon", 0.0) + (0 if self.nu_svc else max(float(self.t), 0))
        natural = self.natural(best, epsilon)
        varying = floats(self.g - self.g[0]) / rho
        own = 0.0 if self.no_w else spread(varying, self.groups, NOTHING * self.size)
        mark = F_TOL * (unit := min(natural, own or np.inf))
        # The unknowns, in marks: the change of b; that of ε, or the factor on g; the answer's own
        # b, if it gives none; and the error.
        rows, limits, parts = [], [], self.functions(answer)
        g_best = floats(self.g) / rho
        for g, _ in parts:
            b = self.b / rho if answer.b is None else answer.b
            error = floats(g + b - (self.g + self.b) / rho)
            error = np.sign(error) * np.maximum(abs(error) - 16 * np.spacing(abs(best)), 0) / mark
            growth = (
                np.ones(best.size) if self.regression else np.maximum(1, 1.02 * abs(best) / natural)
            )
            for sign in (1, -1):
                ones = sign * np.ones(best.size)
                rows += list(
                    np.column_stack([-ones, -sign * g_best * self.nu_svc, ones, -growth])
                    / growth[:, None]
                )
                limits += list(-sign * error / growth)
        if answer.epsilon is not None:
            rows += [[0, -1, 0, -1], [0, 1, 0, -1]]
            limits += [-(error := (answer.epsilon - float(self.t)) / mark), error]
        for k, ends in enumerate(self.moves):
            for sign, end in zip((-1, 1), ends, strict=True):
                if np.isfinite(end):
                    side = (1, -1)[k] * (len(self.moves) == 2)
                    if self.nu_svc:  # The offset is ρ·(b ∓ 1), and 1/ρ grows with the factor.
                        side = -(end + float(self.b + side * self.t)) / rho
                    rows.append([sign, sign * side, 0, 0])
                    limits.append(min(sign * end / rho / mark, 1e6 if answer.b is None else np.inf))
        free, fixed = (None, None), (0, 0)
        unknown_b = answer.b is None and problem.intercept != "none"
        bounds = [free if self.moves else fixed, free if len(self.moves) == 2 else fixed]
        found = _least(rows, limits, [*bounds, free if unknown_b else fixed, (0, None)])
        if found is None:
            return np.inf
        factor = (1 + self.nu_svc * found[1] * mark) / rho
        size = max(self.norm * factor, self.no_w * unit / np.sqrt(np.median(self.K.diagonal())))
        w_error = max(math.sqrt(max(float(square(factor)), 0.0)) for _, square in parts)
        shortfall = self.shortfall(answer) / max(abs(self.value), (size * rho) ** 2 / 2)
        return max(found[3], w_error / (10 * F_TOL * size), shortfall / (F_TOL / 10))

    def shortfall(self, answer):
        """Of the dual objective, for multipliers that are feasible as they stand."""
        dual = self.dual
        if answer.coef is None or len(dual.e) == 2:
            return 0.0
        a = self.s * answer.coef[dual.rows]
        a = np.maximum(a, 0) if self.regression else a
        inside = a.min() >= 0 and (dual.U is None or (a <= floats(dual.U)).all())
        if not (inside and np.allclose(floats(dual.A) @ a, floats(dual.e), 0, 1e-12 * a.sum())):
            return 0.0
        a = oracle.numbers(a)
        return self.value - float(dual.p @ a - a @ self.Q @ a / 2)

    @ctx.workprec(oracle.BITS)
    def backward(self, answer):
        """How near the f of some feasible multipliers can come to the answer's, in marks, if they
        meet the conditions to within one mark."""
        problem, dual, s = self.problem, self.dual, self.s
        if answer.b is None:
            return min(
                self.backward(type(answer)(**answer.parts(), b=b)) for b in self._intercepts(answer)
            )
        g = self.functions(answer)[0][0]
        f, rho = floats(g + answer.b), 1.0
        U = np.full(s.size, np.inf) if dual.U is None else floats(dual.U)
        e, A = floats(dual.e), floats(dual.A)
        if self.nu_svc:
            by_sum = e[1] / abs(answer.coef).sum() if answer.coef is not None else None
            by_w = lambda: (e[1] - U @ np.maximum(1 - s * f, 0)) / (answer.w @ answer.w)  # noqa: E731
            rho = answer.rho or by_sum or by_w()
            U, e = U / rho, e / rho
        epsilon = answer.epsilon
        if epsilon is None and len(e) == 2 and self.regression:
            errors = np.abs(problem.y - f)
            return min(
                self.backward(type(answer)(**answer.parts(), epsilon=it))
                for it in self._near(errors, float(self.t))
            )
        natural = self.natural(f, getattr(problem, "epsilon", epsilon or 0.0))
        unit = min(natural, own := spread(floats(g - g[0]), self.groups))
        if not (mark := 1.02 * max(KKT_TOL * unit, min(1e-3, natural / 100) * (own > 0.0099))):
            return np.inf
        r = floats(dual.p - dual.s * (g + answer.b)[dual.rows]) + self.nu_svc - (epsilon or 0.0)
        growth = np.ones(f.size) if self.regression else np.maximum(1, abs(f) / natural)
        room = mark * growth[dual.rows] + 16 * np.spacing(abs(f))[dual.rows]
        if (ridge := floats(dual.ridge)).any():
            low, high = (np.maximum(r + it, 0) / ridge for it in (-room, room))
        else:
            low, high = np.where(r > room, U, 0.0), np.where(r < -room, 0.0, U)
        if answer.coef is not None and not self.regression:
            near = 1.02 * F_TOL * max(abs(answer.coef).max(), unit / np.median(self.K.diagonal()))
            given = s * answer.coef
            low, high = np.maximum(low, given - near), np.minimum(high, given + near)
        if np.isinf(low).any() or (low > high).any():
            return np.inf
        # The unknowns: the multipliers less their least values, the change of b, and the error.
        sigma = float(dual.sigma)
        M = (self.K + sigma**2)[:, dual.rows] * s / (mark * growth[:, None])
        least = dual.coef(oracle.numbers(low))
        base = dual.K @ least + sigma**2 * least.sum() - g - (0 if len(e) else answer.b)
        base, shift = floats(base) / (mark * growth), (1 / growth)[:, None] * bool(len(e))
        scale = np.maximum(
            np.minimum(high - low, max(abs(floats(self.coef)).max() / rho, mark)), 1e-300
        )
        rows = [np.hstack([k * M * scale, k * shift, -np.ones_like(shift)]) for k in (1, -1)]
        size = (np.abs(A) @ (low + scale))[:, None] if len(e) else 1
        sums = np.hstack([A * scale, np.zeros((len(e), 2))]) / size, (e - A @ low) / np.ravel(size)
        bounds = [
            *((0, None if np.isinf(it) else it) for it in (high - low) / scale),
            (None, None),
            (0, None),
        ]
        found = _least(np.vstack(rows), np.append(-base, base), bounds, sums if len(e) else None)
        return np.inf if found is None else found[-1]

    def _intercepts(self, answer):
        g = floats(self.functions(answer)[0][0])
        if self.problem.intercept == "none":
            return [0.0]
        if self.problem.intercept == "penalized" and answer.coef is not None:
            return [float(self.dual.sigma) ** 2 * answer.coef.sum()]
        t = -1.0 if self.nu_svc else float(self.t) if answer.epsilon is None else answer.epsilon
        rho = -float(self.t) if self.nu_svc else 1.0
        best = float(self.b) / rho + np.median(floats(self.g) / rho - g)
        return self._near(self.s * (floats(self.dual.p) - t) - g[self.dual.rows], best)

    @staticmethod
    def _near(breakpoints, best):
        """The optimal value, and the breakpoints nearest to it."""
        return [best, *breakpoints[np.argsort(abs(breakpoints - best))[:3]]]


def _least(rows, limits, bounds, equalities=None):
    """The unknowns at which the last one is least, or None."""
    rows, limits = np.array(rows, float), np.array(limits, float)
    if not (np.isfinite(rows).all() and np.isfinite(limits).all()):
        return None
    cost = np.eye(rows.shape[1])[-1]
    return linprog(
        cost, rows, np.clip(limits, -1e19, 1e19), *(equalities or (None, None)), bounds=bounds
    ).x
