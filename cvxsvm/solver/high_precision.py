"""Where float64 is not enough: better and better answers, as fractions.

Iterative refinement comes first (Weber, Sager and Gleixner, "Solving quadratic programs to high
precision using scaled iterative refinement", 2019). The certificate gives the residuals precisely.
The correction solves the same standard form with those as its targets, so floats can find it. If
floats cannot resolve the kernel on the margin, an active-set method takes over with more and more
bits. A w or an f that may be exactly 0 needs the exact optimum, since no number of bits shows that.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import flint
import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Vector
from cvxsvm.arithmetic.precise import Precise, balls, each, working_precision
from cvxsvm.arithmetic.rational import ZERO, Budget, OverBudget, Rationals, rationals
from cvxsvm.certificate.certify import HIGHEST_BITS
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.certificate.kernel_bounds import expand_precisely, precise_block
from cvxsvm.exact import active_set as exact_active_set
from cvxsvm.exact.program import ExactProgram, answer_of, feasible_near, state_of
from cvxsvm.kernels import Linear
from cvxsvm.problems import QP, StandardForm
from cvxsvm.problems.gram import Gram
from cvxsvm.problems.losses import HINGE
from cvxsvm.problems.standard_form import middle
from cvxsvm.solution import Solution
from cvxsvm.solver import active_set
from cvxsvm.solver.iterate import Iterate
from cvxsvm.solver.monitor import Monitor
from cvxsvm.solver.newton import polish
from cvxsvm.solver.presolve import Presolved
from cvxsvm.solver.spaces import FeatureSpace

MOST_ROWS = 1000  # That the active-set method works on at once. It holds their kernel values.
MOST_FREE = 600  # In a larger problem. Each step costs the square of this, and there are as many.
MOST_VALUES = 200_000_000  # Of a kernel, for one certificate: some minutes.

_LEAST_KERNEL = 1e-130  # ‖w‖² is about this size or less, and its error must stay above 1e-300.
_REFINEMENT_BITS, _LADDER = 128, (256, 512, 1024, HIGHEST_BITS)
_MOST_CORRECTIONS = 6  # Each gains three to nine digits.
_MOST_PASSES = 8  # Of the active-set method at one precision, each over other rows.
_NEAR_OPTIMUM = 1e-2  # From further off, too many multipliers would have to move in high precision.
_PROGRESS = 1e-2  # A correction that leaves more of the gap than this is the last.
# A correction may move f by this many violations. The least that suffices is taken, since it also
# rounds at a share of that.
_TRUST_REGIONS, _ROUNDING = (1e4, 1e7, 1e10), 1e-13
_NEAR = 1e3  # A constraint within this many violations of the margin takes part.
_TOLERANCE = 0.4  # The active-set method solves to this share of its bits. Its inverse uses more.
_CANCELLED = 1e-7  # A w or an f of this share of its terms may be 0, for all that floats know.
# Microseconds, about, for an exact optimum: at first, as a last resort, and more for a large X.
_OPERATIONS, _OPERATIONS_AN_ENTRY = (500_000, 5_000_000), 20


class HighPrecision:
    """Iterating gives the answers. `limit` says why they ended early, if they did."""

    def __init__(self, solution: Solution, presolved: Presolved, monitor: Monitor) -> None:
        self._best, self._presolved, self._monitor = solution, presolved, monitor
        self._problem, self._form = solution.problem, solution.problem.form
        self.limit = ""

    def __iter__(self) -> Iterator[Solution]:
        form, certificate = self._form, self._best.certificate
        yield from self._exact()
        if limit := self._limit_of_refinement():
            self.limit = limit
            return
        if form.loss.smooth:  # Each copy of a constraint then has a slope of its own.
            self._presolved = Presolved(self._problem, merge=False)
        if not certificate.bits:
            z, offsets = (
                feasible_near(form, certificate.multipliers),
                np.nan_to_num(certificate.pair.offsets),
            )
            # The answer may be good enough, and only the bounds on its rounding too wide.
            self._best = self._solution(z, rationals(offsets), _REFINEMENT_BITS)
            yield self._best
        for _ in range(_MOST_CORRECTIONS):
            with self._monitor.stage("more bits"):
                corrected = self._corrected()
            yield corrected
            if not self._keep(corrected):
                break
        for bits in _LADDER:
            for _ in range(_MOST_PASSES):
                if (chosen := self._candidates()) is None:
                    return
                with self._monitor.stage("more bits"):
                    self._monitor.rescued, before = True, self._best.certificate
                    found = self._by_active_set(chosen, bits)
                yield found
                if found.certificate.dual >= before.lower:  # Too few bits can lead it astray.
                    self._best = found
                if chosen.size == form.size or not found.certificate.dual > before.dual:
                    break
            yield from self._exact()

    def _limit_of_refinement(self) -> str:
        form, certificate = self._form, self._best.certificate
        a, rows = certificate.multipliers, np.unique(form.rows).size
        free, support = np.count_nonzero((a > 0) & (a < form.U)), np.count_nonzero(a)
        if (size := abs(form.gram.X).max()) and form.gram.diagonal.max() < _LEAST_KERNEL:
            return (
                f"No value in X exceeds {size:.0e}, and more bits need a kernel value of "
                f"{_LEAST_KERNEL:.0e} or more: bounds are floats, which would underflow."
            )
        if rows <= MOST_ROWS or prefers_features(form.gram):
            return ""
        if not certificate.meets(_NEAR_OPTIMUM):
            return (
                f"Past {MOST_ROWS:,} rows, a kernel gets more bits only once float64 has come "
                f"within {_NEAR_OPTIMUM:.0%} of the optimum, and on these {rows:,} it has not."
            )
        if form.gram.given is None and free * support > MOST_VALUES:
            return (
                f"More bits would take {free:,} × {support:,} kernel values, for the rows on the "
                f"margin and the support vectors, and the limit is {MOST_VALUES:,}."
            )
        return ""

    def _keep(self, solution: Solution) -> bool:
        """Go on from it if it is better, and say whether it is much better."""
        before, after = (it.certificate.gap_bound for it in (self._best, solution))
        self._best = solution if after <= before else self._best
        return after < _PROGRESS * before

    def _solution(self, z: Rationals, offsets: Rationals, bits: int) -> Solution:
        monitor = self._monitor
        answer = answer_of(
            self._problem, z, offsets, bits=bits, tol=monitor.tol, f_tol=monitor.f_tol
        )
        return replace(self._best, answer=answer, stats=monitor.stats())

    def centred(self, solution: Solution) -> Solution:
        """With each offset in the middle of its range, if that is wider than rounding makes it."""
        self._best, found = solution, solution.certificate.optimal_set
        below, above = found.offset_ends
        if not (found.radius and (above[:, 0] < below[:, 1]).any()):
            return solution
        z, offsets = state_of(self._best.certificate.pair)
        moves = [middle(*ends) for ends in self._form.offset_ranges(found.breakpoints().mid)]
        moved = self._solution(z, offsets + rationals(moves), solution.certificate.bits)
        return moved if moved.certified else solution

    def _exact(self) -> Iterator[Solution]:
        """The exact optimum, if w or the spread of f may be 0, or a hard margin may not exist."""
        form, monitor, best = self._form, self._monitor, self._best.certificate
        lengths = np.sqrt(form.gram.diagonal)
        terms = lengths.max() * (np.abs(best.pair.function.coef) @ lengths)
        terms += form.regression * _CANCELLED * np.abs(form.targets).max()
        cancelled = np.ptp(best.pair.g.mid[form.rows]) <= _CANCELLED * terms
        not_zero = not cancelled or (best.w_norm > best.w_error and best.spread > 2 * best.f_error)
        last_resort = best.bits > _LADDER[0]  # The next rung is cheaper, and usually enough.
        inseparable = last_resort and form.hard and best.upper == np.inf
        if (not_zero and not inseparable) or (same := _with_the_same_zero(form)) is None:
            return
        operations = _OPERATIONS[last_resort] + _OPERATIONS_AN_ENTRY * form.gram.X.size
        budget, optimum = Budget(operations, lambda: monitor.expired), None
        with monitor.stage("more bits"), suppress(OverBudget):
            optimum = exact_active_set.maximise(ExactProgram(same), best.multipliers, budget)
        if optimum is not None and (same is form or optimum.w_is_zero):
            yield self._solution(optimum.z, optimum.offsets, _REFINEMENT_BITS)

    def _corrected(self) -> Solution:
        form, pair, presolved = self._form, self._best.certificate.pair, self._presolved
        slopes, down, up = pair.slopes.mid, pair.a.mid, pair.room.mid
        unit = np.where(slopes > 0, slopes * (up > 0), -slopes * (down > 0)).max() or 1.0
        curvature = form.gram.diagonal.mean() + form.intercept_scaling**2 + form.ridge.max()
        targets = presolved.gather(slopes) / presolved.gather(np.ones(form.size)) / unit
        for trust in _TRUST_REGIONS:
            reach = [np.minimum(it, trust * unit / (curvature or 1.0)) for it in (down, up)]
            low, high = (presolved.gather(it) / unit for it in reach)
            ended, offsets, left = _correction(
                presolved, targets, low, high, _ROUNDING * trust, self._monitor
            )
            wants_more = np.where(presolved.spread(left) > 0, reach[1] < up, reach[0] < down)
            if np.abs(presolved.spread(left)[wants_more]).max(initial=0.0) <= _PROGRESS**2:
                break

        # Copies share a move in proportion to their reach. A whole reach may end on the bound.
        shares = np.nan_to_num((ended - low) / np.where(ended < low, low, high), posinf=0.0)
        shares = presolved.spread(np.where((ended == low + high) & (ended > low), 1.0, shares))
        move = shares * np.where(shares < 0, *reach)
        bounds = 1 * ((move >= up) & (move > 0)) - ((-move >= down) & (move < 0))
        (z, theta), moved = state_of(pair), np.flatnonzero(move)
        z[moved] += rationals(form.signs[moved] * move[moved])
        theta = theta + rationals(np.nan_to_num(unit * offsets))
        return self._solution(_settled(form, z, bounds), theta, pair.function.bits)

    def _candidates(self) -> Indices | None:
        """The constraints of the free rows, the violated ones, and those nearest the margin."""
        form, pair = self._form, self._best.certificate.pair
        if np.unique(form.rows).size <= MOST_ROWS:
            return np.arange(form.size)
        slopes, can_fall, can_rise = pair.slopes.mid, pair.a.mid > 0, pair.room.mid > 0
        free, follows = can_fall & can_rise, np.where(slopes > 0, can_rise, can_fall)
        count = min(
            np.unique(form.gram.originals()[form.rows[free]]).size,
            form.gram.feature_count or form.size,
        )
        if count > MOST_FREE:
            self.limit = (
                f"Floats cannot tell the {count:,} rows on the margin apart, and past "
                f"{MOST_ROWS:,} rows in all the limit for solving in high precision is "
                f"{MOST_FREE:,} of them."
            )
            return None
        order = np.lexsort((np.where(follows, -1, 1) * np.abs(slopes), ~free))
        return np.sort(order[: min(MOST_ROWS, 2 * (free | follows).sum() + MOST_ROWS // 10)])

    def _by_active_set(self, chosen: Indices, bits: int) -> Solution:
        form, z = self._form, state_of(self._best.certificate.pair)[0]
        point, C = self._best.certificate.pair.function.exact, form.exact_C()[chosen]
        rows, places = np.unique(form.rows[chosen], return_inverse=True)
        s, own, groups = form.signs[chosen], z[chosen], form.groups[:, chosen]
        if not groups.any(axis=1).all():
            return self._best
        with working_precision(bits):
            H = precise_block(form.gram, rows, rows, balls) + flint.arb(form.intercept_scaling) ** 2
            H, ridge = (
                each("mid", H)[np.ix_(places, places)],
                form.loss.ridge(C) if form.loss.smooth else 0 * C,
            )
            H[np.diag_indices(chosen.size)] += ridge
            g = expand_precisely(form.gram, point.coef, rows)[places] + (
                0 if groups.size else point.b
            )
            p = form.exact_targets()[chosen]
            tau = each("mid", balls(np.where(s > 0, p, -p) - g - ridge * own))
            a = each("mid", balls(abs(own)))
            room = (
                each("mid", balls(C - abs(own)))
                if form.loss.bounded
                else balls(np.full(chosen.size, active_set.NO_BOUND))
            )
            lengths = np.sqrt(form.gram.diagonal) + form.intercept_scaling
            size = lengths.max() * (lengths @ np.abs(self._best.certificate.pair.function.coef))
            tolerance = 2.0 ** (-_TOLERANCE * bits) * (size or np.abs(form.targets).max())
            move, ends, offsets = active_set.maximise(
                H,
                groups,
                tau,
                np.where(s > 0, a, room),
                np.where(s > 0, room, a),
                tolerance,
                self._monitor,
            )
            bounds = np.zeros(form.size, np.intp)
            z[chosen], bounds[chosen] = own + _fractions(move, bits), ends * s
            return self._solution(
                _settled(form, z, bounds), _fractions(np.array(offsets, object), bits), bits
            )


def _correction(
    presolved: Presolved, targets: Vector, low: Vector, high: Vector, noise: float, monitor: Monitor
) -> tuple[Vector, Vector, Vector]:
    """low + the best move from −low to high, the offsets, and the slopes that are left."""
    whole, chosen = presolved.qp, np.flatnonzero(np.abs(targets) <= _NEAR)
    ended, left, offsets = low.copy(), 0 * low, np.zeros(whole.rhs.size)
    if chosen.size == 0:
        return ended, offsets, left
    space, s, start = presolved.space.part(chosen), whole.signs[chosen], low[chosen]
    p, rhs = targets[chosen] + whole.ridge[chosen] * start, whole.A[:, chosen] @ start
    C, loss = (whole.C[chosen], whole.loss) if whole.loss.smooth else (start + high[chosen], HINGE)
    # At the start g is 0, whatever w those multipliers would give.
    w_a = space.combine(s * start)
    w, fixed = (0 * w_a, -w_a) if isinstance(space, FeatureSpace) else (w_a, 0 * w_a)
    part = QP(signs=s, targets=p, C=C, rhs=rhs, loss=loss)
    end = polish(
        part,
        space,
        Iterate(start, w, 0 * start, offsets),
        fixed,
        noise * (start + high[chosen]).sum(),
        monitor,
        noise,
    )
    ended[chosen], left[chosen] = end.a, part.residuals(end.g, end.offsets) - part.ridge * end.a
    return ended, presolved.uncentred(end.offsets, end.w), left


def _fractions(values: Precise, bits: int) -> Rationals:
    """On one grid, this many bits below the largest."""
    step = int(np.frexp(np.nan_to_num(np.abs(values.astype(float))).max(initial=0.0))[1]) - bits
    scaled = (it.mid() * flint.arb(2) ** -step if it.is_finite() else flint.arb(0) for it in values)
    return (
        np.array([it.mid().floor().mid().fmpq() for it in scaled], object) * flint.fmpq(2) ** step
    )


def _settled(form: StandardForm, z: Rationals, bounds: Vector) -> Rationals:
    """Exactly feasible, and exactly at 0 or at Uⱼ where `bounds` is −1 or +1."""
    a = np.where(
        bounds > 0, form.exact_C(), np.where(bounds < 0, ZERO, np.where(form.signs > 0, z, -z))
    )
    return feasible_near(form, a)


def _with_the_same_zero(form: StandardForm) -> StandardForm | None:
    """A rational problem whose optimum is this one's too, if it has w = 0.

    If the coefficients of each point cancel, then w = 0; and under a strictly positive definite
    kernel, only then. So the kernel that is 1 on equal points and 0 elsewhere can stand in.
    """
    gram = form.gram
    if gram.rational:
        return form
    points = gram.originals()
    if not form.regression and np.unique(points).size == gram.size:
        return None
    indicators = sp.csr_array((np.ones(gram.size), (np.arange(gram.size), points)))
    return replace(form, gram=Gram.of(Linear(), indicators))
