"""The report on an answer that is only f. Its causes are found by solving nearby problems."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import scipy

from cvxsvm.checking import other_kernels, other_settings, wording
from cvxsvm.checking.black_box import BlackBox
from cvxsvm.checking.diagnosis import DECISIVE, hopeless
from cvxsvm.checking.evaluation import miss, reference_for
from cvxsvm.checking.hypothesis import LEAST_CHANGE, Hypothesis, optimal_for, roundings, suppose
from cvxsvm.checking.report import Cause, Report, worst
from cvxsvm.errors import CvxSVMError
from cvxsvm.problems import Answer

_MOST_ROWS = 2000  # Of a problem whose neighbours are solved. That can take fifty solves.
_OCTAVES = 1, 2, 4, 7, 10  # A parameter is sought so far from the stated one, while f comes nearer.
_FINE = 2e-3  # Octaves.
_BLIND = (
    "Only f at the training rows was tested. That says nothing of the multipliers, and need not "
    "fix f elsewhere."
)


def report_on(case: BlackBox) -> Report:
    problem, decision = case.problem, case.answer.decision
    verdict = worst(case.measures)
    report = Report(verdict=verdict, subject=problem.title(), measures=case.measures)
    if case.optimum is not None:
        rows = np.unique(problem.form.rows)
        report = replace(report, f_error=float(np.abs(decision - case.optimal_f)[rows].max()))
        if verdict == "fail":
            report = replace(report, worst_rows=wording.furthest(decision, case.optimal_f, rows))
    if verdict == "fail":
        return replace(report, causes=tuple(hopeless(case)) or (_cause(case),))
    no_w = ("The optimum has w = 0, or all but, so the kernel and C were not tested.",)
    return replace(report, notes=(_BLIND, *no_w * case.w_is_zero))


def _cause(case: BlackBox) -> Cause:
    """As for any answer, it must pass once the cause is granted, and fit decisively better."""
    f, searched = case.answer.decision, case.form.gram.size <= _MOST_ROWS
    if not case.form.regression and np.isin(f, [-1, 0, 1]).all():
        return Cause("unexplained", "decision looks like labels. Give f, of which they are signs.")
    for kinds in (_misread, _other_settings, _other_parameters)[: 3 if searched else 1]:
        for hypothesis in kinds(case):
            with suppress(CvxSVMError):
                problem = case.problem.replace(**hypothesis.changes)
                other = BlackBox(problem, hypothesis.answer or case.answer, case.marks)
                if not hypothesis.changes:
                    vars(other)["reference"] = case.reference
                decisive = DECISIVE * miss(other.forward) <= miss(case.forward)
                if decisive and worst(other.measures) == "pass":
                    return hypothesis.cause
    tried = "No nearby problem has this f" if searched else "So many rows allow no search"
    return Cause(
        "unexplained",
        f"{tried}: {wording.worst_measure(case)}. The solver may have stopped early. With coef or "
        "w, more causes can be told.",
    )


def _misread(case: BlackBox) -> Iterator[Hypothesis]:
    f, rows = case.answer.decision, case.form.rows
    if not case.form.regression:
        yield suppose("labels_flipped", "f is optimal with its sign reversed.", Answer(decision=-f))
    shift = np.median((case.optimal_f - f)[rows])
    sentence = f"f is optimal once {shift:.6g} is added to it at every row."
    yield suppose("wrong_intercept", sentence, Answer(decision=f + shift))
    for factor in roundings(np.std(case.optimal_f[rows]) / np.std(f[rows])):
        if abs(factor - 1) >= LEAST_CHANGE:
            sentence = f"The boundary is right, and f optimal once multiplied by {factor:.6g}."
            yield suppose("wrong_scale", sentence, Answer(decision=factor * f))


def _other_settings(case: BlackBox) -> Iterator[Hypothesis]:
    yield from other_settings.other_weights(case)
    yield from other_settings.other_loss(case)
    codes = {"free": "wrong_intercept", "none": "no_intercept", "penalized": "penalized_intercept"}
    for kind, code in codes.items():
        if case.problem.arguments().get("intercept", kind) != kind:
            yield suppose(code, f'f is optimal for intercept="{kind}".', intercept=kind)
    yield from other_kernels.other_scaling(case, sampled=False)


def _other_parameters(case: BlackBox) -> Iterator[Hypothesis]:
    for name in ("C", "gamma", "nu", "epsilon"):
        if 0 < (stated := getattr(case.problem, name, None) or 0) < np.inf:
            for value in roundings(_best_value(case, name, stated)):
                if abs(value / stated - 1) >= LEAST_CHANGE:
                    cause = Cause(f"wrong_{name}", optimal_for(name, value, stated))
                    yield Hypothesis(cause, {name: value})


def _best_value(case: BlackBox, name: str, stated: float) -> float:
    """Where the optimal f differs least from the answer's, but for a constant."""

    @cache
    def apart(octaves: float) -> float:
        with suppress(CvxSVMError):
            problem = case.problem.replace(**{name: stated * 2.0**octaves})
            if best := reference_for(problem):
                f = best.decision_function(problem.X)
                return float(np.var((f - case.answer.decision)[case.form.rows]))
        return float(np.finfo(np.float32).max)

    way = 1 if apart(1) < apart(-1) else -1
    path = [-way, 0]
    for octaves in _OCTAVES:
        path.append(way * octaves)
        if apart(path[-1]) >= apart(path[-2]):
            break
    found = scipy.optimize.minimize_scalar(
        apart, bounds=sorted([path[-3], path[-1]]), method="bounded", options={"xatol": _FINE}
    )
    return stated * 2.0**found.x
