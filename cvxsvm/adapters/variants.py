"""Problems that are not in the standard form. These import CVXPY when called."""

from dataclasses import replace
from typing import Any

from cvxsvm.adapters.reading import Reading
from cvxsvm.problems import Answer


def as_l1(reading: Reading) -> Reading:
    """The same parts, with ‖w‖₁ in place of ½‖w‖²."""
    from cvxsvm.variants.sparse import with_l1_penalty

    changed = ((with_l1_penalty(part.problem), part.answer) for part in reading.parts)  # type: ignore[arg-type]
    return replace(reading, changed=tuple(changed))


def without_penalty(reading: Reading) -> Reading:
    """The same parts, with their losses alone."""
    from cvxsvm.formulations import primal

    changed = ((primal(part.problem).with_penalty(0), part.answer) for part in reading.parts)
    return replace(reading, changed=tuple(changed))


def as_crammer_singer(reading: Reading, y: Any, answers: list[Answer], by_class: Any) -> Reading:
    """`answers` are in the order of the sorted classes. The other settings are those of a part."""
    from cvxsvm.variants import crammer_singer

    stated = reading.parts[0].problem.arguments()
    options = {
        name: stated[name] for name in ("C", "sample_weight", "intercept", "intercept_scaling")
    }
    machine = crammer_singer(reading.X, y, class_weight=by_class, **options)
    return replace(reading, changed=((machine, answers),))
