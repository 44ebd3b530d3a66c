"""The sizes against which errors are measured. docs/checking.md gives the reasons."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxsvm._util.arrays import Matrix, Vector, dense
from cvxsvm.certificate import Certificate
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.checking.floor import floor_of, scale_of
from cvxsvm.problems import NuSVCProblem, OneClassProblem, Problem

_SAMPLE = 48


@dataclass(frozen=True, eq=False)
class Scales:
    """Taken from one answer, in the scale of the standard form.

    Rows count in proportion to their multipliers, so that a far row which hardly matters to the
    problem cannot loosen a mark.
    """

    problem: Problem
    certificate: Certificate

    @cached_property
    def g(self) -> Vector:
        """At each constraint."""
        return self.certificate.pair.g.mid[self.problem.form.rows]

    @cached_property
    def unit(self) -> float:
        """What `kkt_tol` is multiplied by: the margin, the spread of y, or what stands in."""
        form = self.problem.form
        if form.regression:
            unit = self._regression_unit()
        elif isinstance(self.problem, NuSVCProblem):
            margin = max(float(np.diff(self.certificate.pair.offsets)[0]) / 2, 0.0)
            unit = _near_one(min(margin, self.variation), least=0.02)
        elif isinstance(self.problem, OneClassProblem):
            one_row = float(np.median(form.C * form.gram.diagonal[form.rows]))
            unit = _near_one(min(one_row, self.variation), least=0.02)
        else:
            unit = 1.0
        # The squared loss ties each α to its own residual, however little f varies.
        if (
            form.loss.smooth
            or (form.regression and floor_of(self.problem) > 0)
            or not self.variation > 0
        ):
            return unit
        # A function that hardly varies would meet the mark whatever it was.
        relative = unit * _near_one(self.variation / unit, least=0.05) if unit else 0.0
        return min(unit, max(relative, _near_one(self.variation, least=0.005), 1e-10 * unit))

    @cached_property
    def variation(self) -> float:
        """How much g varies over the support, or would if the multipliers did not cancel.

        The second matters where the optimal w is 0: g is then all error, and measures nothing.
        """
        form, a = self.problem.form, self.certificate.multipliers
        centre = self._shares @ self.g if form.rhs.size else -self.certificate.b
        deviation = self._shares @ np.abs(self.g - centre)
        uncancelled = np.linalg.norm(form.coefficients(a)) * np.abs(self._kernel_sample).mean()
        return float(max(4 * deviation, uncancelled)) if a.any() else 0.0

    @cached_property
    def spread(self) -> float:
        """The typical distance of g from its median, among the rows that are not at it."""
        distances = np.abs(self.g - np.median(self.g))
        return float(np.median(distances[distances > 0])) if distances.any() else 0.0

    @cached_property
    def w_norm(self) -> float:
        found, sigma = self.certificate.pair, self.problem.form.intercept_scaling
        w = found.function.w
        squared = found.g.mid @ found.function.coef if w is None else w @ w
        squared += np.square(found.b.mid / sigma) if sigma else 0.0
        return np.float64(np.sqrt(np.maximum(squared, 0.0)))

    @cached_property
    def w_size(self) -> float:
        """‖w‖, or if that is less the length of a w that moves f noticeably."""
        radius: float = np.sqrt(self._kernel_sample.diagonal().mean())
        zero = self.problem.form.regression and floor_of(self.problem) > 0
        noticeable = self.unit if zero else min(self.unit, self.variation or np.inf)
        return max(self.w_norm, float(noticeable / radius) if radius > 0 else 1.0)

    @cached_property
    def objective(self) -> float:
        """The objective's size: less if most of it is a constant, and more if it cancels to 0."""
        at_stake = 10 * self.certificate.multipliers.sum() * self.variation
        whole = scale_of(self.problem, self.certificate)
        if floor_of(self.problem):
            cancels = self.certificate.upper >= 0 and not self.problem.form.regression
            return (
                max(whole, 1e-4 * at_stake)
                if cancels and self.certificate.gap <= 1e-10 * whole
                else whole
            )
        return min(at_stake, whole) or whole

    @cached_property
    def _shares(self) -> Vector:
        a = self.certificate.multipliers
        return a / a.sum() if a.any() else np.full(a.size, 1 / a.size)

    @cached_property
    def _kernel_sample(self) -> Matrix:
        form = self.problem.form
        steps = (np.arange(_SAMPLE) + 0.5) / _SAMPLE
        rows = form.rows[np.searchsorted(np.cumsum(self._shares), steps)]
        if np.unique(form.gram.block(rows, rows[:1])).size == 1:
            # The multipliers sit on one point, which says nothing of how far apart the rows lie.
            rows = form.rows[(steps * form.size).astype(np.intp)]
        if not form.rhs.size:
            return form.gram.block(rows, rows) + form.intercept_scaling**2
        # A free intercept absorbs what the rows have in common.
        if prefers_features(form.gram):
            moved = form.gram.features()[rows] - form.gram.features()[np.full(_SAMPLE, rows[0])]
            K = dense(moved @ moved.T)
        else:
            K = form.gram.block(rows, rows)
        K = K - K.mean(axis=0)
        return K - K.mean(axis=1, keepdims=True)

    def _regression_unit(self) -> float:
        form = self.problem.form
        y = self.problem.y[form.rows]
        # Half the range of y, without outliers that the fit does not follow.
        low, high = np.quantile(y, [0.1, 0.9], method="nearest")
        spread = (max(high - low, min(np.ptp(self.g), np.ptp(y))) or np.ptp(y)) / 2
        spread = spread or form.epsilon or np.abs(y).max() or 1.0
        # Under a strong trend the errors that matter are far smaller than that.
        errors = form.epsilon + np.median(np.abs(y - self.g - self.certificate.b))
        least = max(min(spread, 1.0), 1e-4 * spread)
        return _near_one(float(np.clip(20 * errors, least, spread)), least=0.1)


def _near_one(size: float, least: float) -> float:
    """1 for a size from `least` to 1, and the size itself far from there, with no step between.

    LIBSVM and its heirs stop at an absolute tolerance, which is honoured where it is small enough.
    """
    return max(size, min(size / least, 1.0) ** 2)
