"""Which C, ν or ε a model fits, for one that does not store them.

The value is only told, never assumed. A solver that used the wrong C is optimal for some C too.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from cvxsvm.adapters.judging import Member
from cvxsvm.checking import other_settings
from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.checking.marks import Marks
from cvxsvm.checking.report import worst
from cvxsvm.errors import CvxSVMError
from cvxsvm.problems import Problem

type Values = dict[str, float]

# Where the search starts: the usual defaults, and a ν so small that it is feasible.
_STARTS = {"C": 1.0, "nu": 1e-6, "epsilon": 0.1}
_FAR_LARGER = 1000  # A model that is still optimal at this multiple of C does not depend on it.


@np.errstate(all="ignore")  # A wild answer may overflow; it then fits nothing.
def fitting_values(names: tuple[str, ...], read: Callable[[Values], list[Member]]) -> str:
    """A sentence with values for `names` at which every part passes, or else nothing."""

    def cases(values: Values) -> Iterator[Evaluation]:
        for member in read(values):
            for problem, answer in member.reading.claims():
                if not isinstance(problem, Problem):
                    raise CvxSVMError("A changed formulation is not searched.")
                yield Evaluation(problem, answer, Marks.of())

    def passes(values: Values) -> bool:
        return all(worst(case.measures) == "pass" for case in cases(values))

    if not set(names) <= _STARTS.keys():
        return ""
    with suppress(CvxSVMError):
        values = {name: _STARTS[name] for name in names}
        for name in names:
            values[name] = float(f"{_estimate(name, cases(values), values[name]):.6g}")
        if passes(values):
            listed = " and ".join(f"{name} = {value:g}" for name, value in values.items())
            unbounded = "C" in values and passes(values | {"C": _FAR_LARGER * values["C"]})
            return f"It fits {listed}{', and far larger values of C too' * unbounded}."
    return ""


def _estimate(name: str, cases: Iterator[Evaluation], start: float) -> Any:
    case = next(cases)
    if name == "C" and case.is_dual:  # The least C that bounds the multipliers of every part.
        return max([_largest_share(case), *map(_largest_share, cases)]) * start
    search = other_settings.other_cost if name == "C" else other_settings.other_nu_or_epsilon
    found = (it.changes[name] for it in search(case) if name in it.changes)
    near = next(found, start)
    # Without multipliers, C/n and C·n are proposed on little evidence, before the search's own.
    return near if worst(_at(case, name, near).measures) == "pass" else next(found, near)


def _at(case: Evaluation, name: str, value: float) -> Evaluation:
    return Evaluation(case.problem.replace(**{name: value}), case.answer, case.marks)


def _largest_share(case: Evaluation) -> float:
    return float((np.abs(case.point.coef[case.form.rows]) / case.form.C).max())
