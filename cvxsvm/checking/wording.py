"""What a report says: the broken constraint, the worst rows and the blind spots."""

from collections.abc import Iterator

import numpy as np

from cvxsvm._util.arrays import Indices, Vector, dense
from cvxsvm.certificate import diagnostics
from cvxsvm.checking.evaluation import F_ERROR, INFEASIBILITY, STRAY_B, Evaluation
from cvxsvm.checking.marks import F_TOL, natural_unit, spread_of_f
from cvxsvm.checking.report import Measure, worst
from cvxsvm.kernels import Precomputed
from cvxsvm.problems import OneClassProblem

_WORST_ROWS = 3
_WIDE_GAP = 10  # Times `kkt_tol`.


def shown_measures(case: Evaluation) -> tuple[Measure, ...]:
    """Those that decide; and for multipliers that miss both halves, the backward error too."""
    both = case.is_dual and F_ERROR in (it.name for it in case.measures)
    return (case.backward[1],) * (both and worst(case.measures) != "pass") + case.measures


def worst_measure(case: Evaluation) -> str:
    measure = max(case.measures, key=lambda it: (it.verdict == "fail", it.name == F_ERROR, it.miss))
    return f'"{measure.name}" is {measure.value:.2g} where {measure.limit:.2g} passes'


def f_error(case: Evaluation) -> float | None:
    if not case.solved or case.optimum is None:
        return None
    return float(np.abs(np.subtract(*_f_and_optimal(case)))[case.form.rows].max())


def _f_and_optimal(case: Evaluation) -> tuple[Vector, Vector]:
    assert case.optimum is not None
    return case.own.f / case.divisor, case.optimum.f / case.optimum.point.divisor


def broken_constraint(case: Evaluation) -> str | None:
    """What the parts of the answer fail to be, whatever the optimum is."""
    if case.measures[0].name == STRAY_B:
        return f"The problem has no intercept, but b = {case.point.b:.6g}."
    if not case.is_dual:
        return None
    if case.measures[0].name == INFEASIBILITY and case.measures[0].verdict == "fail":
        return _broken_by_multipliers(case)
    own, by_alpha, tol = case.own, case.by_alpha, case.marks.f_tol
    mark = tol * min(natural_unit(own), spread_of_f(own) or np.inf)
    apart = own.distance(by_alpha, 1.0, 1.0)
    if np.abs(own.f - by_alpha.f).max() > mark + by_alpha.noise.max() or apart > tol * own.norm:
        return (
            "w does not belong to α: w = Σ coefᵢφ(xᵢ) must hold, and the two are "
            f"{apart / case.divisor:.3g} apart."
        )
    repaired = by_alpha.with_multipliers(case.feasible)
    if (change := np.abs(repaired.f - by_alpha.f).max()) <= mark + by_alpha.noise.max():
        return None
    if case.form.intercept_scaling and abs(repaired.point.b - own.point.b) > change / 2:
        return (
            f"b must be intercept_scaling²·Σ coefᵢ = {repaired.point.b:.6g}, not {own.point.b:.6g}."
        )
    return f"{_broken_by_multipliers(case)} Mending that moves f by {change / case.divisor:.3g}."


def _broken_by_multipliers(case: Evaluation) -> str:
    """The constraint that is missed by most."""
    form, coef = case.form, case.point.coef / case.divisor
    a, caps = multipliers(case) / case.divisor, form.U / case.divisor
    weightless = np.where(case.problem.caps == 0, np.abs(coef), 0.0)
    row, low, high = weightless.argmax(), a.argmin(), (a - caps).argmax()
    total, wanted = coef.sum(), form.rhs.sum() / case.divisor
    mass, asked = np.abs(a).sum(), np.abs(form.rhs).sum() / case.divisor
    box = [
        (weightless[row], f"Row {row} has weight 0, but its coef is {coef[row]:.6g}."),
        (-a[low], f"Row {form.rows[low]} has α = {a[low]:.6g}, below 0 ({_in_all(a < 0)})."),
        (
            a[high] - caps[high],
            f"Row {form.rows[high]} has α = {a[high]:.7g}, above its bound {caps[high]:.7g} "
            f"({_in_all(a > caps)}).",
        ),
    ]
    sums = [
        (
            abs(total - wanted),
            f"Σ coefᵢ is {total:.7g}, but the free intercept requires {wanted:.7g}.",
        ),
        (abs(mass - asked), f"Σ|coefᵢ| is {mass:.7g}, but nu asks for {asked:.7g}."),
    ]
    sums = sums[: form.rhs.size - (form.regression and form.rhs.size == 2 and mass < asked)]
    # A multiplier outside its box upsets the sums too, so it comes first.
    clearly = max(box)[0] > case.marks.f_tol * np.abs(a).max()
    return max(box if clearly else box + sums)[1]


def _in_all(broken: np.ndarray) -> str:
    return f"{broken.sum():,} such {'row' if broken.sum() == 1 else 'rows'} in all"


