"""A second optimal answer, made from the first."""

from dataclasses import replace

import numpy as np

from cvxsvm._util.arrays import Matrix, Vector
from cvxsvm.problems import Answer
from cvxsvm.problems.point import answer_of, point_of
from cvxsvm.solution import Solution


def with_coefficients(solution: Solution, coef: Vector) -> Answer:
    """The same w and b with other multipliers, given in the scale of the general form."""
    return replace(solution.answer, coef=coef / solution.divisor)


def with_far_offsets(solution: Solution, ranges: Matrix) -> Answer:
    """The same w and α, with each offset near the far end of its range."""
    certificate = solution.certificate
    own = certificate.offsets[:, None]
    size = np.abs(certificate.optimal_set.values.mid).max()
    step = 1.0 if solution.degenerate or size == 0 else size
    ends = np.where(np.isfinite(ranges), ranges, own + step * np.sign(ranges))
    far = ends[np.arange(own.size), np.abs(ends - own).argmax(axis=1)]
    offsets = 0.9 * far + 0.1 * certificate.offsets  # The end itself is known only to rounding.
    point = point_of(solution.problem, solution.answer)
    assert point.coef is not None
    return answer_of(solution.problem, point.coef, point.w, offsets)
