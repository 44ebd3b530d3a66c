"""From an answer for several classes to one for each part, in that part's own rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Precomputed
from cvxsvm.problems.answer import Answer, as_answer
from cvxsvm.problems.multiclass import MulticlassProblem, SubProblem


def answers_by_part(problem: MulticlassProblem, given: Any) -> list[Answer]:
    answers = whole_answers(problem, given)
    return [in_own_rows(problem, *both) for both in zip(problem.parts, answers, strict=True)]


def whole_answers(problem: MulticlassProblem, given: Any) -> list[Answer]:
    """One for each part, from a list, a dict, a solution, or one answer with only `decision`."""
    parts, given = problem.parts, getattr(given, "answers", given)
    if isinstance(given, Mapping):
        # The order of a pair is required, not repaired: it fixes the signs.
        if missing := [part for part in parts if part.key not in given]:
            order = "" if problem.against_rest else ", in that order; the second has sign +1"
            raise InvalidProblemError(
                f"There is no answer for {missing[0].name}. Give one for {missing[0].key!r}{order}."
            )
        count, given = len(given), [given[part.key] for part in parts]
    elif isinstance(given, list | tuple):
        count = len(given)
    elif (answer := as_answer(given)).parts().keys() == {"decision"} and len(parts) > 1:
        shape = (problem.y.size, len(parts))
        if answer.decision.shape != shape:
            raise InvalidProblemError(
                f"decision has shape {answer.decision.shape}, not {shape}. Give a row for each row "
                "of X, and a column for each of the problem's parts."
            )
        return [Answer(decision=column) for column in answer.decision.T]
    else:
        count, given = 1, [answer]
    if count != len(parts):
        each = "class" if problem.against_rest else "pair of classes"
        raise InvalidProblemError(
            f"The problem has {len(parts)} part(s), and takes one answer for each {each}, not "
            f"{count}."
        )
    return [as_answer(answer) for answer in given]


def in_own_rows(problem: MulticlassProblem, part: SubProblem, answer: Answer) -> Answer:
    """`support` counts the rows of the whole set. A vector may have the whole's or the part's."""
    rows, n, changes = part.rows, problem.y.size, {}
    if rows.size == n:
        return answer
    if answer.support is not None:
        if not np.isin(answer.support, rows).all():
            raise InvalidProblemError(
                "support lists a row of neither class. Count the rows of the whole data, from 0."
            )
        changes["support"] = np.searchsorted(rows, answer.support)
    elif answer.support_vectors is None:
        for name in ("alpha", "coef"):
            if (values := getattr(answer, name)) is not None and values.size == n:
                if np.delete(values, rows).any():
                    raise InvalidProblemError(f"{name} is not 0 at a row of neither class.")
                changes[name] = values[rows]
    if (vectors := answer.support_vectors) is not None and isinstance(problem.kernel, Precomputed):
        changes["support_vectors"] = vectors[:, rows] if vectors.shape[1] == n else vectors
    if answer.decision is not None and len(answer.decision) == n:
        changes["decision"] = answer.decision[rows]
    return replace(answer, **changes)