def multipliers(case: Evaluation) -> Vector:
    """As submitted, or as fitted to w."""
    form, coef = case.form, case.point.coef
    return case.feasible if coef is None else diagnostics.submitted_multipliers(form, coef)


def violations(case: Evaluation) -> Vector:
    """Of each constraint's optimality condition, in multiples of the backward mark."""
    missed = diagnostics.violations(case.form, multipliers(case), case.own.residuals)
    return missed / (case.backward[-2].limit * case.divisor + np.finfo(float).tiny)


def worst_rows(case: Evaluation) -> tuple[tuple[int, str], ...]:
    """The rows that miss their condition most or, without α, whose f is furthest from optimal."""
    rows = case.form.rows
    if case.is_dual:
        missed = violations(case)
        order = np.argsort(-missed, kind="stable")[:_WORST_ROWS]
        return tuple((int(rows[j]), _condition(case, j)) for j in order if missed[j] > 1)
    if case.optimum is None:
        return ()
    return furthest(*_f_and_optimal(case), np.unique(rows))


def furthest(f: Vector, optimal: Vector, rows: Indices) -> tuple[tuple[int, str], ...]:
    return tuple(
        (int(row), f"f = {f[row]:.6g}, and {optimal[row]:.6g} at an optimum")
        for row in rows[np.argsort(-np.abs(f - optimal)[rows], kind="stable")[:_WORST_ROWS]]
    )


def _condition(case: Evaluation, j: int) -> str:
    form, a, margin = case.form, multipliers(case), case.divisor
    f = case.own.f[form.rows[j]] / margin
    rise, fall = (side[j] == 1 for side in diagnostics.freedom(form, a))
    relation = "=" if rise and fall else "≥" if rise else "≤"
    slope = (case.own.residuals[j] - form.ridge[j] * a[j]) / margin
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


def notes(case: Evaluation, verdict: str) -> Iterator[str]:
    """What the verdict does not cover."""
    gram = case.form.gram
    if verdict == "undecided":
        more = ", or give w too" * (case.point.w is None and gram.feature_count is not None)
        yield f"Rounding can move a measure across its mark. Centre and scale X{more}."
    if case.point.b is None and case.problem.intercept != "none":
        yield "The answer has no b, so b was not tested."
    if gram.refusal:
        yield (
            f"{gram.refusal.partition(' If ')[0]} Only the optimality conditions were tested, "
            "and no gap. Many points may meet them, with different objectives."
        )
    elif gram.shift > 1e-12 * gram.diagonal.max() * gram.size:
        yield f"K is indefinite within its rounding; the optimum is that of K + {gram.shift:.1e}·I."
    if verdict == "fail":
        yield from _hazards(case)
    if verdict == "pass":
        yield from _blind_spots(case)


def _hazards(case: Evaluation) -> Iterator[str]:
    """What about the data commonly defeats solvers."""
    if case.problem.divides and case.divisor < 0.02:
        yield (
            f"The margin ρ is only {case.divisor:.1e} before the answer is divided by it, so "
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
    form, own = case.form, case.own
    if own.norm == 0 or (case.solved and case.optimum is not None and case.w_is_zero):
        yield "The optimum has w = 0, or all but, so the kernel, C and the weights were not tested."
        return
    if case.marks.gap_tol and not (case.is_dual or case.marks.tightened):
        yield (
            "Only the objective was tested. It is flat near its optimum, so a wrong C or wrong "
            "weights can pass. Leave gap_tol out to test f."
        )
        return
    mark = case.marks.f_tol * natural_unit(own)
    if case.is_dual:
        rise, fall = (side == 1 for side in diagnostics.freedom(form, multipliers(case)))
    else:
        rise, fall = own.residuals <= mark, own.residuals >= -mark
    if not form.hard and (rise.all() if not form.loss.smooth else own.residuals.max() <= mark):
        what = "No row has slack" if form.loss.smooth else "No α is at its upper bound"
        yield f"{what}, so C, the weights and the loss were not tested."
    if not form.loss.smooth and not (rise & fall).any():
        loose = "b need not be unique, and " if form.rhs.size else ""
        yield f"No α lies strictly between its bounds, so {loose}the kernel was barely tested."
    if case.point.b is not None and case.problem.intercept != "none" and abs(own.point.b) <= mark:
        yield "b is 0 within the mark, so its sign and any penalty on it were not tested."
    share = case.backward[-2].limit * case.divisor / (spread_of_f(own) or np.inf)
    if not case.solved and share > F_TOL:
        yield (
            f"The mark is {share:.0%} of the spread of f, so only gross faults could show. "
            "Lower kkt_tol, with the solver's own tolerance."
        )
    if case.is_dual and case.certificate.relative_gap > _WIDE_GAP * case.marks.kkt_tol:
        yield "The gap is wide, as it charges small errors in f in full. gap_tol bounds it."
