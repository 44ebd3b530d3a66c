"""What a report says: the broken constraint, the worst rows and the blind spots."""

from collections.abc import Iterator

import numpy as np

from cvxsvm._util.arrays import dense
from cvxsvm.certificate import diagnostics
from cvxsvm.checking.evaluation import DISTANCE, FOREIGN_W, INFEASIBILITY, KKT, STRAY_B, Evaluation
from cvxsvm.kernels import Precomputed
from cvxsvm.problems import NuSVCProblem, OneClassProblem

_WORST_ROWS = 3


def worst_measure(case: Evaluation) -> str:
    measure = next(measure for measure in case.measures if measure.verdict == "fail")
    return f'"{measure.name}" is {measure.value:.2g} where {measure.limit:.2g} passes'


def broken_constraint(case: Evaluation) -> str:
    measures = {measure.name: measure for measure in case.measures}
    if STRAY_B in case.failed:
        return f"The problem has no intercept, but b = {case.point.b:.6g}."
    if INFEASIBILITY in case.failed:
        return _broken_by_multipliers(case, measures[INFEASIBILITY].limit)
    if FOREIGN_W in case.failed:
        what = "w = Σ coefᵢφ(xᵢ)" if case.point.w is not None else ""
        if case.form.intercept_scaling:
            what += " and " * bool(what) + "b = intercept_scaling²·Σ coefᵢ"
        return (
            f"The primal part does not belong to α: {what} must hold, and a coordinate is off by "
            f"{measures[FOREIGN_W].value:.3g}."
        )
    moved = case.certificate.w_mismatch / case.margin
    return (
        f"α is infeasible by only {measures[INFEASIBILITY].value:.1e}, but w rests on that: it is "
        f"{moved:.3g} from the w of feasible multipliers."
    )


def _broken_by_multipliers(case: Evaluation, limit: float) -> str:
    form, coef = case.form, case.point.coef
    assert coef is not None
    a, caps = case.multipliers / case.margin, form.U / case.margin
    weightless = np.where(case.problem.caps == 0, np.abs(coef), 0.0)
    if weightless[row := weightless.argmax()] > limit * np.abs(coef).max():
        return f"Row {row} has weight 0, but its coef is {coef[row] / case.margin:.6g}."
    below, above = -a / np.minimum(caps, np.abs(a).max()), a / caps - 1
    if below[j := below.argmax()] > limit:
        return f"Row {form.rows[j]} has α = {a[j]:.6g}, below 0 ({_in_all(below > limit)})."
    if above[j := above.argmax()] > limit:
        return (
            f"Row {form.rows[j]} has α = {a[j]:.7g}, above its bound {caps[j]:.7g} "
            f"({_in_all(above > limit)})."
        )
    total, wanted = coef.sum() / case.margin, form.rhs.sum() / case.margin
    if form.rhs.size == 2 and abs(total) <= limit * np.abs(a).sum():
        wanted = 2 * form.rhs[0] / case.margin
        return f"Σ|coefᵢ| is {np.abs(a).sum():.7g}, but nu asks for {wanted:.7g}."
    return f"Σ coefᵢ is {total:.7g}, but the free intercept requires {wanted:.7g}."


def _in_all(broken: np.ndarray) -> str:
    return f"{broken.sum():,} such {'row' if broken.sum() == 1 else 'rows'} in all"


def worst_rows(case: Evaluation) -> tuple[tuple[int, str], ...]:
    """The rows that miss their condition most or, without α, whose f is furthest from optimal."""
    form, own = case.form, case.certificate
    f = (case.scales.g + own.b) / case.margin
    if not case.is_dual:
        if case.reference is None:
            return ()
        best = case.reference
        margin = best.rho if isinstance(case.problem, NuSVCProblem) else None
        optimal = best.certificate.pair.g.mid[form.rows] / (margin or 1.0) + best.b
        once = form.size // 2 if form.regression else form.size
        return tuple(
            (int(form.rows[j]), f"f = {f[j]:.6g}, and {optimal[j]:.6g} at an optimum")
            for j in np.argsort(-np.abs(f - optimal)[:once], kind="stable")[:_WORST_ROWS]
        )
    if KKT not in case.failed:
        return ()
    order = np.argsort(-case.violations, kind="stable")[:_WORST_ROWS]
    return tuple(
        (int(form.rows[j]), _condition(case, j, f[j]))
        for j in order
        if case.violations[j] > case.tolerance
    )


