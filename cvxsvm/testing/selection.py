"""The catalogue, filtered by what a solver supports."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cvxsvm._util.limits import require_extra
from cvxsvm._util.validation import read_option
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import RBF, Linear, Polynomial, Precomputed
from cvxsvm.problems import Problem
from cvxsvm.testing.cases import INTERCEPTS, LOSSES, MODELS, all_cases

KERNELS: dict[type, str] = {
    Linear: "linear",
    RBF: "rbf",
    Polynomial: "poly",
    Precomputed: "precomputed",
}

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
) -> dict[str, Problem]:
    """Small revealing problems by name. The filters say what the solver supports.

    models: of "svc" (the default), "nu-svc", "svr", "nu-svr" and "one-class".
    kernels: of "linear", "rbf" (the default is both), "poly" and "precomputed".
    losses: of "hinge" (the default) and "squared_hinge".
    intercepts: of "free" (the default), "none" and "penalized".
    sample_weight, class_weight: False leaves out the problems that have them.
    hard_margin: True adds problems with C = inf.
    stress: True adds extreme problems, which established libraries also fail.
    exclude: names to leave out.
    everything: True makes each filter that is not given let everything through.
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
