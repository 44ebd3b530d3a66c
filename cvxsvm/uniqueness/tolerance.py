"""Verdicts where no proof was found. Each must clear its threshold widely, or it is None."""

from dataclasses import dataclass, replace

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Vector
from cvxsvm.certificate import certify
from cvxsvm.solution import Solution
from cvxsvm.uniqueness.dual_face import FloatFace, Unsolved
from cvxsvm.uniqueness.proofs import Finding, Findings

# Relative sizes: below the first is taken for zero, and above the second for not zero.
ZERO, CLEAR = 1e-11, 1e-7
TOL = 1e-10  # The gap that an answer, and a witness, must meet for any of this to be said.
_MOST_ON_MARGIN = 4000


def w_by_tolerance(solution: Solution) -> Findings:
    found = solution.certificate.pair
    w, coef = found.function.w, found.function.coef
    if w is None:
        cancels = np.abs(found.g.mid) <= 100 * found.g.radius
    else:  # Column by column, since a large one would excuse all the others.
        cancels = np.abs(w) <= 1e-2 * ZERO * (abs(found.form.gram.features()).T @ np.abs(coef))
    if cancels.all():
        return {"w_is_zero": Finding(True, "its terms cancel to rounding", proved=False)}
    return {}


def b_by_tolerance(solution: Solution) -> Findings:
    form, certificate = solution.problem.form, solution.certificate
    a = certificate.multipliers
    inside = np.minimum(a, form.U - a) > 1e3 * CLEAR * np.minimum(form.U, a.max())
    free = np.intersect1d(np.flatnonzero(inside), _margin(solution, CLEAR))
    if form.groups[:, free].any(axis=1).all():
        reason = "a support vector lies well inside its box"
        return {"b_unique": Finding(True, reason, proved=False)}
    return {}


def dual_by_tolerance(solution: Solution) -> Findings:
    try:
        return {"dual_unique": _judge_dual(solution)}
    except Unsolved:
        return {}


def _judge_dual(solution: Solution) -> Finding:
    """Not unique if the narrow margin gives a certified witness; unique if the wide has none."""
    narrow, wide = _margin(solution, ZERO), _margin(solution, CLEAR)
    form, a = solution.problem.form, solution.certificate.multipliers
    if (coef := _witness(solution, FloatFace.of_repeats(form, a, narrow))) is not None:
        reason = "repeated rows on the margin can share their multiplier in any way"
        return Finding(False, reason, False, _FaceWithWitness(solution, narrow, coef))
    if wide.size > _MOST_ON_MARGIN and not form.gram.kernel.strictly_positive_definite:
        return Finding(None, f"{wide.size:,} rows lie on the margin, too many to test", False)
    face = _face(solution, narrow)
    if (coef := _witness(solution, face)) is not None:
        reason = "the points on the margin are dependent, and the box leaves room to move"
        return Finding(False, reason, False, _FaceWithWitness(solution, narrow, coef))
    face = face if wide.size == narrow.size else _face(solution, wide)
    inside = np.flatnonzero((a > 0) & (a < form.U))
    if face.weakest_pivot > CLEAR and np.isin(inside, wide).all() and face.other_point() is None:
        return Finding(True, "no move along the margin keeps w and stays in the box", False)
    return Finding(None, "the margin has ties that are too close to call in floats", False)


@dataclass(frozen=True, eq=False)
class _FaceWithWitness:
    solution: Solution
    margin: Indices
    witness: Vector

    def other_point(self) -> Vector:
        return self.witness

    def ranges(self) -> Matrix:
        return _face(self.solution, self.margin).ranges()


def _margin(solution: Solution, tolerance: float) -> Indices:
    form, certificate = solution.problem.form, solution.certificate
    size = np.abs(form.targets).max() + np.abs(certificate.pair.g.mid).max()
    noise = 10 * np.max(certificate.pair.g.radius)  # All there is to g, if w = 0.
    return np.flatnonzero(np.abs(certificate.residuals) <= tolerance * size + noise)


def _face(solution: Solution, margin: Indices) -> FloatFace:
    form, a = solution.problem.form, solution.certificate.multipliers
    if form.gram.kernel.strictly_positive_definite:
        return FloatFace.of_repeats(form, a, margin)
    blur = 4 * form.gram.shift / (form.gram.diagonal.max() or 1.0)
    return FloatFace.of_margin(form, a, margin, max(ZERO, blur))


def _witness(solution: Solution, face: FloatFace) -> Vector | None:
    coef, own = face.other_point(), face.form.coefficients(face.multipliers)
    if coef is None or np.abs(coef - own).max() <= 1e3 * CLEAR * np.abs(own).max():
        return None
    return (
        coef
        if certify(solution.problem, replace(solution.answer, coef=coef / solution.divisor)).meets(
            TOL
        )
        else None
    )