def _condition(case: Evaluation, j: int, f: float) -> str:
    form, a, margin = case.form, case.multipliers, case.margin
    rise, fall = (side[j] == 1 for side in diagnostics.freedom(form, a))
    relation = "=" if rise and fall else "≥" if rise else "≤"
    slope = (case.certificate.residuals[j] - form.ridge[j] * a[j]) / margin
    if form.regression:
        name = "f − y" if form.signs[j] > 0 else "y − f"
        value, alpha = form.signs[j] * f - form.levels[j], "α⁺" if form.signs[j] > 0 else "α⁻"
    else:
        name = "f" if isinstance(case.problem, OneClassProblem) else "y·f"
        value, alpha = form.signs[j] * f, "α"
    bound = f" of at most {form.U[j] / margin:.6g}" if np.isfinite(form.U[j]) else ""
    return (
        f"{alpha} = {a[j] / margin + 0.0:.6g}{bound} requires {name} {relation} "
        f"{round(value + slope, 12) + 0.0:.6g}, but {name} = {value:.6g} "
        f"(off by {abs(slope):.2g})"
    )


def notes(case: Evaluation) -> Iterator[str]:
    """What the verdict does not cover."""
    own = case.certificate
    if case.verdict == "undecided":
        yield "Rounding to float64 can move f past the mark. Centre and scale X, or give w too."
    if not own.b_tested:
        yield "The answer has no b, so b was not tested."
    if own.shift > 1e-12 * case.form.gram.diagonal.max() * case.form.gram.size:
        yield f"K is indefinite within its rounding; the verdict concerns K + {own.shift:.1e}·I."
    if case.verdict == "fail":
        yield from _hazards(case)
    if case.verdict == "pass":
        yield from _blind_spots(case)


def _hazards(case: Evaluation) -> Iterator[str]:
    """What about the data commonly defeats solvers."""
    if isinstance(case.problem, NuSVCProblem) and case.margin < 0.02:
        yield (
            f"The margin ρ is only {case.margin:.1e} before the answer is divided by it, so "
            "a solver's tolerance must be far below that. At too small a nu there is no margin."
        )
    if isinstance(case.problem.kernel, Precomputed):
        return
    X = case.problem.X
    low, high = (dense(end).ravel() for end in (X.min(axis=0), X.max(axis=0)))
    if not (varying := high > low).any():
        return
    widths = (high - low)[varying]
    if (ratio := widths.max() / widths.min()) >= 1e3:
        yield f"The columns of X differ in scale by a factor of {ratio:.1e}, which slows solvers."
    if (ratio := np.abs(high + low).max() / 2 / widths.max()) >= 100:
        yield f"X lies {ratio:.1e} times its width from the origin, which costs solvers digits."


def _blind_spots(case: Evaluation) -> Iterator[str]:
    form, own, mark = case.form, case.certificate, case.tolerance
    if case.optimum_is_zero:
        yield "The optimum has w = 0, so the kernel, C and the weights were not tested."
        return
    if case.is_dual:
        rise, fall = (side == 1 for side in diagnostics.freedom(form, case.multipliers))
    else:
        rise, fall = own.residuals <= mark, own.residuals >= -mark
    if not form.hard and (rise.all() if not form.loss.smooth else own.residuals.max() <= mark):
        what = "No row has slack" if form.loss.smooth else "No α is at its upper bound"
        yield f"{what}, so C, the weights and the loss were not tested."
    if not form.loss.smooth and not (rise & fall).any():
        loose = "b need not be unique, and " if form.rhs.size else ""
        yield f"No α lies strictly between its bounds, so {loose}the kernel was barely tested."
    if own.b_tested and case.problem.intercept != "none" and abs(own.b) <= mark:
        yield "b is 0 within the mark, so its sign and any penalty on it were not tested."
    if not case.is_dual:
        if error := next(
            (m.value for m in case.measures if m.name == DISTANCE and m.value > 0.01), 0
        ):
            yield (
                f"w is off by at least {error:.0%}. The objective is flat near its optimum, so a "
                "wrong C or wrong weights can pass. Give α too, or lower gap_tol."
            )
        return
    size = case.margin if isinstance(case.problem, NuSVCProblem) else case.scales.variation
    if mark > 0.02 * size > 0:
        yield (
            f"The mark is {mark / size:.0%} of the scale of f, so only gross faults could show. "
            "Lower kkt_tol, with the solver's own tolerance."
        )
    if own.relative_gap > 10 * case.kkt_tol and case.gap_tol is None:
        yield "The gap is wide, as it charges small errors in f in full. gap_tol bounds it."
