"""The problem as the solver works on it, and the way back to an answer."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Vector, used_columns
from cvxsvm._util.limits import require_memory
from cvxsvm.certificate.guesses import multipliers_of, prefers_features
from cvxsvm.problems import QP, Answer, HasAnswer, Point, Problem, StandardForm, as_answer
from cvxsvm.problems.standard_form import middle
from cvxsvm.solver.iterate import Iterate, gap_and_scale, project
from cvxsvm.solver.kernel_cache import kernel_values
from cvxsvm.solver.spaces import FeatureSpace, KernelSpace, Space

_MERGE_FROM = 100  # On fewer constraints, looking for repeats costs more than it saves.
_CACHED_AT_ONCE = 400  # So few rows will all be needed.
_CANCELLED = 1e-4  # Of the size that ‖w‖² would have if no terms cancelled. OSQP resolves no less.
_FLOAT32_REACH = 1e4  # With ‖a‖ up to this many spreads of f, float32 leaves f right to two digits.


class Presolved:
    """Repeated constraints are merged, and features are centred where b can absorb the shift."""

    def __init__(self, problem: Problem, *, merge: bool = True) -> None:
        form = problem.form
        self._firsts = self._merged_into = np.arange(form.size)
        if merge and form.size >= _MERGE_FROM:
            keys = 2 * form.copies() + (form.signs > 0)
            _, self._firsts, self._merged_into = np.unique(keys, True, True)
        self._centre: Vector | None = None
        self.space = self._space(form, form.rows[self._firsts])
        self.take_C(problem)

    def take_C(self, problem: Problem) -> None:
        """Turn to a problem that differs from the last in C alone."""
        self.problem, form = problem, problem.form
        # What a gap is measured against where the optimum −½‖w‖² cancels to nothing.
        mass = 0.0 if form.regression else np.abs(form.rhs).sum()
        self.floor = mass and _CANCELLED * mass * np.median(form.C * form.gram.diagonal[form.rows])
        weights = np.ones(form.size) if form.hard else form.C
        self._shares = weights / self.gather(weights)[self._merged_into]
        s, p = form.signs[self._firsts], form.targets[self._firsts]
        self.qp = QP(signs=s, targets=p, C=self.gather(form.C), rhs=form.rhs, loss=form.loss)

    def working_space(self, point: Iterate | None = None) -> Space:
        """One that keeps its kernel values: in float32, while that can resolve f at `point`."""
        if point is not None and self._rough is not None:
            spread = self.qp.breakpoints(point.g).std()
            if not np.linalg.norm(point.a) <= _FLOAT32_REACH * spread:
                self._rough = None
        return self._rough or self._cached

    @cached_property
    def _rough(self) -> KernelSpace | None:
        single = self.space.in_float32() if isinstance(self.space, KernelSpace) else None
        return single and single.part(np.arange(self.qp.size))

    @cached_property
    def _cached(self) -> Space:
        is_kernel = isinstance(self.space, KernelSpace)
        return self.space.part(np.arange(self.qp.size)) if is_kernel else self.space

    def _space(self, form: StandardForm, rows: Indices) -> Space:
        sigma = form.intercept_scaling
        if not prefers_features(form.gram):
            space = KernelSpace(kernel_values(form.gram), rows, sigma**2)
            return space.part(np.arange(rows.size)) if rows.size <= _CACHED_AT_ONCE else space
        count = form.gram.feature_count or 0
        require_memory(32 * count, f"A w with {count:,} entries", "Drop the empty columns of X.")
        self._columns, features = used_columns(form.gram.features())
        features = FeatureSpace(features[rows]).features
        if sigma:
            stack = sp.hstack if sp.issparse(features) else np.hstack
            features = stack([features, np.full((rows.size, 1), sigma)])
            return FeatureSpace(sp.csr_array(features) if sp.issparse(features) else features)
        if form.rhs.size and not form.rhs.sum() and not sp.issparse(features):
            self._centre = features.mean(axis=0)
            features -= self._centre
        return FeatureSpace(features)

    def at(self, a: Vector, w: Vector | None = None, offsets: Vector | None = None) -> Iterate:
        """The point with these multipliers; by default with w = wₐ and the best offsets."""
        space = self.working_space()
        if w is None or isinstance(space, KernelSpace):
            w = space.combine(self.qp.signs * a)
        g = space.values(w)
        return Iterate(a, w, g, self.qp.best_offsets(g) if offsets is None else offsets)

    def start_from(self, answer: HasAnswer | None) -> Iterate | None:
        coef = None if answer is None else self.problem.to_point(as_answer(answer)).coef
        if coef is None or not np.isfinite(coef).all():
            return None
        return self.at(project(self.qp, self.gather(multipliers_of(self.problem.form, coef))))

    def with_best_offsets(self, point: Iterate) -> Iterate:
        return replace(point, offsets=self.qp.best_offsets(point.g))

    def estimated_gap(self, point: Iterate) -> float:
        gap, scale = gap_and_scale(self.qp, self.space, point, self.floor)
        return gap / scale

    def gather(self, values: Vector) -> Vector:
        """Sums over the constraints of the standard form that were merged."""
        return np.bincount(self._merged_into, values)

    def spread(self, values: Vector) -> Vector:
        """Give each constraint of the standard form the value of its merged one."""
        return values[self._merged_into]

    def uncentred(self, offsets: Vector, w: Vector) -> Vector:
        return offsets if self._centre is None else offsets - self._centre @ w

    def answer(self, point: Iterate) -> Answer:
        """Undo the merging and the centring."""
        form, sigma = self.problem.form, self.problem.form.intercept_scaling
        full = (point.a == self.qp.U)[self._merged_into]
        coef = form.coefficients(np.where(full, form.U, point.a[self._merged_into] * self._shares))
        w, b, offsets = None, sigma**2 * coef.sum(), point.offsets
        if isinstance(self.space, FeatureSpace):
            used, b = (point.w[:-1], sigma * point.w[-1]) if sigma else (point.w, 0.0)
            offsets = self.uncentred(offsets, used)
            w = np.zeros(form.gram.feature_count or 0)
            w[self._columns] = used
        return Answer(**self.problem.from_point(Point.at(coef, w, offsets, b)))

    def with_optimal_offsets(self, point: Iterate, near: Vector | None) -> Iterate:
        """The middle of each offset's optimal range, or its value nearest to `near`."""
        form = self.problem.form
        ranges = form.offset_ranges(form.breakpoints(point.g[self._merged_into]))
        offsets = np.array([middle(*ends) for ends in ranges])
        if near is not None:
            offsets = np.where(ranges[:, 0] < ranges[:, 1], np.clip(near, *ranges.T), offsets)
        return replace(point, offsets=offsets)
