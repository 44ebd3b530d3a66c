"""A guess at a solver's mistake, as the problem or the answer that it would stand for."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.checking.model import values
from cvxsvm.checking.report import Cause
from cvxsvm.problems import Answer

# An answer that is all but finished is often optimal for a C, or at a scale, nearer than this.
LEAST_CHANGE = 0.05
_ROUND = 5e-3  # An estimate this near a number of two digits may stand for it.


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """The cause holds if the problem with these `changes` passes, with `answer` if there is one."""

    cause: Cause
    changes: dict[str, Any] = field(default_factory=dict)
    answer: Answer | None = None

    def applied_to(self, case: Evaluation) -> Evaluation:
        """It repeats neither a solve nor a kernel value that it can take from `case`."""
        problem = case.problem.replace(**self.changes) if self.changes else case.problem
        answer = self.answer or case.answer
        point, same = problem.to_point(answer), problem.form.gram is case.form.gram
        if same and answer is case.answer:
            g = case.own.g * (point.divisor / case.point.divisor)
        else:
            g = values(problem.form, point.coef, point.w)
        other = Evaluation(problem, answer, replace(case.marks, gap_tol=None), g)
        if case.solved and not self.changes:
            vars(other)["reference"] = case.reference
        return other


def suppose(code: str, sentence: str, answer: Answer | None = None, **changes: Any) -> Hypothesis:
    return Hypothesis(Cause(code, sentence), changes, answer)


def scaled(answer: Answer, factor: float, *names: str) -> Answer:
    parts = {name: getattr(answer, name) for name in names}
    return replace(answer, **{name: factor * v for name, v in parts.items() if v is not None})


def optimal_for(name: str, value: float, stated: float) -> str:
    return (
        f"The answer is optimal for {name} = {float(f'{value:.6g}')}, not {float(f'{stated:.6g}')}."
    )


def roundings(estimate: float) -> list[float]:
    """A round number if one is close, as people choose those; then the estimate itself."""
    if not 0 < estimate < np.inf:
        return []
    short, full = float(f"{estimate:.2g}"), float(f"{estimate:.12g}")
    return list(dict.fromkeys([short, full] if abs(short / estimate - 1) < _ROUND else [full]))
