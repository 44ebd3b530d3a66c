"""Why a solve fell short, and what to change."""

import numpy as np
import scipy.sparse as sp

from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF
from cvxsvm.solution import Solution
from cvxsvm.solver.run import Run


def explain_failure(best: Solution, run: Run) -> str:
    certificate = best.certificate
    proved = certificate.worst_case / certificate.scale
    reached = (
        f"The best answer has a relative gap of {certificate.relative_gap:.1e} (proved at most "
        f"{proved:.1e}), short of tol = {run.tol:g}."
    )
    if run.expired:
        return f"The time limit of {run.time_limit:g} s ran out. {reached} Raise time_limit."
    cures = " ".join(_cures(best)) or "Raise tol."
    # Rounding alone explains the gap if it is no larger than its own error bound.
    if certificate.gap <= 0.9 * certificate.worst_case or _rounding_cost(best) > run.tol:
        return f"float64 cannot carry this problem to the gap asked for. {reached} {cures}"
    return f"The solve did not converge. {reached} {cures}"


def _rounding_cost(best: Solution) -> float:
    """What one rounding of f costs on the rows at the margin, relative to the dual objective."""
    form, certificate = best.problem.form, best.certificate
    a = certificate.multipliers
    on_margin = (a > 0) & (a < form.caps) & (not (form.hard or form.squared))
    size = max(abs(certificate.dual), best.problem.floor, 1e-300)
    return float(UNIT_ROUNDOFF * form.costs[on_margin] @ np.abs(form.targets[on_margin]) / size)


def _cures(best: Solution) -> list[str]:
    problem, form = best.problem, best.problem.form
    cures = []
    if _rounding_cost(best) > best.tol:
        cures.append("The costs are so large that rounding f outweighs the gap: lower C.")
    if form.gram.feature_count is not None and not sp.issparse(problem.X):
        spread, level = problem.X.std(axis=0), np.abs(problem.X.mean(axis=0))
        varying = spread[spread > 0]
        if varying.size and (varying.max() > 1e3 or varying.max() > 1e4 * varying.min()):
            cures.append(
                f"The columns of X are badly scaled (spreads from {varying.min():.1e} to "
                f"{varying.max():.1e}): standardise them, if that is the problem you mean."
            )
        if level.max() > 1e3 * spread[level.argmax()] and level.max() > 1e2:
            cures.append(f"Column {level.argmax()} lies far from zero for its spread: centre it.")
    terms = np.abs(best.coef).sum() * form.gram.diagonal.max()
    if terms > 1e5 * np.abs(best.certificate.residuals).max(initial=1e-300):
        parameter = "raise nu" if hasattr(problem, "nu") and not form.regression else "lower C"
        cures.append(
            f"f is a sum of terms as large as {terms:.0e} that cancel: {parameter}, use smaller "
            "kernel values, or raise tol."
        )
    return cures
