"""The filters that choose from the catalogue what a solver supports."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.limits import require_extra
from cvxsvm._util.validation import read_option
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import MODELS, Problem
from cvxsvm.testing.cases import INTERCEPTS, KERNELS, LABELS, LOSSES, all_cases

Names = str | Iterable[str] | None


def catalogue(
    *,
    models: Names = None,
    kernels: Names = None,
    losses: Names = None,
    intercepts: Names = None,
    sample_weight: bool = True,
    class_weight: bool = True,
    hard_margin: bool | None = None,
    stress: bool | None = None,
    exclude: Names = None,
    everything: bool = False,
    sparse: bool = False,
    labels: Names = "signs",
) -> dict[str, Problem]:
    """Small revealing problems by name. The filters say what the solver supports.

    Args:
        models: Any of "svc" (the default), "nu-svc", "svr", "nu-svr" and "one-class".
        kernels: Any of "linear", "rbf" (the default is both), "poly" and "precomputed".
        losses: Any of "hinge" (the default) and "squared_hinge".
        intercepts: Any of "free" (the default), "none" and "penalized".
        sample_weight: False leaves out the problems with a weight for each row.
        class_weight: False leaves out the problems with a weight for each class.
        hard_margin: True adds problems with C = inf.
        stress: True adds extreme problems, which established libraries also fail.
        exclude: Names to leave out.
        everything: True opens each of the filters above that is not given. It leaves those below
            alone, since they change the types that a solver is handed.
        sparse: True adds problems whose X is a SciPy CSR array.
        labels: Any of "signs" (−1 and +1, the default), "numbers" and "text".
    """
    cases = all_cases()

    def chosen(given: Names, name: str, choices: Iterable[str], usual: Iterable[str]) -> set[str]:
        if given is None:
            return set(choices if everything else usual)
        listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        return {read_option(item, name, tuple(choices)) for item in listed}

    models = chosen(models, "models", MODELS, ["svc"])
    kernels = chosen(kernels, "kernels", KERNELS.values(), ["linear", "rbf"])
    losses = chosen(losses, "losses", LOSSES, ["hinge"])
    intercepts = chosen(intercepts, "intercepts", INTERCEPTS, ["free"])
    labels = chosen("signs" if labels is None else labels, "labels", LABELS, ())
    exclude = chosen(exclude or (), "exclude", [case.name for case in cases], ())
    hard_margin, stress = (everything if flag is None else flag for flag in (hard_margin, stress))
    problems = {
        case.name: problem
        for case in cases
        if case.model in models
        and KERNELS[type((problem := case.problem).kernel)] in kernels
        and problem.loss in losses
        and problem.intercept in intercepts
        and (sample_weight or np.all(problem.sample_weight == 1))
        and (class_weight or not getattr(problem, "class_weight", None))
        and (hard_margin or not problem.form.hard)
        and (stress or not case.stress)
        and (sparse or not sp.issparse(problem.X))
        and case.labels in labels
        and case.name not in exclude
    }
    if not problems:  # An empty suite would pass any solver.
        raise InvalidProblemError(
            'No problem of the catalogue passes these filters. Widen them; kernels="linear" has '
            "problems for every model."
        )
    return problems


def parametrize(argument: str = "problem", **filters: Any) -> Any:
    """A pytest decorator that runs a test once for each problem of `catalogue(**filters)`."""
    require_extra("pytest", "test", "cvxsvm.testing.parametrize")
    import pytest

    problems = catalogue(**filters)
    return pytest.mark.parametrize(argument, list(problems.values()), ids=list(problems))
