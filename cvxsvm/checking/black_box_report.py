"""The report on an answer that is only f. Its causes are found by solving nearby problems."""

from dataclasses import replace

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm.checking import wording
from cvxsvm.checking.black_box import BlackBox
from cvxsvm.checking.diagnosis import hopeless
from cvxsvm.checking.marks import Marks
from cvxsvm.checking.report import Cause, Report, worst
from cvxsvm.problems import Answer, Problem

_BLIND = (
    "Only f at the training rows was tested. That says nothing of the multipliers, and need not "
    "fix f elsewhere."
)


def check_black_box(problem: Problem, decision: Vector, marks: Marks) -> Report:
    case = BlackBox(problem, Answer(decision=decision), marks)
    verdict = worst(case.measures)
    report = Report(verdict=verdict, subject=problem.title(), measures=case.measures)
    if case.optimum is not None:
        rows = np.unique(problem.form.rows)
        report = replace(report, f_error=float(np.abs(decision - case.optimal_f)[rows].max()))
        if verdict == "fail":
            report = replace(report, worst_rows=wording.furthest(decision, case.optimal_f, rows))
    if verdict == "fail":
        return replace(report, causes=tuple(hopeless(case)) or (_cause(case),))
    return replace(report, notes=(_BLIND,))


def _cause(case: BlackBox) -> Cause:
    return Cause("unexplained", f"{wording.worst_measure(case)}.")
