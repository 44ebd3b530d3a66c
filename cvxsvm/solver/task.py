"""The problem as the solver works on it, and the way back to an answer."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Points, Vector
from cvxsvm._util.limits import require_memory
from cvxsvm.problems import Answer, GeneralForm, Problem, Program
from cvxsvm.problems.point import answer_of
from cvxsvm.problems.program import middle
from cvxsvm.solver.iterate import Iterate, gap_and_scale
from cvxsvm.solver.spaces import FeatureSpace, KernelSpace, Space

_MERGE_FROM = 100  # On fewer constraints, looking for repeats costs more than it saves.


class Task:
    """Repeated constraints are merged, and features are centred where b can absorb the shift."""

    def __init__(self, problem: Problem, *, merge: bool = True) -> None:
        form = problem.form
        every = np.arange(form.size)
        self._kept, self._merged_into = (
            _repeats(form) if merge and form.size >= _MERGE_FROM else (every, every)
        )
        self._centre: Vector | None = None
        self.space = self._space(form, form.rows[self._kept])
        self.take_costs(problem)

    def take_costs(self, problem: Problem) -> None:
        """Turn to a problem that differs from the last in C alone."""
        self.problem, self.floor = problem, problem.floor
        form, kept = problem.form, self._kept
        weights = np.ones(form.size) if form.hard else form.costs
        self._shares = weights / np.bincount(self._merged_into, weights)[self._merged_into]
        self.program = Program(
            signs=form.signs[kept],
            targets=form.targets[kept],
            costs=np.bincount(self._merged_into, form.costs),
            totals=form.totals,
            squared=form.squared,
        )

    def rough_space(self) -> Space:
        """Kernel values in float32, if that leaves f right to three digits or so."""
        costs = self.program.costs
        size = np.abs(self.program.targets).mean() or costs.mean()
        in_range = self.problem.form.intercept_scaling <= 1 and 1e-10 < size < 1e10
        return (
            self._rough if in_range and 1e-10 < np.linalg.norm(costs) < 3000 * size else self.space
        )

    @cached_property
    def _rough(self) -> Space:
        return self.space.in_float32() if isinstance(self.space, KernelSpace) else self.space

    def keep_kernel_values(self) -> None:
        """Make at once those that OSQP's stage needs, for the sake of several solves."""
        every = np.arange(self.program.size)
        if self._rough is not self.space:
            self._rough = self._rough.part(every)
        elif isinstance(self.space, KernelSpace):
            self._rough = self.space = self.space.part(every)

    def _space(self, form: GeneralForm, rows: Indices) -> Space:
        sigma = form.intercept_scaling
        if not form.gram.explicit:
            space = KernelSpace(form.gram, rows, sigma**2)
            return space.part(np.arange(rows.size)) if rows.size <= 400 else space
        count = form.gram.feature_count or 0
        require_memory(32 * count, f"A w with {count:,} entries", "Drop the empty columns of X.")
        features: Points = FeatureSpace(form.gram.used_features[1][rows]).features
        if sigma:
            stack = sp.hstack if sp.issparse(features) else np.hstack
            features = stack([features, np.full((rows.size, 1), sigma)])
            return FeatureSpace(features.tocsr() if sp.issparse(features) else features)
        if form.totals.size and not form.totals.sum() and not sp.issparse(features):
            self._centre = features.mean(axis=0)
            features -= self._centre
        return FeatureSpace(features)

    def at(self, a: Vector, w: Vector | None = None, offsets: Vector | None = None) -> Iterate:
        """The point with these multipliers; by default with w = wₐ and the best offsets."""
        if w is None or isinstance(self.space, KernelSpace):
            w = self.space.combine(self.program.signs * a)
        g = self.space.values(w)
        return Iterate(a, w, g, self.program.best_offsets(g) if offsets is None else offsets)

    def with_best_offsets(self, point: Iterate) -> Iterate:
        return replace(point, offsets=self.program.best_offsets(point.g))

    def rough_gap(self, point: Iterate) -> float:
        gap, scale = gap_and_scale(self.program, self.space, point, self.floor)
        return gap / scale

    def gather(self, multipliers: Vector) -> Vector:
        """Multipliers of the general form's constraints, merged."""
        return np.bincount(self._merged_into, multipliers)

    def answer(self, point: Iterate) -> Answer:
        """Undo the merging and the centring."""
        form = self.problem.form
        full = (point.a == self.program.caps)[self._merged_into]
        coef = form.coefficients(
            np.where(full, form.caps, point.a[self._merged_into] * self._shares)
        )
        w, b, offsets = None, form.intercept_scaling**2 * coef.sum(), point.offsets
        if isinstance(self.space, FeatureSpace):
            w = point.w
            if form.intercept_scaling:
                w, b = w[:-1], form.intercept_scaling * w[-1]
            if self._centre is not None:
                offsets = offsets - self._centre @ w
            w, on_used = np.zeros(form.gram.features.shape[1]), w
            w[form.gram.used_features[0]] = on_used
        return answer_of(self.problem, coef, w, offsets, b)

    def with_optimal_offsets(self, point: Iterate, near: Vector | None) -> Iterate:
        """The middle of each offset's optimal range, or its value nearest to `near`."""
        form = self.problem.form
        ranges = form.offset_ranges(form.breakpoints(point.g[self._merged_into]))
        offsets = np.array([middle(*ends) for ends in ranges])
        if near is not None:
            offsets = np.where(ranges[:, 0] < ranges[:, 1], np.clip(near, *ranges.T), offsets)
        return replace(point, offsets=offsets)


def _repeats(form: GeneralForm) -> tuple[Indices, Indices]:
    """One constraint of each set with the same point, sign and target, and the set of each."""
    keys = 2 * form.gram.originals[form.rows] + (form.signs > 0)
    if form.regression:
        keys = keys * form.size + np.unique(form.levels, return_inverse=True)[1]
    _, kept, merged_into = np.unique(keys, return_index=True, return_inverse=True)
    return kept, merged_into
